package chain

import (
	"cmp"
	"slices"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// receive takes a record from the previous owner. Large records have a lane of their
// own, so one may come before its turn. One may also have to wait for cold pages.
func (r *Replica) receive(m wire.Message) error {
	if m.Number == r.seq+1 && len(r.early) == 0 && r.Prepare([]wire.Message{m}) {
		_, err := r.follow(m.Number, m.Body, m.Asker)
		return err
	}
	if _, err := wire.ReadRecord(m.Body); err != nil {
		return err
	}
	i, found := slices.BinarySearchFunc(r.early, m.Number, func(e wire.Message, n uint64) int { return cmp.Compare(e.Number, n) })
	if !found {
		r.early = slices.Insert(r.early, i, m)
	}
	if !r.incoming.underWay() {
		r.followEarly()
	}
	return nil
}

// followEarly applies the records whose turn has come, and whose pages are at hand.
func (r *Replica) followEarly() {
	for len(r.early) > 0 && r.early[0].Number == r.seq+1 && r.Prepare(r.early) {
		m := r.early[0]
		r.early = dropFirst(r.early, 1)
		if _, err := r.follow(m.Number, m.Body, m.Asker); err != nil {
			r.set.host.CannotRead(r.prev, err)
			return
		}
	}
}
