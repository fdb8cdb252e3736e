package sim

import (
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	hotKeys, coldKeys = 6, 14
	maxNodes          = 7
	stormLength       = 9 * time.Second
	plentyOfMemory    = 1 << 20
)

// scenario is one random story: a grid starts, is used through a storm of faults,
// is healed, and has to converge.
type scenario struct {
	*World
	// stores is the chance that a node has a disk store.
	stores float64
	calm   bool
	// keen says that the nodes run with keenPlacement.
	keen    bool
	written int
	rollbacks
}

// Play runs the scenario of a seed, and returns the first check that fails.
func Play(seed uint64, trace io.Writer) (err error) {
	r := rand.New(rand.NewPCG(seed, 0))
	setup := Setup{
		Seed: seed, Trace: trace, Owners: []int{1, 2, 2, 2, 3, 3}[r.IntN(6)], Segments: 1 + r.IntN(6),
		Eviction: events.EvictNone, MaxMemory: plentyOfMemory, Remember: []time.Duration{time.Second, time.Minute}[r.IntN(2)],
	}
	if r.IntN(10) == 0 {
		setup.Eviction, setup.MaxMemory = events.EvictLFU, 160
	}
	whole, stepWork := []int{0, 0, 4, 12, 44}[r.IntN(5)], []int{1, 600, 1 << 20}[r.IntN(3)]
	setup.Cold = []float64{0, 0.2, 0.9}[r.IntN(3)]
	feeds := []watch.Limits{watch.DefaultLimits(), tightFeeds}[r.IntN(2)]
	collects := r.IntN(5) == 0 || whole == 0 && r.IntN(2) == 0 // Under tight limits most of their calls only wait.
	if collects && (setup.Eviction == events.EvictLFU || r.IntN(10) == 0) {
		setup.Eviction, setup.MaxMemory = events.EvictLFU, 2000
	}
	setup.Tune = func(t *core.Tuning) {
		t.Watch, t.LeafSize = feeds, TinyLeaves
		if t.StepWork = stepWork; whole > 0 {
			t.Flow = tightLimits(whole)
		}
	}
	s := &scenario{World: NewWorld(setup)}
	if s.Eviction == events.EvictNone { // A store evicts nothing.
		s.stores = pick(s.World, 0, 0, 0.5, 1, 1)
		s.rollbacks = rollbacks{pick(s.World, 0, 0.4), map[*Node][]Backup{}}
	}
	s.Outdated = s.chance(0.2)
	s.tracef("format %d, %d owners, %d segments, eviction %s, stores %v", s.format(), s.Owners, s.Segments, s.Eviction, s.stores)
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("at %v: panic: %v\n%s", s.now, p, debug.Stack())
		}
	}()
	s.choosePlacement()
	s.begin()
	s.backUpDisks()
	// Under tight limits the slow member's own calls are enough to make others wait.
	if len(s.Nodes) > 1 && s.Log.State.Grid.Format >= 2 && whole == 0 && s.failure == nil && s.chance(0.2) {
		s.requireProgress()
	}
	for teller := range tellers {
		s.tell(teller)
	}
	s.startPipeline()
	if s.chance(0.2) {
		s.inspect()
	}
	mirrors := s.startMirrors()
	collector := &collector{scenario: s, space: modelledSpace}
	if collects {
		collector.start()
	}
	s.storm()
	s.heal()
	s.resolveAside()
	s.awaitBalance()
	s.readBack()
	collector.readBack()
	s.requireNothingLocked()
	s.checkTrees()
	s.requireMirrored(mirrors)
	s.Owners = s.Log.State.Grid.Owners
	s.checkCopies()
	if s.failure == nil {
		s.CheckHistory()
		collector.check()
	}
	return s.failure
}

// tightLimits make a scenario's calls wait and go in pieces. Their operations and results
// take some 8 to 24 bytes, and their records 30 to 60.
func tightLimits(whole int) flow.Limits {
	return flow.Limits{
		Whole: whole, Piece: 4, Ahead: 16, Window: 400, Trivial: 3,
		Unasked: 200, Waiting: 4000, Unsent: 16, Uncommitted: 200, Large: 100, Remembered: 60,
	}
}

func (s *scenario) addNode() *Node {
	n := s.AddNode(s.chance(s.stores))
	n.Drift, n.Skew = (s.rand.Float64()-0.5)*0.04, s.upTo(4*time.Second)-2*time.Second
	return n
}

func (s *scenario) begin() {
	for range 1 + s.rand.IntN(4) {
		s.addNode().Start()
	}
	s.Settle()
	for i := range coldKeys {
		s.Nodes[0].Call(kv.Op{Kind: kv.Put, Key: key(hotKeys + i), Value: s.value()}, nil)
	}
	for range 2 {
		c := s.AddClient()
		s.work(func() Caller { return c })
		s.work(func() Caller { return pick(s.World, s.Nodes...) })
	}
}

func key(i int) []byte { return []byte("key" + strconv.Itoa(i)) }

// value returns a number that no increment of an earlier one will reach.
func (s *scenario) value() []byte {
	s.written++
	return []byte(strconv.Itoa(s.written * 1000))
}

// work makes calls at a steady rate, so that some are in flight whatever happens to others.
func (s *scenario) work(caller func() Caller) {
	if !s.calm {
		s.call(caller())
		s.After(s.upTo(300*time.Millisecond), func() { s.work(caller) })
	}
}

func (s *scenario) call(c Caller) {
	op := kv.Op{Kind: kv.Get, Key: key(s.rand.IntN(hotKeys))}
	// Each write that may never end doubles the checker's search.
	if s.history.doubtful(op.Key) < 4 {
		switch s.rand.IntN(14) {
		case 0, 1:
			op.Kind, op.Value = kv.Put, s.value()
		case 2:
			op.Kind, op.Value, op.If = kv.Put, s.value(), kv.IfAbsent
		case 3:
			op.Kind, op.Value, op.Expiry = kv.Put, s.value(), kv.Expiry{Mode: kv.After, Millis: 1 + s.rand.Int64N(1500)}
		case 4:
			op.Kind = kv.Delete
		case 5, 6, 7:
			op.Kind, op.Number = kv.Increment, 1
		}
	}
	c.Call(op, func(call *kv.Call) {
		// A stale answer is most likely just after a write, and from another node.
		if op.Kind.Writes() && call.Err == nil && !s.calm {
			pick(s.World, s.Nodes...).Call(kv.Op{Kind: kv.Get, Key: op.Key}, nil)
		}
	})
}

func pickMillis(w *World, choices ...int) time.Duration {
	return time.Duration(pick(w, choices...)) * time.Millisecond
}

func (s *scenario) storm() {
	w := s.World
	s.Weather = Weather{
		Loss: pick(w, 0, 0, 0.01, 0.1), Duplication: pick(w, 0, 0.05), Stray: pick(w, 0, 0, 0.002, 0.02),
		Jitter: pickMillis(w, 0, 1, 10, 60), Lag: pickMillis(w, 1, 1, 20, 200),
		Mishap: pick(w, 0, 0, 0.002),
	}
	s.tracef("the weather turns: %+v", s.Weather)
	s.After(s.upTo(stormLength), func() { s.Outdated = false })
	pace := pickMillis(w, 600, 1500, 3000)
	for end := s.now + stormLength; s.now < end && s.failure == nil; {
		s.strike(pick(w, s.Nodes...))
		// Faults come in bursts too, so that they land in the middle of a rehash.
		s.Run(s.upTo(pick(w, pace, pace, 4*s.Weather.Lag+8*s.Weather.Jitter)))
	}
}

// strike brings one fault, or one change, upon the grid.
func (s *scenario) strike(n *Node) {
	w := s.World
	later := func(undo func()) { s.After(s.upTo(pickMillis(w, 1000, 6000)), undo) }
	toggle := func(what string, flag *bool) {
		s.tracef("%s: %s", n.Name, what)
		*flag = true
		later(func() { *flag = false })
	}
	switch s.rand.IntN(23) {
	case 0, 1, 2:
		if len(s.Nodes) < maxNodes {
			n = s.addNode()
		}
		n.Start()
	case 3, 4:
		n.Leave()
	case 5, 6, 7:
		s.crash(n)
		if s.chance(0.3) {
			n.LoseLockFile()
		}
		later(n.Start)
	case 8:
		for _, n := range s.Nodes {
			crash := func() { s.crash(n) }
			s.After(s.upTo(s.Weather.Lag), pick(w, crash, crash, n.Leave))
			later(n.Start)
		}
	case 9, 10:
		n.Freeze()
		later(n.Thaw)
	case 11:
		toggle("deaf", &n.Deaf)
		toggle("mute", &n.Mute)
	case 12:
		toggle("cut off one way", pick(w, &n.Deaf, &n.Mute))
	case 13:
		s.partition(later)
	case 14, 15:
		toggle("lags behind the log", &n.Lagging)
	case 16:
		toggle("the log is down", &s.Log.Down)
	case 17:
		n.Propose(func(self ring.ID, revision uint64) events.Event {
			return &events.Hold{Member: self, Seconds: pick(w, 1.0, 5), Revision: revision}
		})
		s.After(s.upTo(time.Second), func() {
			n.Leave()
			later(n.Start)
		})
	case 18:
		n.Propose(func(self ring.ID, revision uint64) events.Event {
			if s.chance(0.5) {
				return &events.Owners{Owners: pick(w, 1, 2, 3), Revision: revision}
			}
			return &events.Reweigh{Member: self, Weight: pick(w, 0.5, 1, 3), Revision: revision}
		})
	case 19, 20, 21:
		s.slowDown(n)
	default:
		s.rarity(n)
	}
}

func (s *scenario) partition(later func(func())) {
	for _, a := range s.Nodes {
		for _, b := range s.Nodes {
			if a != b && s.chance(0.35) {
				s.tracef("%s cannot reach %s", a.Name, b.Name)
				s.Cut(&a.Endpoint, &b.Endpoint, true)
				later(func() { s.Cut(&a.Endpoint, &b.Endpoint, false) })
			}
		}
	}
}

// rarity deletes the log, if every node has a sound store to reseed it from, or else
// starts a namesake of a node that may be alive.
func (s *scenario) rarity(n *Node) {
	switch {
	case s.stores == 1 && s.rollbackChance == 0 && s.Log.life == 0:
		s.Log.Delete()
	case s.stores == 0 && len(s.Nodes) < maxNodes:
		namesake := s.addNode()
		namesake.Alias = n.Name
		namesake.Start()
	}
}

// heal ends all faults, and does what an operator would have to.
func (s *scenario) heal() {
	s.tracef("all is healed")
	s.Weather, s.calm = Weather{}, true
	s.Run(8 * time.Second) // All that was put off has happened.
	for end := s.now + time.Minute; s.failure == nil && !s.Settled(); s.Run(500 * time.Millisecond) {
		running := false
		for _, n := range s.Nodes {
			if n.disk != nil {
				n.Start()
			}
			running = running || n.process != nil
		}
		if !running {
			s.Nodes[0].Start()
		}
		if s.Log.gone {
			s.Run(time.Second)
			s.reseed()
		} else {
			s.AcceptLoss()
			s.resumeStoresThatAreBehind()
		}
		if s.now > end {
			s.fail("the grid does not settle: %s", describeSegments(&s.Log.State))
		}
	}
}

// reseed waits for every store to be running, as the operator's command does.
func (s *scenario) reseed() {
	for _, n := range s.Nodes {
		if n.process == nil {
			return
		}
	}
	s.Log.Reseed()
}

// readBack requires the healed grid to answer for every key, and to finish every call.
func (s *scenario) readBack() {
	for _, n := range s.Nodes {
		for i := 0; i < hotKeys+coldKeys && n.process != nil; i++ {
			n.Call(kv.Op{Kind: kv.Get, Key: key(i)}, func(call *kv.Call) {
				if call.Err != nil {
					s.fail("%s cannot read %s from a settled grid: %v", n.Name, key(i), call.Err)
				}
			})
		}
	}
	if !s.Until(10*time.Second, func() bool { return s.history.open == 0 }) {
		s.fail("%d calls never finish", s.history.open)
	}
	s.Run(10 * time.Millisecond)
}

// Replay returns the command that runs a seed again, with a trace.
func Replay(seed uint64) string {
	return fmt.Sprintf("go run ./node/internal/runner/sim/soak --seed %d", seed)
}
