package rehash

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Fences go out in waves, so that many segments share one HANDOVER. A wave holds
	// writes for longer while pushes keep the machines busy, so waves are lastWaveGap
	// apart, and a short rehash has only the one at its end. Segments that lack copies or
	// slow their writers cannot wait: their waves begin at firstWaveGap and grow apart.
	firstWaveGap, lastWaveGap = 40 * time.Millisecond, time.Second
	// A wave waits no longer than waveLinger for its stragglers, since writes wait with it.
	waveLinger = 10 * time.Millisecond
	// A fence that is not confirmed in time is given up, and the next gets longer. None
	// follows until the late confirmation has come, so only a path or a disk that is this
	// slow has writes held for lastPatience, which is within their callers' timeout.
	firstPatience, lastPatience = 250 * time.Millisecond, 16 * time.Second
	// outrunFor is how long one word from a pusher that is outrun slows writes.
	outrunFor = 250 * time.Millisecond
)

// Handovers fences and hands over the moving segments of which a member is the head.
type Handovers struct {
	host  Host
	moves map[int]*move
	// A move passes through these lists in order.
	ready, fenced, sealed  []*move
	began, waved, appended time.Duration
	stats                  Stats
}

// Stats counts a head's handovers, and the time for which it held writes.
type Stats struct {
	Handovers                 uint64
	ReadOnly, LongestReadOnly time.Duration
}

type movePhase uint8

const (
	movePushing movePhase = iota
	moveReady
	moveFenced
	moveSealed
	moveVoid
)

// gate says which calls a [Head] lets through.
type gate uint8

const (
	open gate = iota
	slowed
	readOnly
	sealed
)

// move takes one segment from its chain to its target, at one epoch.
type move struct {
	events.At
	replica Head
	gains   ring.Owners
	// restores says that the segment lacks copies.
	restores bool

	phase movePhase
	// awaited holds the new owners that have yet to catch up or, after a fence, to confirm it.
	awaited  ring.Owners
	fence    uint64
	since    time.Duration
	patience time.Duration

	gate        gate
	shut        time.Duration
	outrunUntil time.Duration
}

// NewHandovers returns a machine with no segments moving.
func NewHandovers(host Host) *Handovers { return &Handovers{host: host, moves: map[int]*move{}} }

// Reconcile brings the move of a segment into line with the state.
func (h *Handovers) Reconcile(segment int) {
	g := &h.host.State().Segments[segment]
	leads := g.Chain.Head() == h.host.ID()
	if v := h.moves[segment]; v != nil {
		if v.Epoch == g.Epoch && leads {
			return
		}
		if v.phase == moveSealed && !g.Moving() {
			h.stats.Handovers++
		}
		v.phase, v.outrunUntil = moveVoid, 0
		h.setGate(v)
		delete(h.moves, segment)
	}
	if leads && g.Moving() {
		if len(h.moves) == 0 {
			h.began, h.waved = h.host.Now(), h.host.Now()
		}
		v := &move{At: events.At{Segment: segment, Epoch: g.Epoch}, replica: h.host.Head(segment), gains: g.Gains(), patience: firstPatience}
		h.moves[segment], v.restores = v, len(g.Chain) < len(g.Target)
		h.await(v, v.gains)
	}
}

// await sets the new owners that v waits for, and moves it on if there are none.
func (h *Handovers) await(v *move, owners ring.Owners) {
	if v.awaited = owners; v.phase == movePushing && len(owners) == 0 {
		v.phase, h.ready = moveReady, append(h.ready, v)
	}
}

// Receive takes a message for the head, at the segment's present epoch.
func (h *Handovers) Receive(from ring.ID, m wire.Message) {
	v := h.moves[m.Segment]
	if v != nil && v.phase == moveFenced && m.Verb == wire.Ready {
		// The push has started again. If its pages had the fence, no confirmation will come.
		v.phase = movePushing
		h.setGate(v)
	}
	switch {
	case v == nil:
	case m.Verb == wire.Outrun:
		v.outrunUntil = h.host.Now() + outrunFor
		if h.setGate(v); v.gate == slowed {
			v.replica.Slow(int(min(m.Number, maxBacklog)))
		}
	case v.phase == movePushing, // Even a late confirmation shows that the receiver has caught up.
		v.phase == moveFenced && m.Verb == wire.Confirm && m.Number == v.fence:
		h.await(v, v.awaited.Without(func(id ring.ID) bool { return id == from }))
	}
}

// Step starts a wave of fences if one is due, and hands over what is confirmed.
func (h *Handovers) Step() {
	if len(h.moves) == 0 {
		h.ready, h.fenced, h.sealed = nil, nil, nil
		return
	}
	h.ready, h.fenced, h.sealed = in(h.ready, moveReady), in(h.fenced, moveFenced), in(h.sealed, moveSealed)
	now := h.host.Now()
	last := len(h.ready)+len(h.fenced)+len(h.sealed) == len(h.moves)
	slowLog := len(h.sealed) > 0 && now-h.sealed[0].since > firstPatience
	gap := lastWaveGap
	if slices.ContainsFunc(h.ready, (*move).pressing) {
		gap = min(firstWaveGap+(now-h.began)/10, gap)
	}
	if len(h.ready) > 0 && (last || now-h.waved >= gap) && !slowLog && h.host.LogHealthy() {
		h.waved = now
		for _, v := range h.ready {
			h.fence(v)
		}
	}
	if len(h.fenced) > 0 && (now-h.fenced[0].since >= waveLinger || !slices.ContainsFunc(h.fenced, (*move).unconfirmed)) {
		h.seal()
	}
}

func in(moves []*move, phase movePhase) []*move {
	return slices.DeleteFunc(moves, func(v *move) bool { return v.phase != phase })
}

func (h *Handovers) fence(v *move) {
	s := h.host.State()
	g := &s.Segments[v.Segment]
	// A target that a DOWN has cut short is about to be filled again.
	short := len(g.Target) < len(g.Chain) && !s.Current()
	if short || !h.host.Answering(g.Chain) || !h.host.Answering(v.gains) {
		return
	}
	if seq, ok := v.replica.Fence(); ok {
		v.phase, v.fence, v.awaited, v.since = moveFenced, seq, v.gains, h.host.Now()
		h.setGate(v)
		h.fenced = append(h.fenced, v)
	}
}

func (v *move) pressing() bool { return v.restores || v.gate == slowed }

func (v *move) unconfirmed() bool { return len(v.awaited) > 0 || v.replica.Committed() < v.fence }

// seal appends HANDOVER for the confirmed moves. From here on only the log can open
// their gates, since the event may land at any time.
func (h *Handovers) seal() {
	if !h.host.LogHealthy() {
		return
	}
	before := len(h.sealed)
	for _, v := range h.fenced {
		if !v.unconfirmed() {
			v.phase, v.since = moveSealed, h.host.Now()
			h.setGate(v)
			h.sealed = append(h.sealed, v)
		}
	}
	h.append(h.sealed[before:])
}

func (h *Handovers) append(moves []*move) {
	if len(moves) == 0 {
		return
	}
	event := &events.Handover{By: h.host.ID()}
	for _, v := range moves {
		event.Segments = append(event.Segments, v.At)
	}
	h.appended = h.host.Now()
	h.host.Append(event)
}

// Tick gives up on slow fences, and repeats a HANDOVER that has not shown in the log.
func (h *Handovers) Tick() {
	now := h.host.Now()
	for _, v := range h.fenced {
		if v.phase == moveFenced && now-v.since > v.patience {
			v.phase, v.patience = movePushing, min(2*v.patience, lastPatience)
			h.await(v, v.awaited)
		}
	}
	for _, v := range h.moves {
		h.setGate(v)
	}
	if h.sealed = in(h.sealed, moveSealed); now-h.appended >= Repeat {
		h.append(h.sealed)
	}
}

// setGate puts v's gate where its phase says.
func (h *Handovers) setGate(v *move) {
	now, wanted := h.host.Now(), open
	switch {
	case v.phase == moveSealed:
		wanted = sealed
	case v.phase == moveFenced:
		wanted = readOnly
	case now < v.outrunUntil:
		wanted = slowed
	}
	switch {
	case wanted == v.gate:
		return
	case v.gate < readOnly:
		v.shut = now
	case wanted < readOnly:
		h.stats.ReadOnly += now - v.shut
		h.stats.LongestReadOnly = max(h.stats.LongestReadOnly, now-v.shut)
	}
	switch v.gate = wanted; wanted {
	case open:
		v.replica.Open()
	case slowed:
		v.replica.Slow(0)
	case readOnly:
		v.replica.ReadOnly()
	case sealed:
		v.replica.Seal()
	}
}

// Busy reports whether any segment that the member leads is moving.
func (h *Handovers) Busy() bool { return len(h.moves) > 0 }

// Stats returns the counts so far.
func (h *Handovers) Stats() Stats { return h.stats }
