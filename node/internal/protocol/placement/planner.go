package placement

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Figures of different ages make even data look uneven while it grows, so a view
	// waits for fresh ones: so long, or longer for a member whose capacity is unknown.
	answerWait, firstAnswerWait = 250 * time.Millisecond, 2 * time.Second
	// reviewGap is the least time between two reviews, however many members are crowded.
	reviewGap = 20 * time.Millisecond
)

// Planner makes the views that a member proposes.
type Planner struct {
	host   Host
	limits Limits
	survey
	// sampled is when the last sample was taken, and quiet counts the samples since
	// the last report or view.
	sampled time.Duration
	quiet   int
	view    uint64
	balance *ring.Balance

	// asked is when the members were last asked for figures, at revision.
	asked    time.Duration
	revision uint64

	// A review looks for a better table. One that has found any is confirming it with
	// fresh figures. None begins before nextReview.
	reviewDue, confirming bool
	nextReview            time.Duration
}

// NewPlanner returns a planner that has been told nothing.
func NewPlanner(host Host, limits Limits) *Planner { return &Planner{host: host, limits: limits} }

// Receive takes the body of a Report.
func (p *Planner) Receive(from ring.ID, body []byte) error {
	s := p.host.State()
	f, err := wire.ReadFigures(body)
	if err != nil || slices.ContainsFunc(f.Segments, func(f wire.SegmentFigures) bool { return f.Segment >= len(s.Segments) }) {
		return wire.ErrMalformed
	}
	p.note(s, from, report{f, p.host.Now()})
	p.quiet, p.reviewDue = 0, p.reviewDue || f.Crowded
	return nil
}

// Tick samples the figures, on the members to which they are sent.
func (p *Planner) Tick() {
	s, now := p.host.State(), p.host.Now()
	if p.view != s.View {
		p.view, p.quiet, p.nextReview = s.View, 0, now
	}
	// Once the window is full of the same figures, there is nothing more to learn from them.
	if ids := proposers(s); now-p.sampled < p.limits.Interval || p.quiet > window || p.reports == nil || !slices.Contains(ids[:], p.host.ID()) {
		return
	}
	p.sample(s)
	p.sampled, p.reviewDue, p.balance = now, true, nil
	if s.Settled() {
		p.quiet++
	}
}

// Ready asks the members for their figures if they have changed, and reports whether
// the view for them can be made.
func (p *Planner) Ready() bool {
	s := p.host.State()
	if !measured(s) || len(s.Holds) > 0 {
		return true
	}
	if p.revision != s.Revision {
		p.ask()
	}
	return p.answered()
}

// View returns the view for the present members.
func (p *Planner) View() *events.View {
	s := p.host.State()
	view := events.NewView(s, p.host.ID(), rehash.Target(s, p.Measures()))
	if measured(s) {
		view.Reason.Cause = events.ForMembers
	}
	return view
}

// Rebalance returns a further view for the same members, if one is called for, or nil.
func (p *Planner) Rebalance() *events.View {
	s, now := p.host.State(), p.host.Now()
	switch {
	case !p.Leads() || !s.Current() || len(s.Holds) > 0:
		p.confirming = false
	case p.confirming && p.answered():
		p.confirming = false
		if view := p.review(); view != nil {
			p.nextReview = now + rehash.Repeat // or until it has landed
			return view
		}
	case !p.confirming && p.reviewDue && now >= p.nextReview:
		p.reviewDue, p.nextReview = false, now+reviewGap
		if p.confirming = p.review() != nil; p.confirming {
			p.ask()
		}
	}
	return nil
}

// review returns a view that relieves a member which is short of room. Any other has
// to wait for a settled grid, and to have been the better one throughout the window.
func (p *Planner) review() *events.View {
	s := p.host.State()
	present, members := s.Targets(), rehash.Staying(s)
	if slices.ContainsFunc(members, func(m ring.Member) bool { _, known := p.reports[m.ID]; return !known }) {
		return nil
	}
	target, gain := p.Measures().Rebalance(present, members, s.Grid.Owners)
	if target == nil {
		return nil
	}
	wasNoBetter := func(then sample) bool {
		ms := ring.Measures{Bytes: then.bytes, Calls: then.calls, Capacity: p.capacities()}
		excess := func(t ring.Table) float64 { return ms.Balance(t, members, s.Grid.Owners).Of(gain.Measure).Excess }
		return excess(target) >= excess(present)
	}
	if gain.Measure != ring.Room && (!s.Settled() || len(p.samples) < window || slices.ContainsFunc(p.samples, wasNoBetter)) {
		return nil
	}
	view := events.NewView(s, p.host.ID(), target)
	view.Reason = events.ReasonOf(s, gain)
	return view
}

func (p *Planner) ask() {
	s := p.host.State()
	p.asked, p.revision = p.host.Now(), s.Revision
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down {
			p.host.Send(m.ID, wire.Message{Verb: wire.Ask})
		}
	}
}

func (p *Planner) answered() bool {
	waited := p.host.Now() - p.asked
	return !slices.ContainsFunc(p.host.State().Members, func(m events.Member) bool {
		r, known := p.reports[m.ID]
		return !m.Down && (!known && waited < firstAnswerWait || r.heard < p.asked && waited < answerWait)
	})
}

// Measures returns the figures to plan with.
func (p *Planner) Measures() *ring.Measures {
	return &ring.Measures{
		Bytes: slices.Clone(p.bytes), Calls: p.steadyCalls(), Capacity: p.capacities(),
		NegligibleBytes: p.limits.NegligibleBytes, NegligibleCalls: p.limits.NegligibleCalls,
	}
}

// Leads reports whether this is the oldest member, of a grid that is planned by measure.
func (p *Planner) Leads() bool {
	s := p.host.State()
	return measured(s) && proposers(s)[0] == p.host.ID()
}

// Balance returns how even the chains are, or nil unless this member Leads.
func (p *Planner) Balance() *ring.Balance {
	s := p.host.State()
	if !p.Leads() || len(p.samples) == 0 {
		return nil
	}
	if p.balance == nil {
		p.balance = new(p.Measures().Balance(s.Chains(), rehash.Staying(s), s.Grid.Owners))
	}
	return p.balance
}
