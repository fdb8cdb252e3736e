package wire

import (
	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// Table tells a caller where to send the calls for each segment.
type Table struct {
	Grid uuid.UUID
	// Position is that of the log when the table was taken.
	Position uint64
	Routes   []Route
	// Format is the grid's, or 0 if that is 1.
	Format int
}

// Route leads to a segment's head.
type Route struct {
	// Head is zero if the segment is unavailable.
	Head              ring.ID
	Epoch, Generation uint64
	// Chain is the same for the segments that have the same owners. It is 0 in format 1.
	Chain int
}

// Equal reports whether nothing has happened to a segment between two tables. The
// numbers of the chains do not count: each table has its own.
func (r Route) Equal(other Route) bool {
	other.Chain = r.Chain
	return r == other
}

// TableOf returns the routes of s. The route to a chain whose head is down leads to
// the survivor that is about to take over.
func TableOf(s *events.State) *Table {
	t := &Table{Grid: s.Grid.ID, Position: s.Position, Routes: make([]Route, len(s.Segments))}
	for i, g := range s.Segments {
		t.Routes[i] = Route{Head: s.Survivors(g.Chain).Head(), Epoch: g.Epoch, Generation: g.Generation}
	}
	if s.Grid.Format < 2 {
		return t
	}
	t.Format = s.Grid.Format
	numbers := map[string]int{}
	for i, g := range s.Segments {
		chain := g.Chain.Key()
		if numbers[chain] == 0 {
			numbers[chain] = len(numbers) + 1
		}
		t.Routes[i].Chain = numbers[chain]
	}
	return t
}

// TableQuestion returns what a client sends for the table: the newest format that it
// can read. Release 0.1.0 sends nothing.
func TableQuestion() []byte { return AppendUint(nil, events.Format) }

// Answer returns t as a frame that the sender of a question can read.
func (t *Table) Answer(question []byte) []byte {
	if len(question) == 0 {
		return (&Table{Grid: t.Grid, Position: t.Position, Routes: t.Routes}).Frame()
	}
	return t.Frame()
}

// IsTable reports whether frame is for ReadTable.
func IsTable(frame []byte) bool { return KindOf(frame) == KindTable || KindOf(frame) == KindChainTable }

// Frame returns t as a frame. A head is spelled out once, and is an index from then on.
func (t *Table) Frame() []byte {
	frame := []byte{byte(KindTable)}
	if t.Format > 0 {
		frame = AppendUint([]byte{byte(KindChainTable)}, uint64(t.Format))
	}
	frame = AppendUint(append(frame, t.Grid[:]...), t.Position)
	index := map[ring.ID]int{}
	for _, route := range t.Routes {
		i, seen := index[route.Head]
		if seen {
			frame = AppendUint(frame, uint64(i))
		} else {
			frame = append(AppendUint(frame, uint64(len(index))), route.Head[:]...)
			index[route.Head] = len(index)
		}
		if frame = AppendUint(AppendUint(frame, route.Epoch), route.Generation); t.Format > 0 {
			frame = AppendUint(frame, uint64(route.Chain))
		}
	}
	return frame
}

// ReadTable decodes a KindTable or KindChainTable frame.
func ReadTable(frame []byte) (*Table, error) {
	r, t := openFrame(frame, KindTable), new(Table)
	if KindOf(frame) == KindChainTable {
		r = openFrame(frame, KindChainTable)
		t.Format = r.Index()
	}
	t.Grid, t.Position = r.id(), r.Uint()
	var heads []ring.ID
	for r.More() {
		i := r.Index()
		if i == len(heads) {
			heads = append(heads, r.id())
		}
		if i >= len(heads) || len(t.Routes) == ring.Slots {
			return nil, ErrMalformed
		}
		route := Route{Head: heads[i], Epoch: r.Uint(), Generation: r.Uint()}
		if t.Format > 0 {
			route.Chain = r.Index()
		}
		t.Routes = append(t.Routes, route)
	}
	if len(t.Routes) == 0 || r.failed {
		return nil, ErrMalformed
	}
	return t, nil
}
