package chain

import (
	"cmp"
	"slices"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// receive takes a record from the previous owner. Large records have a lane of their
// own, so one may come before its turn.
func (r *Replica) receive(m wire.Message) error {
	if m.Number > r.seq+1 {
		i, found := slices.BinarySearchFunc(r.early, m.Number, func(e wire.Message, n uint64) int { return cmp.Compare(e.Number, n) })
		if !found {
			r.early = slices.Insert(r.early, i, m)
		}
		return nil
	}
	_, err := r.follow(m.Number, m.Body, m.Asker)
	for err == nil && len(r.early) > 0 && r.early[0].Number == r.seq+1 {
		m = r.early[0]
		r.early = dropFirst(r.early, 1)
		_, err = r.follow(m.Number, m.Body, m.Asker)
	}
	return err
}
