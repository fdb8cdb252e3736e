// Package core joins the protocol's state machines into one member. Log entries,
// frames, calls and time go in; [Effects] come out. It does no I/O but through its
// store, so that the engine and the simulator run the very same code.
//
// A Machine is not safe for concurrent use. Advance comes before each run of other calls.
package core

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/node/internal/protocol/notice"
	"github.com/pushgrid/pushgrid/node/internal/protocol/pipeline"
	"github.com/pushgrid/pushgrid/node/internal/protocol/placement"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/rehash"
	"github.com/pushgrid/pushgrid/ring"
)

// TickInterval is the time between the ticks of a member that has work.
const TickInterval = 50 * time.Millisecond

// Config describes a member.
type Config struct {
	// Node needs no ID, Store or OldCopies.
	Node events.Node
	// Buries names the processes that this one has proved dead.
	Buries []uuid.UUID
	// Grid holds the settings that were asked for. Zero fields adopt the grid's.
	Grid events.Created

	MaxMemory int64
	// LeaveTimeout is how long leaving may go without progress.
	LeaveTimeout time.Duration
	// LostAfter, unless 0, is how long owners without a store are waited for.
	LostAfter time.Duration
	// ResumeAfter is how long a store that has returned waits for the other owners.
	ResumeAfter time.Duration
	// KeyEvents asks for Effects.Changes.
	KeyEvents bool
	// PubSub may be nil.
	PubSub chain.PubSub
	Tuning

	// Inbox returns where the responses to an incarnation's requests go.
	Inbox  func(ring.ID) string
	Store  store.Store
	Random io.Reader
	Logger *slog.Logger
}

// Tuning holds the sizes that the simulator shrinks, to reach rare cases often.
type Tuning struct {
	Push      rehash.Limits
	Placement placement.Limits
	Flow      flow.Limits
	Watch     watch.Limits
	// Remember is how long the outcomes of a silent session are kept. It has to be
	// well above CallTimeout, or retries end as "outcome unknown".
	Remember    time.Duration
	CallTimeout time.Duration
	// StepWork bounds the scans, audits and retries between two flushes, as the bytes
	// that could be copied meanwhile.
	StepWork int
	// LeafSize, unless 0, is the size at which a collection's leaves split.
	LeafSize int
	// CheckpointEvery is the number of log entries between checkpoints.
	CheckpointEvery uint64
}

// DefaultTuning returns the sizes that nodes run with.
func DefaultTuning() Tuning {
	return Tuning{
		Push:            rehash.Limits{Chunk: 20 << 10, Turn: 128 << 10, Window: link.LargestWindow},
		Flow:            flow.Default(),
		Watch:           watch.DefaultLimits(),
		Placement:       placement.DefaultLimits(),
		Remember:        3 * route.DefaultTimeout,
		CallTimeout:     route.DefaultTimeout,
		StepWork:        1 << 20,
		CheckpointEvery: 256,
	}
}

// Machine is one node's part in the protocol.
type Machine struct {
	cfg Config
	now time.Duration
	// wall is Unix time in milliseconds.
	wall int64

	state events.State
	// stateUnsaved says that the store is to be given the state with its next commit.
	stateUnsaved bool
	log          logView
	membership
	duties duties

	links     *link.Links
	peers     *liveness.Detector
	router    *route.Router
	runs      *pipeline.Runs
	chains    *chain.Set
	pusher    *rehash.Pusher
	receiver  *rehash.Receiver
	handovers *rehash.Handovers
	reporter  *placement.Reporter
	planner   *placement.Planner
	feeds     *notice.Feeds
	watcher   *watch.Watcher

	// rehashDue says that the pusher, the receiver and handovers may have work for the next Flush.
	rehashDue bool

	// epochs holds the epoch at which each segment was last reconciled.
	epochs []uint64
	// gathered has the messages of the frame that is being received.
	gathered []parcel
	parked   map[int][]parcel
	// loopback holds the messages that this member has sent to itself.
	loopback []wire.Message

	out       outbox
	beat      time.Duration
	announced int64
	// active says that something other than a heartbeat has come since the last tick.
	active bool

	summary   summary
	refusals  refusals
	malformed uint64
	fault     error
}

// New returns a member that has yet to read the log. Its monotonic clock starts at
// 0, at Unix millisecond started. If cfg or the store will not do, Fault says why.
func New(cfg Config, started int64) *Machine {
	m := &Machine{cfg: cfg, wall: started, peers: liveness.New(), parked: map[int][]parcel{}}
	m.node = cfg.Node
	if cfg.Store.Durable() {
		m.node.Store = cfg.Store.ID()
	}
	m.incarnate()

	h := host{m}
	session := m.newID()
	m.runs = pipeline.New(h)
	m.router = route.New(route.Config{Session: binary.BigEndian.Uint64(session[8:]), Started: started, Timeout: cfg.CallTimeout, Limits: cfg.Flow, Local: h, Runs: m.runs})
	chains := chain.Config{Store: cfg.Store, Peers: m.peers, MaxMemory: cfg.MaxMemory, Remember: cfg.Remember, Limits: cfg.Flow}
	chains.StepWork, chains.LeafSize, chains.Seed = cfg.StepWork, cfg.LeafSize, xxh3.Hash(session[:])
	chains.PubSub = cfg.PubSub
	chains.Runs, chains.LongestRun = m.runs, 2*cfg.CallTimeout
	if cfg.KeyEvents {
		chains.OnChange = func(c kv.Change, version uint64) { m.out.Changes = append(m.out.Changes, Change{c, version}) }
	}
	m.chains = chain.NewSet(h, chains)
	m.pusher, m.receiver, m.handovers = rehash.NewPusher(h, cfg.Push), rehash.NewReceiver(h, cfg.Push), rehash.NewHandovers(h)
	m.reporter, m.planner = placement.NewReporter(h, m.chains, cfg.Placement), placement.NewPlanner(h, cfg.Placement)
	m.feeds, m.watcher = notice.New(h, m.chains, cfg.Watch), watch.New(m.router, cfg.Watch)
	m.fault = errors.Join(m.node.Validate(), m.wanted(uuid.Max).Validate(), m.recover())
	return m
}

// recover takes up what an earlier process left in the store.
func (m *Machine) recover() error {
	saved := m.cfg.Store.SavedState()
	if saved == nil {
		return nil
	}
	if err := json.Unmarshal(saved, &m.state); err != nil {
		return fmt.Errorf("the store's record of the log: %w", err)
	}
	if err := m.adopt(); err != nil {
		return err
	}
	return m.chains.Recover()
}

func (m *Machine) newID() uuid.UUID { return uuid.Must(uuid.NewRandomFromReader(m.cfg.Random)) }

// Advance sets the monotonic time, and Unix time in milliseconds.
func (m *Machine) Advance(now time.Duration, wall int64) {
	m.now, m.wall = now, wall
	m.links.Advance(now)
	m.peers.Advance(now)
	m.router.Advance(now)
	m.watcher.Advance(now)
}

// Tick does all that is due by the clock, and returns how soon it is to be called
// again. A member with nothing under way wakes only for its heartbeats.
func (m *Machine) Tick() (next time.Duration) {
	m.router.Tick()
	m.watcher.Tick()
	m.feeds.Tick()
	m.duties.due = true
	if !m.joined {
		m.chains.Wake()
		return TickInterval
	}
	verdict := m.peers.Tick()
	m.accuse(verdict)
	sweeping := m.chains.Tick()
	m.runs.Tick()
	m.pusher.Tick()
	m.handovers.Tick()
	m.links.Tick()
	m.checkReadiness()
	if m.now-m.beat >= liveness.Interval-TickInterval/2 {
		m.heartbeat()
	}
	busy := m.active || sweeping || len(verdict.Missing) > 0 || m.going || !m.readiness.reached || !m.router.Idle() || m.hasPartInChange()
	if m.active = false; busy {
		return TickInterval
	}
	return m.beat + liveness.Interval - m.now
}

// Router returns the router through which this node's own calls are made.
func (m *Machine) Router() *route.Router { return m.router }

// State returns the folded log, which the next entry changes.
func (m *Machine) State() *events.State { return &m.state }

// Incarnation returns the id under which the node is, or is about to be, a member.
func (m *Machine) Incarnation() ring.ID { return m.node.ID }

// Self describes the present incarnation.
func (m *Machine) Self() events.Node { return m.node }

// Fault returns the reason why the node cannot go on, if there is one.
func (m *Machine) Fault() error {
	if m.fault == nil {
		m.fault = m.cfg.Store.Err()
	}
	return m.fault
}

// Synced takes the outcome of Effects.Sync.
func (m *Machine) Synced(err error) {
	if err != nil {
		m.fault = err
		return
	}
	m.chains.Synced()
	m.rehashDue = true
}

// Fetched takes one of Effects.Reads that has been run.
func (m *Machine) Fetched(read *chain.Read) { m.chains.Fetched(read) }

// Malformed counts a message that was dropped because it could not be read.
func (m *Machine) Malformed() { m.malformed++ }

// Fail ends the node's part, for a reason that it cannot see for itself.
func (m *Machine) Fail(cause error) { m.fault = cause }
