package chain

import (
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/ring"
)

// unknownRoom is assumed of a member that has not reported its room.
const unknownRoom = 1 << 60

// peerRoom is the room that another member reported in its heartbeat stamped sent,
// less what this one has written to it since.
type peerRoom struct {
	bytes int64
	sent  time.Duration
}

// HearRoom takes the room that a heartbeat reports.
func (s *Set) HearRoom(h *wire.Heartbeat) {
	state := s.host.State()
	switch known := s.rooms[h.From]; {
	case known != nil && h.Sent >= known.sent:
		*known = peerRoom{h.Room, h.Sent}
	case known == nil && h.From != s.host.ID() && state.Live(h.From):
		maps.DeleteFunc(s.rooms, func(id ring.ID, _ *peerRoom) bool { return !state.Live(id) })
		s.rooms[h.From] = &peerRoom{h.Room, h.Sent}
	}
}

// Room returns how many more bytes an owner can take, as far as this member knows.
func (s *Set) Room(owner ring.ID) int64 {
	if owner == s.host.ID() {
		return s.Store.Room()
	}
	if known := s.rooms[owner]; known != nil {
		return known.bytes
	}
	return unknownRoom
}

// spend keeps the estimate of each owner's room up to date between its heartbeats.
func (s *Set) spend(owners ring.Owners, bytes int64) {
	if bytes == 0 {
		return
	}
	for _, owner := range owners {
		if known := s.rooms[owner]; known != nil {
			known.bytes -= bytes
		}
	}
}

// ownerWithoutRoom returns an owner that cannot take what ops have come to, if there is one.
func (r *Replica) ownerWithoutRoom(ops []kv.Op, out *resolve.Outcome) ring.ID {
	if out.Grows > 0 {
		return r.set.fullest(r.chain, out.Grows)
	}
	if r.stored && storesValues(ops, out) {
		if owner := r.set.fullest(r.chain, 0); store.IsExhausted(r.set.Room(owner)) {
			return owner
		}
	}
	return nobody
}

// storesValues leaves out the ways to make room: to set deadlines, to leave a note of a tree,
// and to shrink collections.
func storesValues(ops []kv.Op, out *resolve.Outcome) bool {
	stores := func(c kv.Change) bool {
		shrinks := out.Grows < 0 && (c.Type != kv.String || c.Space == kv.TreeSpace)
		return c.Cause == kv.Written && c.Space != kv.NoteSpace && !shrinks
	}
	return slices.ContainsFunc(out.Changes, stores) &&
		slices.ContainsFunc(ops, func(op kv.Op) bool { return op.Kind.Writes() && op.Kind != kv.Expire && op.Kind != kv.Delete })
}

// fullest returns the owner with the least room, if that is less than bytes.
func (s *Set) fullest(owners ring.Owners, bytes int64) (fullest ring.ID) {
	for _, owner := range owners {
		if room := s.Room(owner); room < bytes {
			fullest, bytes = owner, room
		}
	}
	return fullest
}

// viewWait is how long the oldest member may take to make a view for a full one.
const viewWait = 500 * time.Millisecond

// ExpectRoom says for how long from now a rehash may be about to relieve full owners.
// Until then a write that does not fit waits, and nothing is evicted.
func (s *Set) ExpectRoom(within time.Duration) { s.roomExpected = s.host.Now() + within }

// ExpectView says that the grid has settled. The next owner to be found full is then
// waited for, once, if the grid has room elsewhere.
func (s *Set) ExpectView() { s.roomExpected = 0 }

// expectsRoom is asked when an owner is full, and reports whether to wait.
func (s *Set) expectsRoom() bool {
	if s.roomExpected == 0 && s.viewMayHelp() {
		s.ExpectRoom(viewWait)
	}
	return s.host.Now() < s.roomExpected
}

// viewMayHelp reports whether some member has ample room, and not all own everything.
func (s *Set) viewMayHelp() bool {
	state, staying, roomy := s.host.State(), 0, false
	for i := range state.Members {
		if m := &state.Members[i]; m.Staying() {
			staying, roomy = staying+1, roomy || s.Room(m.ID) > s.MaxMemory/8
		}
	}
	return roomy && staying > state.Grid.Owners && state.Grid.Format >= 2
}
