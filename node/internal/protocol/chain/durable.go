package chain

import (
	"bytes"
	"errors"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// With a disk store, a record counts only once it is durable together with the
// copy's label (generation, epoch, sequence number, floor) and its ledger, which
// has a note for each session. Records are made durable in groups: all that are
// applied while one sync runs share the next.

// cut is how far a replica had come when a sync began.
type cut struct {
	replica    *Replica
	seq, epoch uint64
}

// Progress returns how far the copy has come.
func (r *Replica) Progress() events.Progress { return events.Progress{Epoch: r.epoch, Seq: r.seq} }

// record keeps an owner quiet until its store has an epoch, and the state that made it.
//
// A head needs that for a new chain. If the log were then lost, the one reseeded from the
// stores would otherwise have the old chain, whose other owners lack what was acknowledged.
//
// Any owner needs it for records that it has yet to commit. A later owner whose store was
// rolled back could otherwise pass for the more advanced, by its epoch, without having them.
func (r *Replica) record(epoch uint64) {
	if r.set.durable {
		r.unrecorded = epoch
		r.changed()
	}
}

// changed follows each change to a complete copy.
func (r *Replica) changed() {
	switch {
	case !r.set.durable:
		r.durable = r.seq
		r.commit()
	case !r.unsaved:
		r.unsaved, r.set.dirty = true, append(r.set.dirty, r)
	}
}

// MayCut reports whether there is a store, and no sync is running.
func (s *Set) MayCut() bool { return s.durable && s.syncing == nil }

// Cut returns a function that makes all changes so far durable, or nil if there is
// nothing to do or a sync is running. Synced is to be called when it has succeeded.
func (s *Set) Cut() (sync func() error) {
	if !s.MayCut() {
		return nil
	}
	cuts := make([]cut, 0, len(s.dirty))
	for _, r := range s.dirty {
		if r.unsaved = false; !r.dropped {
			r.save()
			cuts = append(cuts, cut{r, r.seq, r.epoch})
		}
	}
	s.dirty = dropFirst(s.dirty, len(s.dirty))
	s.saveSyncs(len(cuts) > 0)
	if sync = s.Store.Commit(); sync != nil {
		s.syncing = cuts
	}
	return sync
}

// Synced commits what the last Cut covered.
func (s *Set) Synced() {
	cuts := s.syncing
	s.syncing = nil
	s.syncs.synced()
	for _, c := range cuts {
		r := c.replica
		if r.unrecorded != 0 && c.epoch >= r.unrecorded {
			r.unrecorded, s.woken = 0, true
		}
		r.durable = c.seq
		r.commit()
	}
}

// Syncing reports whether there are changes that are not durable yet.
func (s *Set) Syncing() bool { return s.syncing != nil || len(s.dirty) > 0 }

func (r *Replica) save() {
	label := wire.AppendUint(wire.AppendUint(nil, r.generation), r.epoch)
	label = wire.AppendUint(wire.AppendUint(label, r.seq), r.ledger.floor)
	if r.aside != notAside {
		label = wire.AppendUint(label, uint64(r.aside))
	}
	r.SetNote(store.Label, label)
	r.saveTable()
	r.saveUnshown()
	for i := range r.ledger.sessions {
		if s := &r.ledger.sessions[i]; s.unsaved {
			s.unsaved = false
			r.SetNote(s.id, s.append(nil))
		}
	}
}

func (r *Replica) load() (err error) {
	r.Notes(func(id uint64, note []byte) {
		if id == unshownNote {
			err = errors.Join(err, r.readUnshown(note))
			return
		}
		if id == tableNote {
			err = errors.Join(err, r.readTable(bytes.Clone(note)))
			return
		}
		in := wire.NewReader(note)
		if id == store.Label {
			r.generation, r.epoch = in.Uint(), in.Uint()
			r.startAt(in.Uint())
			if r.ledger.floor = in.Uint(); in.More() {
				r.aside = asideReason(in.Uint())
			}
		} else {
			r.ledger.session(id, r.set.host.Now()).read(&in)
		}
		err = errors.Join(err, in.Err())
	})
	return err
}
