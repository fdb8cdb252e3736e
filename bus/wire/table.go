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
}

// Route leads to a segment's head.
type Route struct {
	// Head is zero if the segment is unavailable.
	Head              ring.ID
	Epoch, Generation uint64
}

// TableOf returns the routes of s. The route to a chain whose head is down leads to
// the survivor that is about to take over.
func TableOf(s *events.State) *Table {
	t := &Table{Grid: s.Grid.ID, Position: s.Position, Routes: make([]Route, len(s.Segments))}
	for i, g := range s.Segments {
		t.Routes[i] = Route{Head: s.Survivors(g.Chain).Head(), Epoch: g.Epoch, Generation: g.Generation}
	}
	return t
}

// Frame returns t as a frame. A head is spelled out once, and is an index from then on.
func (t *Table) Frame() []byte {
	frame := AppendUint(append([]byte{byte(KindTable)}, t.Grid[:]...), t.Position)
	index := map[ring.ID]int{}
	for _, route := range t.Routes {
		i, seen := index[route.Head]
		if seen {
			frame = AppendUint(frame, uint64(i))
		} else {
			frame = append(AppendUint(frame, uint64(len(index))), route.Head[:]...)
			index[route.Head] = len(index)
		}
		frame = AppendUint(AppendUint(frame, route.Epoch), route.Generation)
	}
	return frame
}

// ReadTable decodes a KindTable frame.
func ReadTable(frame []byte) (*Table, error) {
	r := openFrame(frame, KindTable)
	t := &Table{Grid: r.id(), Position: r.Uint()}
	var heads []ring.ID
	for r.More() {
		i := r.Index()
		if i == len(heads) {
			heads = append(heads, r.id())
		}
		if i >= len(heads) || len(t.Routes) == ring.Slots {
			return nil, ErrMalformed
		}
		t.Routes = append(t.Routes, Route{Head: heads[i], Epoch: r.Uint(), Generation: r.Uint()})
	}
	if len(t.Routes) == 0 || r.failed {
		return nil, ErrMalformed
	}
	return t, nil
}
