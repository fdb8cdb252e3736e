package web

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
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

	// Nodes has the live members, then the down ones that a chain still names.
	Nodes []nodeOverview `json:"nodes"`
	// Chains and Targets give each segment's owners as indexes into Nodes.
	Chains  [][]int `json:"chains"`
	Targets [][]int `json:"targets"`

	Pushes []pushOverview `json:"pushes"`
	// Timeline has the latest events, newest first.
	Timeline []moment `json:"timeline"`
}

type nodeOverview struct {
	admin.Member
	Down bool `json:"down"`
	// Report is nil if the node did not answer.
	Report *report `json:"report"`
}

// report is the part of a node's status that only that node knows.
type report struct {
	Version        string       `json:"version"`
	Entries        int          `json:"entries"`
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

type moment struct {
	Position uint64      `json:"position"`
	Time     time.Time   `json:"time"`
	Type     events.Type `json:"type"`
	Text     string      `json:"text"`
}

// overviewSource makes overviews on demand.
type overviewSource struct {
	node Node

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
		timeline, state := timelineOf(o.node.Recent()), o.node.State()
		o.latest = newOverview(o.node.Status(), state, o.history)
		o.latest.Timeline = timeline
		o.expiry = time.Now().Add(overviewLife)
	}
	return o.latest
}

func newOverview(self admin.Status, state *events.State, h history) *overview {
	o := &overview{
		Grid: self.Grid, Name: self.Name, Version: self.Version, Ready: self.Ready, Health: self.Health,
		View: state.View, Settled: state.Settled(), Owners: state.Grid.Owners, Segments: admin.SegmentsOf(state),
		Nodes: []nodeOverview{}, Pushes: []pushOverview{},
	}
	for _, member := range admin.MembersOf(state) {
		node := nodeOverview{Member: member}
		if status, answered := h[len(h)-1].statuses[member.ID]; answered {
			node.Report, o.Balance = reportOf(status, h), cmp.Or(o.Balance, status.Placement.Balance)
			o.Pushes = append(o.Pushes, pushesOf(status, h)...)
		}
		o.Nodes = append(o.Nodes, node)
	}
	for _, m := range state.Members {
		if m.Down {
			member := admin.Member{Name: m.Name, ID: m.ID, Topology: m.Topology, Held: state.Held(m.Name)}
			o.Nodes = append(o.Nodes, nodeOverview{Member: member, Down: true})
		}
	}
	ids := make([]ring.ID, len(o.Nodes))
	for i := range o.Nodes {
		ids[i] = o.Nodes[i].ID
	}
	o.Chains, o.Targets = state.Chains().Indexes(ids), state.Targets().Indexes(ids)
	return o
}

func reportOf(status admin.Status, h history) *report {
	calls := func(s admin.Status) float64 { return float64(s.Counters.Reads + s.Counters.Writes) }
	return &report{
		Version: status.Version, Entries: status.Entries, Bytes: status.Bytes, Capacity: status.Placement.Capacity, Memory: status.Memory,
		CallsPerSecond: h.rate(status.ID, calls),
	}
}

func pushesOf(status admin.Status, h history) (pushes []pushOverview) {
	for _, push := range status.Pushes {
		sent := func(s admin.Status) float64 {
			if i := slices.IndexFunc(s.Pushes, func(p admin.Push) bool { return p.To == push.To }); i >= 0 {
				return float64(s.Pushes[i].BytesSent)
			}
			return 0
		}
		pushes = append(pushes, pushOverview{From: status.Name, Push: push, BytesPerSecond: h.rate(status.ID, sent)})
	}
	return pushes
}

// timelineOf leaves out the checkpoints, which are only the log's housekeeping.
func timelineOf(recent []events.Stamped) []moment {
	timeline := make([]moment, 0, len(recent))
	for _, e := range slices.Backward(recent) {
		if e.Event != nil && e.Event.Type() != events.TypeCheckpoint {
			timeline = append(timeline, moment{Position: e.Position, Time: e.Time, Type: e.Event.Type(), Text: e.Text})
		}
	}
	return timeline
}
