package sim

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// Mirror is a user of a watch. It keeps the entries that it is told of, and holds the watch to
// its word: versions rise, what it shows is committed, and a watermark leaves no write out.
type Mirror struct {
	// Entries are by the names that MirrorName gives.
	Entries map[string]kv.Entry
	// Events has all but the watermarks.
	Events []watch.Event
	// CaughtUp is the watch's last word on that, and Err its end.
	CaughtUp bool
	Err      error

	world *World
	name  string
	spec  watch.Spec
	watch *watch.Watch
	// step runs input in the watcher's process. trueTime converts from its clock.
	step     func(input func())
	trueTime func(time.Duration) time.Duration
	running  func() bool

	paused, reading bool
	// versions has the highest of each key, and gaps the last time that each segment had one.
	versions map[string]uint64
	gaps     map[int]time.Duration
	// unchecked are those of the history's first noted calls that no watermark has covered.
	unchecked []*call
	noted     int
}

// MirrorName names a key in Mirror.Entries.
func MirrorName(space kv.Space, key []byte) string { return fmt.Sprintf("%d/%s", space, key) }

// Watch starts a mirror in the client.
func (c *Client) Watch(spec watch.Spec) *Mirror {
	m := &Mirror{world: c.world, name: c.Name, step: c.step}
	m.trueTime, m.running = func(t time.Duration) time.Duration { return t }, func() bool { return true }
	return m.open(c.watcher, spec)
}

// Watch starts a mirror in the node's process, which must be running and not frozen.
func (n *Node) Watch(spec watch.Spec) *Mirror {
	p := n.process
	m := &Mirror{world: n.world, name: n.Name, step: func(input func()) { p.step(func(*core.Machine) { input() }) }}
	m.trueTime = func(t time.Duration) time.Duration { return p.started + time.Duration(float64(t)/(1+p.Drift)) }
	m.running = func() bool { return n.process == p }
	return m.open(p.machine.Watcher(), spec)
}

func (m *Mirror) open(watcher *watch.Watcher, spec watch.Spec) *Mirror {
	m.spec, m.Entries, m.versions, m.gaps = spec, map[string]kv.Entry{}, map[string]uint64{}, map[int]time.Duration{}
	m.step(func() { m.watch, m.Err = watcher.Open(spec, m.readSoon) })
	return m
}

// Close ends the watch.
func (m *Mirror) Close() { m.step(m.watch.Close) }

// Pause stops the mirror from taking events, or lets it go on.
func (m *Mirror) Pause(paused bool) {
	m.paused = paused
	m.readSoon()
}

// AsOf returns the watch's, in true time.
func (m *Mirror) AsOf() time.Duration { return m.trueTime(m.watch.AsOf()) }

func (m *Mirror) readSoon() {
	if !m.reading && !m.paused && m.Err == nil {
		m.reading = true
		m.world.After(0, func() { m.step(m.read) })
	}
}

func (m *Mirror) read() {
	var events []watch.Event
	m.reading = false
	if events, m.Err = m.watch.Next(); len(events) == 0 {
		return
	}
	for _, e := range events {
		m.apply(e)
	}
	if m.watch.AsOf() > 0 && (m.CaughtUp || !m.spec.Present) {
		m.checkWatermark()
	}
	m.readSoon()
}

func (m *Mirror) apply(e watch.Event) {
	w, name := m.world, MirrorName(e.Space, e.Key)
	if e.Kind == watch.Watermark {
		return
	}
	if m.Events = append(m.Events, e); w.Trace != nil {
		w.tracef("the watch of %s yields %d in segment %d: %s %s=%q @%d", m.name, e.Kind, e.Segment, e.Cause, name, e.Value, e.Version)
	}
	switch e.Kind {
	case watch.CaughtUp, watch.Behind:
		m.CaughtUp = e.Kind == watch.CaughtUp
		return
	case watch.Gap, watch.Cleared:
		m.gaps[e.Segment] = w.now
		return
	}
	if m.Entries[name] = e.Entry; e.Cause != kv.Written {
		delete(m.Entries, name)
	}
	switch {
	case !m.wants(e.Space, e.Key):
		w.fail("%s is told of %s, which it does not watch", m.name, name)
	case e.Version == 0 || w.wentBack(e.Segment):
	case e.Version < m.versions[name]:
		w.fail("%s is told of version %d of %s after version %d", m.name, e.Version, name, m.versions[name])
	default:
		m.versions[name] = e.Version
		w.history.acknowledged[e.Segment] = max(w.history.acknowledged[e.Segment], e.Version)
	}
}

func (m *Mirror) wants(space kv.Space, key []byte) bool {
	pattern := m.spec.Pattern
	if m.spec.Exact {
		return m.spec.Covers(space) && bytes.Equal(key, pattern)
	}
	return m.spec.Covers(space) && (len(pattern) == 0 || kv.Match(pattern, key))
}

// wentBack reports whether a segment has ever gone back to an earlier copy.
func (w *World) wentBack(segment int) bool {
	return slices.ContainsFunc(w.history.breaks, func(b loss) bool { return b.segment == segment })
}

// checkWatermark requires each write that was acknowledged before it to have been told,
// unless a gap stands for that.
func (m *Mirror) checkWatermark() {
	w, asOf := m.world, m.AsOf()
	m.unchecked, m.noted = append(m.unchecked, w.history.calls[m.noted:]...), len(w.history.calls)
	m.unchecked = slices.DeleteFunc(m.unchecked, func(c *call) bool {
		op := &c.Ops[0]
		if !op.Kind.Writes() {
			return true
		}
		if c.end == 0 || c.sent+c.took >= asOf {
			return false
		}
		name, segment := MirrorName(op.Space, op.Key), w.SegmentOf(op.Key)
		_, held := m.Entries[name]
		excused := m.gaps[segment] >= c.sent && (!held || !m.spec.Present) || w.wentBack(segment)
		if c.Err == nil && c.Results[0].Applied && m.versions[name] < c.Results[0].Version && m.wants(op.Space, op.Key) && !excused {
			w.fail("the watch of %s vouches for %v, but has left out %v", m.name, asOf, c)
		}
		return true
	})
}

// Difference names a key in which the mirror differs from the heads' copies, or is empty.
func (m *Mirror) Difference() string {
	grid := map[string]kv.Entry{}
	for _, n := range m.world.Nodes {
		for segment, g := range m.world.Log.State.Segments {
			if n.process != nil && n.Machine().Incarnation() == g.Chain.Head() && n.Machine().Replica(segment) != nil {
				n.Machine().Replica(segment).Walk(0, func(e kv.Entry) bool {
					if e.Value = bytes.Clone(e.Value); m.wants(e.Space, e.Key) {
						grid[MirrorName(e.Space, e.Key)] = e
					}
					return true
				})
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.Entries)) {
		if _, exists := grid[name]; !exists {
			return name + ", which is gone"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(grid)) {
		want, got := grid[name], m.Entries[name]
		if !m.spec.Values || want.Type != kv.String {
			want.Value = nil
		}
		if got.Version != want.Version || got.Deadline != want.Deadline || got.Type != want.Type || !bytes.Equal(got.Value, want.Value) {
			return fmt.Sprintf("%s, which is %q @%d and not %q @%d", name, want.Value, want.Version, got.Value, got.Version)
		}
	}
	return ""
}

// tightFeeds make a scenario's feeds wait, overflow, and cut their notices, which take some 10 to 30 bytes.
var tightFeeds = watch.Limits{Window: 200, Part: 50, Backlog: 900, Assured: 40}

// mirroredSpace is a database whose keys are in no history, and so may be flushed.
const mirroredSpace kv.Space = 5

// startMirrors has a third of the scenarios watched, through clients and nodes, by users who
// stop reading and lose their links. It returns those that have been started so far.
func (s *scenario) startMirrors() (mirrors *[]*Mirror) {
	mirrors = new([]*Mirror)
	if !s.chance(0.35) {
		return mirrors
	}
	c := s.AddClient()
	for range 3 {
		s.After(s.upTo(stormLength/2), func() {
			spec := watch.Spec{Filter: wire.Filter{Databases: wire.AllDatabases, Values: s.chance(0.8)}, Present: s.chance(0.8), MaxLag: time.Second}
			if spec.Pattern = []byte(pick(s.World, "", "", "key[0-3]*", "key1")); string(spec.Pattern) == "key1" {
				spec.Exact = true
			}
			open := c.Watch
			if n := pick(s.World, s.Nodes...); n.process != nil && !n.process.frozen && s.chance(0.4) {
				open = n.Watch
			}
			*mirrors = append(*mirrors, open(spec))
		})
	}
	s.disturb(c, mirrors)
	return mirrors
}

func (s *scenario) disturb(c *Client, mirrors *[]*Mirror) {
	if s.calm {
		return
	}
	op := kv.Op{Kind: pick(s.World, kv.Put, kv.Put, kv.Append, kv.Append, kv.Delete), Space: mirroredSpace, Key: key(s.rand.IntN(4)), Value: s.value()}
	switch s.rand.IntN(40) {
	case 0, 1:
		op = kv.Op{Kind: kv.Clear, Space: mirroredSpace, Segment: s.rand.IntN(s.Segments)}
	case 2:
		cut := pick(s.World, &c.Deaf, &c.Mute)
		*cut = true
		s.After(s.upTo(pickMillis(s.World, 1000, 14_000)), func() { *cut = false })
	case 3:
		for _, m := range *mirrors {
			m.Pause(true)
			s.After(s.upTo(pickMillis(s.World, 1000, 14_000)), func() { m.Pause(false) })
		}
	}
	s.Submit(pick(s.World, s.Nodes...), []kv.Op{op}, func(*kv.Call) {})
	s.After(s.upTo(300*time.Millisecond), func() { s.disturb(c, mirrors) })
}

// requireMirrored requires the watches of a healed grid to catch up with it.
func (s *scenario) requireMirrored(mirrors *[]*Mirror) {
	healed := s.now
	for _, m := range *mirrors {
		for m.watch != nil && m.running() && s.failure == nil {
			difference := ""
			if m.spec.Present {
				difference = m.Difference()
			}
			if m.Err == nil && m.CaughtUp && m.AsOf() > healed && difference == "" {
				break
			}
			if s.Run(watch.Interval); s.now > healed+20*time.Second {
				s.fail("the watch of %s does not catch up: it vouches for %v, has the error %v, and differs in: %s", m.name, m.AsOf(), m.Err, difference)
			}
		}
	}
}
