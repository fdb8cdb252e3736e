// Package sim runs the production state machines in a seeded, simulated world whose
// network, log, clocks, disks and processes all fail. It checks invariants at each
// step and the clients' histories at the end. One seed always gives one run.
package sim

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/placement"
	"github.com/pushgrid/pushgrid/rehash"
)

// Setup says what kind of grid a world holds.
type Setup struct {
	Seed             uint64
	Owners, Segments int
	Eviction         events.Eviction
	// MaxMemory is each node's limit, in bytes of keys and values.
	MaxMemory int64
	// Remember is how long segments keep the outcomes of a silent session.
	Remember time.Duration
	// Cold is the chance that a page of a disk store is not at hand.
	Cold float64
	// Tune, if set, changes the sizes that the nodes run with.
	Tune func(*core.Tuning)
	// Trace, if set, gets a line for all that happens.
	Trace io.Writer
}

// World is a grid, its clients and all that lies between them.
type World struct {
	Setup
	// Outdated makes the processes that start now say that they read only format 1.
	Outdated bool
	// Weather is how the network and the log behave. It may be changed at any time.
	Weather Weather
	// Filter, if set, sees each frame that is sent, and may drop it by returning false.
	Filter func(from, to *Endpoint, frame []byte) bool

	rand    *rand.Rand
	entropy io.Reader
	now     time.Duration
	agenda  agenda

	Nodes   []*Node
	clients []*Client
	net     network
	Log     Log
	history history
	failure error
}

// epoch is the Unix time in milliseconds at which every world begins.
const epoch = 1_800_000_000_000

// NewWorld returns a world with fair weather, an empty log and no nodes.
func NewWorld(setup Setup) *World {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], setup.Seed)
	w := &World{Setup: setup, rand: rand.New(rand.NewPCG(setup.Seed, 1)), entropy: rand.NewChaCha8(key)}
	w.Log.world, w.Log.first = w, 1
	w.net = network{inboxes: map[string]*inbox{}}
	w.history = history{unsure: map[string][]*call{}, acknowledged: make([]uint64, setup.Segments)}
	return w
}

func (w *World) tuning() core.Tuning {
	tuning := core.Tuning{Push: rehash.Limits{Chunk: 24, Turn: 40, Window: 400}, Flow: flow.Default(), Remember: w.Remember, CallTimeout: 8 * time.Second, CheckpointEvery: 12}
	tuning.StepWork = core.DefaultTuning().StepWork
	tuning.Watch = watch.DefaultLimits()
	tuning.Placement = placement.DefaultLimits()
	if w.Tune != nil {
		w.Tune(&tuning)
	}
	return tuning
}

// Now returns the true time since the world began.
func (w *World) Now() time.Duration { return w.now }

// After has something happen later.
func (w *World) After(delay time.Duration, do func()) { w.agenda.add(happening{w.now + delay, do}) }

// every has something happen now, and at intervals for ever.
func (w *World) every(interval time.Duration, do func()) {
	var again func()
	again = func() {
		w.After(interval, again)
		do()
	}
	again()
}

// Run lets time pass, or less of it if a check fails.
func (w *World) Run(d time.Duration) { w.Until(d, func() bool { return false }) }

// Until lets time pass until reached is true, which it asks after every step. It
// returns false if the limit passes, or a check fails, first.
func (w *World) Until(limit time.Duration, reached func() bool) bool {
	end := w.now + limit
	for w.failure == nil {
		if reached() {
			return true
		}
		next, ok := w.agenda.take(end)
		if !ok {
			w.now = end
			break
		}
		w.now = next.at
		next.do()
	}
	return false
}

// Err returns the first check that has failed.
func (w *World) Err() error { return w.failure }

func (w *World) fail(format string, args ...any) {
	if w.failure == nil {
		w.failure = fmt.Errorf("at %v: %s", w.now, fmt.Sprintf(format, args...))
	}
}

func (w *World) tracef(format string, args ...any) {
	if w.Trace != nil {
		_, _ = fmt.Fprintf(w.Trace, "%10.4f %s\n", w.now.Seconds(), fmt.Sprintf(format, args...))
	}
}

func (w *World) chance(p float64) bool { return p > 0 && w.rand.Float64() < p }

// upTo returns a random duration below limit.
func (w *World) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(limit) + 1))
}

func pick[T any](w *World, from ...T) T { return from[w.rand.IntN(len(from))] }
