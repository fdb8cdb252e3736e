package web

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/natsserver"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
	"github.com/pushgrid/pushgrid/node/internal/frontend/traffic"
	"github.com/pushgrid/pushgrid/node/internal/recent"
	"github.com/pushgrid/pushgrid/ring"
)

const segmentBytes = 256 << 10

// puppetGrid folds real events and answers on real NATS for all its members, but
// holds still in whatever state a test puts it. As a Node, it is the oldest member.
type puppetGrid struct {
	t        *testing.T
	nc       *nats.Conn
	subjects bus.Subjects

	mu      sync.Mutex
	state   *events.State
	recent  recent.Timeline
	surveys int
	// findings are what the members have reported.
	findings []health.Finding
	// adjust, if set, edits each status. A member is silent if it returns false.
	adjust func(*admin.Status) bool
}

func newPuppetGrid(t *testing.T) *puppetGrid {
	server, err := natsserver.Start(natsserver.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = server.Close() })
	cfg := bus.Config{URL: server.URL()}
	g := &puppetGrid{t: t, state: &events.State{}}
	g.subjects, err = cfg.Subjects()
	require.NoError(t, err)
	g.nc, err = cfg.Connect("puppets")
	require.NoError(t, err)
	t.Cleanup(g.nc.Close)
	_, err = bus.Listen(g.nc, g.subjects.Status(), g.answer, nil)
	require.NoError(t, err)
	return g
}

// settledGrid has members a, b, c and so on, without topology.
func settledGrid(t *testing.T, members int) *puppetGrid {
	g := newPuppetGrid(t)
	g.create()
	for i := range members {
		g.join(string(rune('a'+i)), ring.Topology{})
	}
	g.settle()
	return g
}

func (g *puppetGrid) Conn() *nats.Conn       { return g.nc }
func (g *puppetGrid) Subjects() bus.Subjects { return g.subjects }

func (g *puppetGrid) State() *events.State {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.state
}

func (g *puppetGrid) Recent() recent.Timeline {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.recent.Clone()
}

func (g *puppetGrid) Status() admin.Status {
	g.mu.Lock()
	defer g.mu.Unlock()
	members := admin.MembersOf(g.state)
	if len(members) == 0 {
		joining := health.Report{Node: "newcomer", Findings: []health.Finding{{Cause: health.Joining}}}
		return admin.Status{Name: joining.Node, Grid: g.subjects.Grid(), Health: health.Judge(g.state, []health.Report{joining})}
	}
	status, _ := g.statusOf(members[0], members)
	status.Health = health.Judge(g.state, []health.Report{{Node: status.Name, Findings: g.findings}})
	return status
}

func (g *puppetGrid) answer(m bus.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.surveys++
	members := admin.MembersOf(g.state)
	for _, member := range members {
		if status, speaks := g.statusOf(member, members); speaks {
			data, _ := json.Marshal(status)
			_ = bus.Send(g.nc, m.Reply, "", data) // If not, the test misses the member.
		}
	}
}

// statusOf gives each push some progress with every survey.
func (g *puppetGrid) statusOf(m admin.Member, members []admin.Member) (admin.Status, bool) {
	status := admin.Status{
		Name: m.Name, ID: m.ID, Version: "v1.2.3", Grid: g.subjects.Grid(), Owners: g.state.Grid.Owners, View: g.state.View,
		Ready: true, Settled: g.state.Settled(), Entries: 1000 * m.Copies, Keys: 1000 * m.Heads, Members: members, Segments: admin.SegmentsOf(g.state),
		Log:    admin.Log{Position: g.state.Position, Reachable: true},
		Memory: admin.Memory{Used: int64(m.Copies) * segmentBytes, Limit: 512 << 20},
	}
	left := map[ring.ID]int{}
	for _, segment := range g.state.Segments {
		if segment.Chain.Has(m.ID) && g.state.Survivors(segment.Chain).Last() == m.ID {
			for _, to := range segment.Gains() {
				left[to]++
			}
		}
	}
	for _, to := range members {
		if n := left[to.ID]; n > 0 {
			status.Pushes = append(status.Pushes, admin.Push{
				To: to.Name, SegmentsLeft: n, BytesLeft: int64(n) * segmentBytes, BytesSent: int64(g.surveys) * segmentBytes,
			})
		}
	}
	speaks := g.adjust == nil || g.adjust(&status)
	return status, speaks
}

func (g *puppetGrid) setAdjust(adjust func(*admin.Status) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.adjust = adjust
}

func (g *puppetGrid) report(findings ...health.Finding) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.findings = findings
}

func (g *puppetGrid) surveyCount() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.surveys
}

func (g *puppetGrid) fold(e events.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry, err := events.Decode(g.state.Position+1, events.Encode(e))
	require.NoError(g.t, err)
	news := recent.Read(entry, time.Now(), g.state)
	g.state = g.state.Clone()
	applied, err := g.state.Apply(entry)
	require.NoError(g.t, err)
	require.True(g.t, applied, "%s was ignored", e.Type())
	g.recent.Add(news, g.state)
}

func (g *puppetGrid) create() {
	g.fold(&events.Created{ID: uuid.New(), Format: events.Format, Segments: 1024, Owners: 2, Eviction: events.EvictNone})
}

func (g *puppetGrid) join(name string, at ring.Topology) {
	g.fold(&events.Join{
		Node: events.Node{ID: uuid.New(), Name: name, Topology: at, Weight: 1, Process: uuid.New(), Format: events.Format, HTTP: fmt.Sprint("127.0.0.1:", 8379+len(g.State().Members))},
		Seen: g.State().Position,
	})
}

func (g *puppetGrid) down(name string) {
	s := g.State()
	g.fold(&events.Down{By: s.Members[0].ID, Members: []ring.ID{s.Named(name).ID}})
}

// stop is a node's own DOWN.
func (g *puppetGrid) stop(name string) {
	id := g.State().Named(name).ID
	g.fold(&events.Down{By: id, Members: []ring.ID{id}})
}

// shrink has each surviving owner take the down ones out of its chains.
func (g *puppetGrid) shrink() {
	s := g.State()
	for _, m := range s.Members {
		shrink := &events.Shrink{By: m.ID}
		for i, segment := range s.Segments {
			if survivors := s.Survivors(segment.Chain); len(survivors) < len(segment.Chain) && survivors.Head() == m.ID {
				shrink.Segments = append(shrink.Segments, events.At{Segment: i, Epoch: segment.Epoch})
			}
		}
		if len(shrink.Segments) > 0 {
			g.fold(shrink)
		}
	}
}

func (g *puppetGrid) plan() {
	s := g.State()
	var staying []ring.Member
	for _, m := range s.Members {
		if m.Staying() {
			staying = append(staying, ring.Member{ID: m.ID, Topology: m.Topology, Weight: m.Weight})
		}
	}
	g.fold(events.NewView(s, staying[0].ID, ring.Plan(s.Chains(), staying, s.Grid.Owners)))
}

// settle plans, and has each head hand over all that is to move.
func (g *puppetGrid) settle() {
	g.plan()
	s := g.State()
	for _, m := range s.Members {
		handover := &events.Handover{By: m.ID}
		for i, segment := range s.Segments {
			if segment.Moving() && segment.Chain.Head() == m.ID {
				handover.Segments = append(handover.Segments, events.At{Segment: i, Epoch: segment.Epoch})
			}
		}
		if len(handover.Segments) > 0 {
			g.fold(handover)
		}
	}
	require.True(g.t, g.State().Settled())
}

func serve(t *testing.T, node Node, cfg Config) *Server { return serveAt(t, "127.0.0.1:0", node, cfg) }

func serveAt(t *testing.T, addr string, node Node, cfg Config) *Server {
	server, err := Listen(addr, cfg)
	require.NoError(t, err)
	server.sampleInterval = 100 * time.Millisecond
	server.Serve(node, slog.New(slog.NewTextHandler(t.Output(), nil)), new(traffic.Calls), traffic.Commands(someUsage), SecretsGauge(func() bool { return false }))
	t.Cleanup(func() { require.NoError(t, server.Shutdown(t.Context())) })
	return server
}

func someUsage() usage.Report {
	return usage.Report{Commands: map[string]usage.Stats{"get": {Calls: 1}}, Refusals: map[usage.Refusal]uint64{{Command: "get"}: 1}}
}

func urlOf(s *Server, path string) string { return fmt.Sprintf("http://%s%s", s.Addr(), path) }

type answer struct {
	code   int
	header http.Header
	body   string
}

func request(t *testing.T, s *Server, method, path string) answer {
	req, err := http.NewRequestWithContext(t.Context(), method, urlOf(s, path), nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

func get(t *testing.T, s *Server, path string) answer { return request(t, s, http.MethodGet, path) }
