package events

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/zeebo/xxh3"
)

// The ways in which an entry can show that the log is not the one folded so far.
var (
	ErrHole       = errors.New("the log has a hole")
	ErrForked     = errors.New("the log has forked")
	ErrOtherGrid  = errors.New("the log is another grid's")
	ErrFormat     = errors.New("the log was written by a newer version of Pushgrid")
	ErrUnreadable = errors.New("the log has an event that this version cannot read")
)

// keptCheckpoints is how many checkpoints the log reaches back after a trim.
const keptCheckpoints = 4

// Apply folds the next entry into s and reports whether its event took effect.
// Entries already folded are passed over, and a checkpoint may follow a gap. After
// an error s is unchanged.
func (s *State) Apply(e Entry) (bool, error) {
	if err := s.admit(e); err != nil {
		return false, err
	}
	base := e.base()
	switch {
	case base != nil && (base.Era > s.Era || base.Era == s.Era && base.Position > s.Position):
		*s = *base.Clone()
	case e.Position == s.Position && e.Hash != s.Last,
		base != nil && base.Position == s.Position && base.Digest != s.Digest:
		return false, fmt.Errorf("%w at position %d", ErrForked, s.Position)
	case e.Position <= s.Position:
		return false, nil
	case e.Position > s.Position+1:
		return false, fmt.Errorf("%w: position %d follows %d", ErrHole, e.Position, s.Position)
	case base != nil && base.Grid.Format > s.Grid.Format:
		// Its state replaces the reader's, which may lack fields if it came from a
		// checkpoint or a store that an older release wrote.
		*s = *base.Clone()
	}
	s.Position, s.Last = e.Position, e.Hash
	s.Digest = Digest(xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, uint64(e.Hash)), uint64(s.Digest)))
	return e.Event != nil && e.Event.fold(s), nil
}

// Reseeds reports whether e starts a later era of the grid that s describes.
func (e Entry) Reseeds(s *State) bool {
	base := e.base()
	return base != nil && base.Era > s.Era
}

// base returns the state just before e, if e is a checkpoint that landed in its place.
func (e Entry) base() *State {
	if c, ok := e.Event.(*Checkpoint); ok && c.State != nil && c.State.Position+1 == e.Position {
		return c.State
	}
	return nil
}

func (e *Created) fold(s *State) bool {
	if s.Exists() || e.Validate() != nil {
		return false
	}
	s.Grid, s.Segments = *e, make([]Segment, e.Segments)
	return true
}

func (e *Checkpoint) fold(s *State) bool {
	if e.State == nil || e.State.Position+1 != s.Position {
		return false
	}
	s.Checkpoints = append(s.Checkpoints, s.Position)
	s.Checkpoints = s.Checkpoints[max(0, len(s.Checkpoints)-keptCheckpoints):]
	return true
}

// reseedLeap is how far a reseed raises the epochs. A node may have sent messages at
// an epoch that it never saved, and such an epoch must not be given a new meaning.
const reseedLeap = 1 << 20

// Reseed returns the checkpoint with which a new log carries on from the most
// advanced of the given states of one grid. It is to be appended at position
// State.Position+1.
func Reseed(states []*State) *Checkpoint {
	best := states[0]
	for _, s := range states {
		if s.Era > best.Era || s.Era == best.Era && s.Position > best.Position {
			best = s
		}
	}
	next := best.Clone()
	next.Era++
	next.Checkpoints = nil
	// Passing every epoch that anyone has seen voids whatever was under way.
	for _, s := range states {
		next.Position = max(next.Position, s.Position)
		for i := range next.Segments {
			next.Segments[i].Epoch = max(next.Segments[i].Epoch, s.Segments[i].Epoch+reseedLeap)
		}
	}
	return &Checkpoint{State: next}
}

// Trimmable returns the position before which the log may be discarded, or 0. There
// is a checkpoint at that position, for readers to start from.
func (s *State) Trimmable() uint64 {
	if len(s.Checkpoints) < keptCheckpoints {
		return 0
	}
	return s.Checkpoints[0]
}
