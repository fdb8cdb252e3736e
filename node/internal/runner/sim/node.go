package sim

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/ring"
)

// These are as in the engine.
const (
	appendTimeout   = 2 * time.Second
	farewellTimeout = 3 * time.Second
	leaveTimeout    = 10 * time.Second
)

// Node is a place where processes run, one after another.
type Node struct {
	Endpoint
	// Drift is the error in the rate of its clocks, and Skew that of its wall clock.
	Drift float64
	Skew  time.Duration
	// Lagging keeps the log from it.
	Lagging bool
	// Stalled keeps its disk from finishing a sync.
	Stalled bool
	// SyncTime is added to each sync.
	SyncTime time.Duration
	// WrittenOff lets its copies be declared lost although it has them.
	WrittenOff bool
	// These apply from its next start. Alias, if set, is the name that it joins under.
	Alias     string
	MaxMemory int64
	Weight    float64
	LostAfter time.Duration
	// OnChange, if set, gets its key events.
	OnChange func(core.Change)

	world      *World
	heartbeats *inbox
	// disk is nil for a node without a store.
	disk *disk
	damage
	// lockFile lists the processes that have run here.
	lockFile []uuid.UUID
	process  *process
	// Exit says why its last process ended, if not by a crash or a complete leave.
	Exit error
}

// process is one run of a node.
type process struct {
	*Node
	id      uuid.UUID
	machine *core.Machine
	store   *memory
	started time.Duration
	inbox   string
	// tableFrame is the table as of the log with the digest tableAt.
	tableFrame []byte
	tableAt    events.Digest
	// tickDue and flushDue are made once, since they are planned all the time.
	tickDue, flushDue func()

	gauge gauge
	// stopDue says that Slowness.Stopped is about to strike.
	stopDue  bool
	frozen   bool
	deferred []func(*core.Machine)
	flushing bool
	effects  core.Effects

	// next is the position to read next from the log's present life.
	next               uint64
	life               int
	feeding, reachable bool

	leaving bool
	stopBy  time.Duration
}

// AddNode returns a node that has yet to Start.
func (w *World) AddNode(durable bool) *Node {
	n := &Node{Endpoint: Endpoint{Name: fmt.Sprintf("n%d", len(w.Nodes))}, world: w, MaxMemory: w.MaxMemory, Weight: 1}
	n.heartbeats = w.net.subscribe(n.Name, &n.Endpoint)
	if durable {
		n.disk = &disk{id: w.newID()}
	}
	w.Nodes = append(w.Nodes, n)
	return n
}

func (w *World) newID() uuid.UUID { return uuid.Must(uuid.NewRandomFromReader(w.entropy)) }

// Machine returns the state machine of the running process, or nil.
func (n *Node) Machine() *core.Machine {
	if n.process == nil {
		return nil
	}
	return n.process.machine
}

// LoseLockFile makes the next process unable to prove the earlier ones dead, as on a new host.
func (n *Node) LoseLockFile() { n.lockFile = nil }

// Start runs a new process, unless one is running.
func (n *Node) Start() {
	if n.process != nil {
		return
	}
	w := n.world
	w.tracef("%s starts", n.Name)
	p := &process{Node: n, id: w.newID(), store: open(n.disk, n.MaxMemory), started: w.now, life: w.Log.life, reachable: true}
	n.process, n.Exit = p, nil
	if n.disk != nil {
		p.store.coldness = coldness{share: w.Cold, round: 1, draw: w.chance, misused: p.usedColdPage}
	}
	p.machine = core.New(core.Config{
		Node:   events.Node{Name: cmp.Or(n.Alias, n.Name), Weight: n.Weight, Process: p.id, Format: w.format()},
		Buries: n.lockFile,
		Grid:   events.Created{Owners: w.Owners, Segments: w.Segments, Eviction: w.Eviction},

		MaxMemory: n.MaxMemory, LeaveTimeout: leaveTimeout, LostAfter: n.LostAfter, ResumeAfter: ResumeAfter, Tuning: w.tuning(),
		KeyEvents: n.OnChange != nil, Inbox: inboxOf, Store: p.store, Random: w.entropy, Logger: slog.New(slog.DiscardHandler),
	}, p.wall())
	n.lockFile = append(n.lockFile, p.id)
	tick, flush := p.tick, p.flush
	n.receive, p.tickDue, p.flushDue = p.take, func() { p.step(tick) }, func() { p.step(flush) }
	p.tickDue()
}

func (w *World) format() int {
	if w.Outdated {
		return 1
	}
	return events.Format
}

// Crash ends the process at once. Its disk keeps only what was synced.
func (n *Node) Crash() {
	if p := n.process; p != nil {
		n.world.tracef("%s is gone (%v)", n.Name, n.Exit)
		n.world.net.unsubscribe(p.inbox)
		n.process, n.receive = nil, nil
		p.machine.Router().Close()
	}
}

// Leave does what SIGTERM does.
func (n *Node) Leave() {
	if p := n.process; p != nil {
		n.world.tracef("%s is asked to leave", n.Name)
		p.step(func(m *core.Machine) {
			p.leaving = true
			m.Leave()
		})
	}
}

// Propose has the node append the event that build returns, as an operator's command does.
func (n *Node) Propose(build func(self ring.ID, revision uint64) events.Event) {
	if p := n.process; p != nil {
		p.step(func(m *core.Machine) { m.Propose(build(m.Incarnation(), m.State().Revision)) })
	}
}

// Freeze stops the process, and Thaw lets it go on with all that has queued up.
func (n *Node) Freeze() {
	if n.process != nil {
		n.world.tracef("%s freezes", n.Name)
		n.process.frozen = true
	}
}

// Thaw undoes Freeze. What has queued up comes in any order, as it would from goroutines.
func (n *Node) Thaw() {
	p := n.process
	if p == nil || !p.frozen {
		return
	}
	n.world.tracef("%s thaws", n.Name)
	deferred := p.deferred
	p.frozen, p.deferred = false, nil
	n.world.rand.Shuffle(len(deferred), func(i, j int) { deferred[i], deferred[j] = deferred[j], deferred[i] })
	for _, input := range deferred {
		p.step(input)
	}
}

func (p *process) wall() int64 { return epoch + (p.world.now + p.Skew).Milliseconds() }

// step gives the machine an input, if the process is still running.
func (p *process) step(input func(*core.Machine)) {
	switch {
	case p.process != p:
	case p.frozen:
		p.deferred = append(p.deferred, input)
	default:
		p.run(input)
	}
}

// take is a step for a frame, which allocates nothing unless it has to wait.
func (p *process) take(frame []byte, replyTo chain.Caller) {
	if p.frozen {
		p.step(func(*core.Machine) { p.machine.Receive(frame, replyTo) })
	} else {
		p.run(func(m *core.Machine) { m.Receive(frame, replyTo) })
	}
}

func (p *process) run(input func(*core.Machine)) {
	w, m := p.world, p.machine
	m.Advance(time.Duration(float64(w.now-p.started)*(1+p.Drift)), p.wall())
	p.store.forbidCold(func() { input(m) })
	if p.process == p && !p.flushing && m.Pending() {
		p.flushing = true
		w.After(w.upTo(latency), p.flushDue)
	}
}

func (p *process) tick(m *core.Machine) {
	next := m.Tick()
	p.world.After(next, p.tickDue)
	p.noteTick(m, next)
	if p.behind() {
		p.feedSoon()
	}
	p.depart(m)
}

// depart does what the engine's Leave and Stop do.
func (p *process) depart(m *core.Machine) {
	p.leaving = p.leaving || m.Displaced()
	switch {
	case !p.leaving:
	case p.stopBy == 0:
		if done, kept := m.Left(); done {
			p.Exit, p.stopBy = kept, p.world.now+farewellTimeout
			m.Stop()
		}
	case m.Stopped() || p.world.now > p.stopBy:
		p.Crash()
	}
}

func (p *process) flush(m *core.Machine) {
	w, e := p.world, &p.effects
	p.flushing = false
	m.Flush(e)
	if p.Exit = errors.Join(p.Exit, m.Fault()); m.Fault() != nil {
		if !errors.Is(p.Exit, core.ErrNameTaken) && !errors.Is(p.Exit, events.ErrFormat) {
			w.fail("%s cannot go on: %v", p.Name, p.Exit)
		}
		p.Crash()
		return
	}
	if id := m.Incarnation(); string(id[:]) != p.inbox {
		w.net.unsubscribe(p.inbox)
		p.inbox = inboxOf(id)
		w.net.subscribe(p.inbox, &p.Endpoint)
	}
	w.checkNode(p)
	mishap := len(e.Links)+len(e.Appends)+len(e.Responses) > 0 && w.chance(w.Weather.Mishap)
	if mishap {
		e.Links, e.Appends, e.Responses = some(w, e.Links), some(w, e.Appends), some(w, e.Responses)
	}
	p.publish(e)
	p.delegate(e)
	if mishap {
		p.Crash()
	}
}

func some[T any](w *World, all []T) []T { return all[:w.rand.IntN(len(all)+1)] }

func (p *process) publish(e *core.Effects) {
	w, from := p.world, &p.Endpoint
	if heartbeat := p.machine.TakeHeartbeat(); heartbeat != nil {
		for _, n := range w.Nodes {
			if n.process != nil {
				w.send(from, n.heartbeats, "", heartbeat)
			}
		}
	}
	for _, f := range e.Links {
		w.send(from, w.net.of(f.To), "", f.Data)
	}
	for _, f := range e.Requests {
		w.send(from, w.net.of(f.To), chain.Caller(p.inbox), f.Data)
	}
	for _, r := range e.Responses {
		w.send(from, w.net.inboxes[string(r.To)], "", r.Data)
	}
	for _, c := range e.Changes {
		p.OnChange(c)
	}
	for _, id := range e.Missing {
		// NATS also reports no responders for a node behind a broken route.
		to := w.net.of(id)
		if (to == nil || from.cutFrom[to.Endpoint]) && !p.Mute && !p.Deaf {
			w.After(w.delay(w.Weather.Jitter), func() { p.step(func(m *core.Machine) { m.Absent(id) }) })
		}
	}
}

func (p *process) delegate(e *core.Effects) {
	w := p.world
	for _, a := range e.Appends {
		w.Log.submit(p.Node, a)
	}
	w.Log.trim(e.Trim)
	if len(e.Reads) > 0 && w.Trace != nil {
		w.tracef("%s reads cold pages", p.Name)
	}
	for _, read := range e.Reads {
		w.After(w.delay(w.Weather.Lag), func() { p.step(func(m *core.Machine) { m.Fetched(read) }) })
	}
	if sync := e.Sync; sync != nil {
		w.After(p.SyncTime+w.delay(w.Weather.Lag), func() { p.write(sync) })
	}
}

// write finishes a sync as soon as the disk lets it, unless the process ends first.
func (p *process) write(sync func() error) {
	switch w := p.world; {
	case p.process != p:
	case p.Stalled:
		w.After(core.TickInterval, func() { p.write(sync) })
	default:
		err := sync()
		w.After(w.upTo(w.Weather.Lag), func() { p.step(func(m *core.Machine) { m.Synced(err) }) })
	}
}
