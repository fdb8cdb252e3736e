// Package liveness keeps leases between members, and judges which have failed.
//
// Each member broadcasts heartbeats. One both asks for a lease and grants one to
// every peer, by echoing the time at which that peer's latest heartbeat was sent.
// Safety rests on the leases alone; a wrong judgement costs only time.
package liveness

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Interval is the time between heartbeats.
	Interval = 200 * time.Millisecond
	// Lease is how long a head may answer reads on one grant. A longer one rides
	// out more delay, and holds up the next head for longer after a crash.
	Lease = 700 * time.Millisecond
	// Grant is a lease as its granter counts it. Monotonic clocks may differ in rate
	// by as much as the two differ.
	Grant = Lease + Lease/20
)

// never is before anything that a monotonic clock reads.
const never = -24 * time.Hour

// Detector is one member's view of its peers.
type Detector struct {
	self  ring.ID
	now   time.Duration
	peers []*peer
	byID  map[ring.ID]*peer
	// grantsEnd is when the last lease granted to a member now down runs out.
	grantsEnd time.Duration
	judge
}

type peer struct {
	id ring.ID
	// heard is when its last heartbeat came, and asked is that heartbeat's own stamp.
	heard, asked time.Duration
	// echoed is the stamp of the last of our heartbeats that it has answered, and answered
	// is when that answer came.
	echoed, answered time.Duration
	// fastest is the least age of an answer since TakeNearest, or 0.
	fastest time.Duration
	added   time.Duration
	// NATS has said from absentFrom to absentUntil that nobody has its inbox.
	absentFrom, absentUntil time.Duration
}

// New returns a detector with no peers.
func New() *Detector {
	return &Detector{byID: map[ring.ID]*peer{}, judge: judge{calm: never, reconnected: never, probed: never}}
}

// Advance sets the monotonic time for the methods that follow.
func (d *Detector) Advance(now time.Duration) { d.now = now }

// Join starts over as a new incarnation, which holds no leases.
func (d *Detector) Join(self ring.ID) {
	d.Doubt()
	d.self, d.peers, d.ticked, d.looped = self, nil, d.now, d.now
	clear(d.byID)
}

// Doubt assumes that any lease granted so far may be held by a member that is down.
// It is for when entries of the log have been missed.
func (d *Detector) Doubt() {
	for _, p := range d.peers {
		d.grantsEnd = max(d.grantsEnd, p.heard+Grant)
	}
}

// Update makes the live members of s the peers, and returns those that are new.
func (d *Detector) Update(s *events.State) (added []ring.ID) {
	d.peers = slices.DeleteFunc(d.peers, func(p *peer) bool {
		m := s.Member(p.id)
		if m != nil && !m.Down {
			return false
		}
		// One that no chain names, or that has stopped, has no use for its lease.
		if m != nil && !m.Stopped {
			d.grantsEnd = max(d.grantsEnd, p.heard+Grant)
		}
		delete(d.byID, p.id)
		d.outnumbered = false
		return true
	})
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down && m.ID != d.self && d.byID[m.ID] == nil {
			p := &peer{id: m.ID, heard: never, echoed: never, answered: never, added: d.now, absentUntil: never}
			d.peers, d.byID[m.ID], added = append(d.peers, p), p, append(added, m.ID)
		}
	}
	return added
}

// Peers returns the other live members, oldest first.
func (d *Detector) Peers() []ring.ID {
	ids := make([]ring.ID, len(d.peers))
	for i, p := range d.peers {
		ids[i] = p.id
	}
	return ids
}

// Sign fills in the part of a heartbeat that asks for and grants leases.
func (d *Detector) Sign(h *wire.Heartbeat) {
	h.From, h.Sent = d.self, d.now
	for _, p := range d.peers {
		if p.heard != never {
			h.Grants = wire.AppendGrant(h.Grants, p.id, p.asked)
		}
	}
}

// Hear takes a heartbeat. It reports whether this is the first from a peer, which
// deserves an answer at once. Anyone but a peer is granted nothing.
func (d *Detector) Hear(h *wire.Heartbeat) (first bool) {
	if h.From == d.self {
		d.looped = d.now
	}
	p := d.byID[h.From]
	if p == nil {
		return false
	}
	if first = p.heard == never; first || h.Sent >= p.asked {
		p.heard, p.asked, p.absentUntil = d.now, h.Sent, never
	}
	if sent, ok := h.Grant(d.self); ok && sent <= d.now && sent > p.echoed {
		p.echoed, p.answered = sent, d.now
		if age := d.now - sent; p.fastest == 0 || age < p.fastest {
			p.fastest = age
		}
	}
	return first
}

// Leased reports whether this member holds a lease from each of owners but itself.
func (d *Detector) Leased(owners ring.Owners) bool {
	for _, id := range owners {
		if id == d.self {
			continue
		}
		if p := d.byID[id]; p == nil || d.now >= p.echoed+Lease {
			return false
		}
	}
	return true
}

// Answering reports whether each of owners but this member goes on answering heartbeats,
// however late. Unlike a lease, that proves nothing.
func (d *Detector) Answering(owners ring.Owners) bool {
	return !slices.ContainsFunc(owners, func(id ring.ID) bool {
		p := d.byID[id]
		return id != d.self && (p == nil || d.now >= p.answered+Lease)
	})
}

// TakeNearest returns a time that every round trip to a peer has taken since its last
// call. That is 0 unless two peers have answered: one alone may be the slow one.
func (d *Detector) TakeNearest() time.Duration {
	var ages []time.Duration
	for _, p := range d.peers {
		if p.fastest > 0 {
			ages, p.fastest = append(ages, p.fastest), 0
		}
	}
	if len(ages) < 2 {
		return 0
	}
	return max(slices.Min(ages)-Interval, 0) // An answer waits for the peer's next heartbeat.
}

// GrantsEnd returns the time until which a down member may hold a lease from this one.
func (d *Detector) GrantsEnd() time.Duration { return d.grantsEnd }
