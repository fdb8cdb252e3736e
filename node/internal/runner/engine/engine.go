// Package engine runs a [core.Machine] on NATS. It owns the connections, the clock
// and the goroutines, and makes no decisions of its own.
//
// Whoever has input for the machine steps it under one lock. A single goroutine then
// flushes it and publishes, so that all that has queued up meanwhile goes together.
package engine

import (
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/clock"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// Config describes a node.
type Config struct {
	Bus bus.Config
	// Node needs no ID, Store or OldCopies.
	Node events.Node
	// Buries names the earlier holders of this node's lock file.
	Buries []uuid.UUID
	// Owners, Segments and Eviction adopt the grid's when they are zero.
	Owners, Segments int
	Eviction         events.Eviction

	MaxMemory int64
	// RehashRate bounds the bytes that the node pushes a second, unless it is 0.
	RehashRate int64
	// LeaveTimeout is how long leaving may go without progress.
	LeaveTimeout time.Duration
	// LostAfter, unless 0, is how long owners without a store are waited for.
	LostAfter time.Duration
	// ResumeAfter is how long a store that has returned waits for the other owners.
	ResumeAfter time.Duration
	Version     string
	// Expander expands the values that Do reads. Without one, kv.Expand does.
	Expander kv.Expander
	// OnChange, if set, is told of the changes that the node commits as a head. It
	// must not block.
	OnChange func(c kv.Change, version uint64)
	// PubSub may be nil.
	PubSub chain.PubSub
	// OnPush, if set, is told of each frame that a push brings. It must be quick.
	OnPush func()
	// Latency, if set, gives that of the front ends for the status.
	Latency func() admin.Latency
}

// Engine is a running member of a grid.
type Engine struct {
	cfg      Config
	logger   *slog.Logger
	subjects bus.Subjects
	secrets  *bus.Secrets

	// mu guards the machine, and all down to timeline. Take it with lock.
	mu      sync.Mutex
	machine *core.Machine
	clock   *clock.Clock
	// lockedAt is when lock last returned, and locked how long it has been held in all.
	lockedAt, locked time.Duration
	// moved is closed, and replaced, when the log has moved or a tick has passed.
	moved    chan struct{}
	snapshot atomic.Pointer[events.State]
	timeline timeline

	// wake tells the flusher that the machine has work.
	wake chan struct{}
	// heartbeats holds the one that is to be sent next.
	heartbeats chan []byte
	net        network

	reports peerReports
	// cutOff is nil while the node reaches the grid.
	cutOff atomic.Pointer[cutOff]
	// logMissing says that there is no log to be found, though nodes are running.
	logMissing atomic.Bool
	// logRisks is what keepLog last found.
	logRisks atomic.Pointer[[]health.Finding]

	ctx                         context.Context
	cancel                      context.CancelFunc
	workers, follower, watchers sync.WaitGroup
	halted                      sync.Once

	done     chan struct{}
	finished sync.Once
	err      error
}

// New returns an engine that has yet to Start. Start reports what is wrong with cfg.
func New(cfg Config, s store.Store, logger *slog.Logger) *Engine {
	if cfg.Expander == nil {
		cfg.Expander = kv.Expand
	}
	e := &Engine{
		cfg: cfg, logger: logger, secrets: cfg.Bus.Secrets(), clock: clock.New(),
		moved: make(chan struct{}), wake: make(chan struct{}, 1), done: make(chan struct{}),
		heartbeats: make(chan []byte, 1),
	}
	e.ctx, e.cancel = context.WithCancel(context.Background())
	e.subjects, _ = cfg.Bus.Subjects() // Start reports the error.
	tuning := core.DefaultTuning()
	tuning.Push.Rate = cfg.RehashRate
	e.machine = core.New(core.Config{
		Node: cfg.Node, Buries: cfg.Buries,
		Grid:      events.Created{Owners: cfg.Owners, Segments: cfg.Segments, Eviction: cfg.Eviction},
		MaxMemory: cfg.MaxMemory, LeaveTimeout: cfg.LeaveTimeout, LostAfter: cfg.LostAfter, ResumeAfter: cfg.ResumeAfter,
		KeyEvents: cfg.OnChange != nil, PubSub: cfg.PubSub, Tuning: tuning,
		Inbox: e.subjects.Inbox, Store: s, Random: rand.Reader, Logger: logger,
	}, time.Now().UnixMilli())
	return e
}

// lock takes the machine, and tells it the time.
func (e *Engine) lock() *core.Machine {
	e.mu.Lock()
	now, wall := e.clock.Now()
	e.machine.Advance(now, wall)
	e.lockedAt = now
	return e.machine
}

// unlock lets go of the machine, and has it flushed if it has work.
func (e *Engine) unlock() {
	e.takeHeartbeat(e.machine)
	pending := e.machine.Pending()
	now, _ := e.clock.Now()
	e.locked += now - e.lockedAt
	e.mu.Unlock()
	if pending {
		signal(e.wake)
	}
}

func (e *Engine) step(input func(*core.Machine)) {
	input(e.lock())
	e.unlock()
}

// locker lends the engine's lock to the router.
type locker Engine

func (l *locker) Lock()   { (*Engine)(l).lock() }
func (l *locker) Unlock() { (*Engine)(l).unlock() }

// Do implements kv.Executor.
func (e *Engine) Do(ctx context.Context, calls []kv.Call) {
	if e.cutOff.Load().isLong() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, cutOffTimeout, kv.ErrTimeout)
		defer cancel()
	}
	e.machine.Router().Do(ctx, (*locker)(e), e.cfg.Expander, calls)
	if cutOff := e.cutOff.Load(); cutOff != nil {
		kv.ExplainTimeouts(calls, "this node is cut off from NATS. "+cutOff.detail)
	}
}

// Segments implements kv.Executor.
func (e *Engine) Segments() int { return len(e.State().Segments) }

// State returns the folded log. It is the same pointer until the log moves, and is
// not to be changed.
func (e *Engine) State() *events.State {
	if s := e.snapshot.Load(); s != nil {
		return s
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.snapshot.CompareAndSwap(nil, e.machine.State().Clone())
	return e.snapshot.Load()
}

// Status describes the node and its view of the grid.
func (e *Engine) Status() (status admin.Status) {
	var own health.Report
	e.step(func(m *core.Machine) {
		status, own = m.Status(), e.ownReport(m)
		status.Counters.LockedSeconds = e.locked.Seconds()
	})
	status.Health = e.judge(own)
	status.Ready = status.Ready && !own.Has(health.CutOff)
	status.Log.Reachable = status.Log.Reachable && !own.Has(health.LogUnreachable) && !status.Health.Has(health.LogRefusing)
	status.Grid, status.Version = e.Subjects().Grid(), e.cfg.Version
	if e.cfg.Latency != nil {
		status.Latency = e.cfg.Latency()
	}
	return status
}

// Malformed counts a message that was dropped because it could not be read.
func (e *Engine) Malformed() { e.step((*core.Machine).Malformed) }

// Subjects returns the grid's subjects. They are zero if its name is not valid.
func (e *Engine) Subjects() bus.Subjects { return e.subjects }

// Conn returns the connection that carries calls, once Start has succeeded. It is not
// to be kept, since one that closes is replaced.
func (e *Engine) Conn() *nats.Conn { return e.net.data.conn() }

// KeyEventsConn is like Conn, for the connection that carries key events.
func (e *Engine) KeyEventsConn() *nats.Conn { return e.net.events.conn() }

// Subscribe runs subscribe on the NATS API's connection, and on each of its replacements
// until cancel is called, except while the node is impaired.
func (e *Engine) Subscribe(subscribe Subscriber) (cancel func(), err error) {
	return e.keepUnlessImpaired(&e.net.api, subscribe)
}
