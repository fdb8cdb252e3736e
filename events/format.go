package events

import (
	"encoding/json"
	"fmt"
	"slices"
)

// Format is the newest format that this version can read, and that of the grids it
// creates. A grid's format covers its log and all that its members send and store.
// Each format is a superset of the one before, and nobody writes anything newer than
// State.Grid.Format.
const Format = 2

// Reads reports whether the node can read a format.
func (n *Node) Reads(format int) bool { return format <= max(n.Format, 1) }

// Upgrade returns the checkpoint that raises the grid's format, or nil if that is this
// version's already or some member cannot read it. A member that is down counts too,
// since it may return with the only copy of a segment.
//
// It is a checkpoint because every release stops at one with a format that it cannot
// read, wherever it begins to read the log.
func (s *State) Upgrade() *Checkpoint {
	if s.Grid.Format >= Format || slices.ContainsFunc(s.Members, func(m Member) bool { return !m.Reads(Format) }) {
		return nil
	}
	next := s.Clone()
	next.Grid.Format = Format
	return &Checkpoint{State: next}
}

// statedFormat returns the format that a CREATED or a CHECKPOINT gives its grid,
// whatever else in it this version can read.
func statedFormat(kind Type, data []byte) int {
	var e struct {
		Format int
		State  struct{ Grid struct{ Format int } }
	}
	_ = json.Unmarshal(data, &e) // What is not there stays 0.
	switch kind {
	case TypeCreated:
		return e.Format
	case TypeCheckpoint:
		return e.State.Grid.Format
	}
	return 0
}

// admit refuses what this state can never be folded with.
func (s *State) admit(entry Entry) error {
	format := 0
	switch e := entry.Event.(type) {
	case *Created:
		if !s.Exists() {
			format = e.Format
		}
	case *Checkpoint:
		if e.State == nil {
			break
		}
		if format = e.State.Grid.Format; s.Exists() && e.State.Grid.ID != s.Grid.ID {
			return ErrOtherGrid
		}
	case nil:
		// To pass over an event that others may have folded is to part from them unnoticed.
		// Format 1 did, so its logs are read that way still.
		if format = entry.format; format <= Format && entry.claims != "" && s.Grid.Format >= 2 && entry.Position > s.Position {
			return fmt.Errorf("%w: the %.40q at position %d", ErrUnreadable, entry.claims, entry.Position)
		}
	}
	if format > Format {
		return fmt.Errorf("%w: it has format %d, and this version reads up to %d; upgrade", ErrFormat, format, Format)
	}
	return nil
}
