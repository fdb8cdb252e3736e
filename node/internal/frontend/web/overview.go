package web

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/recent"
	"github.com/pushgrid/pushgrid/ring"
)

// overviewLife is how long viewers share an overview. So the grid hears as few
// requests from many viewers as from one, and none when nobody is watching.
const overviewLife = 400 * time.Millisecond

// overview is all that the page shows. It is the page's own, and not an API.
type overview struct {
	Grid     string         `json:"grid"`
	Name     string         `json:"name"`
	Version  string         `json:"version"`
	Ready    bool           `json:"ready"`
	Health   health.Verdict `json:"health"`
	View     uint64         `json:"view"`
	Settled  bool           `json:"settled"`
	Owners   int            `json:"owners"`
	Segments admin.Segments `json:"segments"`
	// Balance is nil if the oldest member did not answer.
	Balance *ring.Balance `json:"balance"`

	// Nodes has the live members, the down ones that a chain still names, and then
	// those that are to restart or have gone lately.
	Nodes []nodeOverview `json:"nodes"`
	// Chains and Targets give each segment's owners as indexes into Nodes.
	Chains  [][]int `json:"chains"`
	Targets [][]int `json:"targets"`

	Pushes []pushOverview `json:"pushes"`
	// Timeline has the latest events, newest first.
	Timeline []recent.Moment `json:"timeline"`
	Trend    []point         `json:"trend"`
}

type nodeOverview struct {
	admin.Member
	Down bool `json:"down"`
	// Exit says how a down node went, and GoneSeconds how long ago, if this node saw it.
	Exit        recent.Exit `json:"exit,omitempty"`
	GoneSeconds int         `json:"gone_seconds,omitempty"`
	// Named says that a chain names a down node.
	Named bool `json:"named,omitempty"`
	// Report is nil if the node did not answer.
	Report *report `json:"report"`
}

// report is the part of a node's status that only that node knows.
type report struct {
	Version        string       `json:"version"`
	Keys           int          `json:"keys"`
	Bytes          int64        `json:"bytes"`
	Capacity       int64        `json:"capacity"`
	Memory         admin.Memory `json:"memory"`
	CallsPerSecond float64      `json:"calls_per_second"`
}

type pushOverview struct {
	From string `json:"from"`
	admin.Push
	BytesPerSecond float64 `json:"bytes_per_second"`
}

// overviewSource makes overviews on demand.
type overviewSource struct {
	node  Node
	trend *trend

	mu      sync.Mutex // held during a survey, so that viewers wait for the same one
	history history
	latest  *overview
	expiry  time.Time
}

func (o *overviewSource) overview() *overview {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Now().After(o.expiry) {
		o.history = o.history.with(takeSurvey(o.node))
		// A silent member holds the survey up, so the rest is read after it. The timeline
		// comes first, and so never tells of more than the verdict has weighed.
		timeline, state := o.node.Recent(), o.node.State()
		slices.Reverse(timeline.Moments)
		o.latest = newOverview(o.node.Status(), state, o.history, timeline)
		o.latest.Trend = o.trend.recent(time.Now())
		o.expiry = time.Now().Add(overviewLife)
	}
	return o.latest
}

func newOverview(self admin.Status, state *events.State, h history, timeline recent.Timeline) *overview {
	o := &overview{
		Grid: self.Grid, Name: self.Name, Version: self.Version, Ready: self.Ready, Health: self.Health,
		View: state.View, Settled: state.Settled(), Owners: state.Grid.Owners, Segments: admin.SegmentsOf(state),
		Nodes: []nodeOverview{}, Pushes: []pushOverview{}, Timeline: append([]recent.Moment{}, timeline.Moments...),
	}
	for _, member := range admin.MembersOf(state) {
		node := nodeOverview{Member: member}
		if status, answered := h[len(h)-1].statuses[member.ID]; answered {
			node.Report, o.Balance = reportOf(status, h), cmp.Or(o.Balance, status.Placement.Balance)
			o.Pushes = append(o.Pushes, pushesOf(status, state, h)...)
		}
		o.Nodes = append(o.Nodes, node)
	}
	o.Nodes = append(o.Nodes, absentNodes(state, timeline.Departures, time.Now())...)
	ids := make([]ring.ID, len(o.Nodes))
	for i := range o.Nodes {
		ids[i] = o.Nodes[i].ID
	}
	o.Chains, o.Targets = state.Chains().Indexes(ids), state.Targets().Indexes(ids)
	return o
}

// shownFor is how long a node keeps its card after it has gone.
var shownFor = map[recent.Exit]time.Duration{recent.Crashed: time.Hour, recent.Stopped: time.Hour, recent.Left: 5 * time.Minute}

// absentNodes returns the nodes that are not live, and that an operator would look for.
func absentNodes(state *events.State, departures []recent.Departure, now time.Time) (nodes []nodeOverview) {
	add := func(n events.Node) {
		member := admin.Member{Name: n.Name, ID: n.ID, Topology: n.Topology, Durable: n.Durable(), Held: state.Held(n.Name)}
		nodes = append(nodes, nodeOverview{Member: member, Down: true})
	}
	lacks := func(name string) bool {
		return state.Named(name) == nil && !slices.ContainsFunc(nodes, func(n nodeOverview) bool { return n.Name == name })
	}
	for _, m := range state.Members {
		if m.Down {
			add(m.Node)
			nodes[len(nodes)-1].Named = true
		}
	}
	for _, d := range departures {
		gone := now.Sub(d.Time)
		if lacks(d.Name) && (gone < shownFor[d.Exit] || state.Held(d.Name)) {
			add(d.Node)
		}
		if i := slices.IndexFunc(nodes, func(n nodeOverview) bool { return n.ID == d.ID }); i >= 0 {
			nodes[i].Exit, nodes[i].GoneSeconds = d.Exit, max(1, int(gone.Seconds()))
		}
	}
	for _, hold := range state.Holds {
		if lacks(hold.Name) {
			add(events.Node{Name: hold.Name})
		}
	}
	return nodes
}

func reportOf(status admin.Status, h history) *report {
	calls := func(s admin.Status) (float64, bool) { return float64(s.Counters.Reads + s.Counters.Writes), true }
	return &report{
		Version: status.Version, Keys: status.Keys, Bytes: status.Bytes, Capacity: status.Placement.Capacity, Memory: status.Memory,
		CallsPerSecond: h.rate(status.ID, calls),
	}
}

// pushesOf leaves out those to nodes that are not receiving: a node remembers its last
// pushes, which may be long past.
func pushesOf(status admin.Status, state *events.State, h history) (pushes []pushOverview) {
	for _, push := range status.Pushes {
		receiver := state.Named(push.To)
		gains := func(g events.Segment) bool { return g.Target.Has(receiver.ID) && !g.Chain.Has(receiver.ID) }
		if receiver == nil || !slices.ContainsFunc(state.Segments, gains) {
			continue
		}
		// The time before its first bytes would make a push of seconds look like one of hours.
		sent := func(s admin.Status) (float64, bool) {
			i := slices.IndexFunc(s.Pushes, func(p admin.Push) bool { return p.To == push.To && p.BytesSent > 0 && p.SegmentsLeft > 0 })
			if i < 0 {
				return 0, false
			}
			return float64(s.Pushes[i].BytesSent), true
		}
		pushes = append(pushes, pushOverview{From: status.Name, Push: push, BytesPerSecond: h.rate(status.ID, sent)})
	}
	return pushes
}
