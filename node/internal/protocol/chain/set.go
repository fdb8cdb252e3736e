// Package chain replicates segments. A segment's owners form a chain: the head
// turns each call into a numbered record and passes it down, and the call is answered
// once LAST_OWNER has it. Each owner so holds a prefix of the one before it.
//
// A [Set] is a state machine that reaches the world through a [Host].
package chain

import (
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/node/internal/protocol/hotkeys"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/node/internal/protocol/pipeline"
	"github.com/pushgrid/pushgrid/node/internal/protocol/txn"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/ring"
)

// Host is the member that holds a Set.
type Host interface {
	ID() ring.ID
	// Now is monotonic. Wall is Unix time in milliseconds, and decides only expiry.
	Now() time.Duration
	Wall() int64
	State() *events.State

	// Send delivers a message to a live member, in order, once.
	Send(to ring.ID, m wire.Message)
	// SendLarge does so on another lane, where it delays nothing that Send was given.
	SendLarge(to ring.ID, m wire.Message)
	// Respond sends p, whose bytes it must not keep, to a caller.
	Respond(to Caller, p wire.Response)
	// SendPieces sends a caller the frame that fill appends to an empty one.
	SendPieces(to Caller, fill func(frame []byte) []byte)
	// Submit makes a call through the member's own router.
	Submit(call *kv.Call, w route.Waiter)
	// Applied is told of each record that LAST_OWNER applies.
	Applied(segment int, seq uint64, record []byte)
	// CannotRead is told of a record that has waited for its turn, and is then found
	// unreadable. It does what an error from Receive would.
	CannotRead(from ring.ID, cause error)
}

// Caller says where a response is to go.
type Caller string

// Itself is the caller of the requests that the member's own router makes.
const Itself Caller = ""

// PubSub is what a head asks of its node's Pub/Sub. Its methods must be quick.
type PubSub interface {
	// Receivers counts, for a script, the subscribers that a message would reach.
	Receivers(topic.Message) int
	// NamesEvents reports whether changes are to have their Events.
	NamesEvents() bool
}

// Config sets up a Set.
type Config struct {
	Store store.Store
	Peers *liveness.Detector
	// MaxMemory is the store's limit.
	MaxMemory int64
	// Remember is how long a segment keeps the outcomes of a silent session.
	Remember time.Duration
	Limits   flow.Limits
	// StepWork is how much long work may be done between two flushes.
	StepWork int
	// LeafSize is as in resolve.Resolver.
	LeafSize int
	// Seed is random, and begins the ids of the member's transactions.
	Seed uint64
	// No run lasts for LongestRun, since its calls time out.
	Runs       *pipeline.Runs
	LongestRun time.Duration
	// PubSub may be nil.
	PubSub PubSub
	// OnChange, if set, is told of the changes that this member commits as a head.
	OnChange func(c kv.Change, version uint64)
}

// Set holds a member's complete copies, at most one of each segment.
type Set struct {
	Config
	host Host
	// replicas is indexed by segment, and held counts those that are not nil.
	replicas []*Replica
	held     int
	durable  bool
	// aside holds the copies that are kept for an operator, which held does not count.
	aside []*Replica
	syncs syncCounts

	// waiting calls are tried again when something has woken them. retrying has those
	// that are yet to be, since the last time.
	waiting, retrying []call
	// spare is the array of the last retrying, for the next waiting.
	spare        []call
	waitingBytes int
	woken        bool
	large        largeCalls
	senders      map[Caller]sender
	loads        loads
	remembered   remembered
	// unsent counts the bytes of the answers given since the last Flush.
	unsent int

	// These replicas have an acknowledgement to send, changes that are not being
	// made durable yet, and changes that are.
	acking, dirty []*Replica
	syncing       []cut
	// quieted replicas are waiting out a lease.
	quieted []*Replica

	rooms        map[ring.ID]*peerRoom
	roomExpected time.Duration
	swept        int
	counters     admin.Counters
	// Sample, unless nil, is shown the keys of the calls that are answered.
	Sample *hotkeys.Sample

	fetches fetches
	// auditing replicas have an audit under way. auditsDue says that one can go on.
	auditing  []*Replica
	auditsDue bool
	// work counts what has been done in this step.
	work int
	// ranLong says that a long call has done some of it.
	ranLong bool

	transactions
	withheld withheld
	lines    lines
	freeing  freeing
	observed

	expected expected
	resolver resolve.Resolver
	guard    guard
	ops      []kv.Op
	results  []byte
}

// NewSet returns a set with no copies.
func NewSet(host Host, cfg Config) *Set {
	s := &Set{Config: cfg, host: host, durable: cfg.Store.Durable(), syncs: syncCounts{known: events.Syncs{}}, rooms: map[ring.ID]*peerRoom{}}
	s.senders = map[Caller]sender{}
	s.remembered = remembered{set: s, bySession: map[uint64]int{}}
	s.coordinator = txn.NewCoordinator(coordinatorHost{s}, cfg.Seed)
	scripts := new(script.Interpreter)
	if s.resolver.Scripts = scripts; cfg.PubSub != nil {
		scripts.Receivers = cfg.PubSub.Receivers
		s.resolver.NamesEvents = func() bool { return cfg.PubSub.NamesEvents() && host.State().Grid.Format >= 2 }
	}
	s.resolver.LeafSize = cfg.LeafSize
	s.fetches.ahead = map[runStart]bool{}
	return s
}

// Recover takes up the copies that the store has from an earlier process.
func (s *Set) Recover() error {
	for _, c := range s.Store.Recovered() {
		r := &Replica{Copy: c, set: s}
		if err := r.load(); err != nil {
			return fmt.Errorf("the stored copy of segment %d: %w", c.Segment(), err)
		}
		if r.aside == notAside {
			s.hold(r)
		} else {
			s.aside = append(s.aside, r)
		}
	}
	if err := s.syncs.load(s.Store.SavedSyncs()); err != nil {
		return fmt.Errorf("the store's count of its syncs: %w", err)
	}
	return nil
}

// Replica returns the complete copy of a segment, or nil.
func (s *Set) Replica(segment int) *Replica {
	if segment >= len(s.replicas) {
		return nil
	}
	return s.replicas[segment]
}

// Len returns the number of complete copies, owned or not.
func (s *Set) Len() int { return s.held }

// Stage returns a new, empty copy of a segment's present generation.
func (s *Set) Stage(segment int) *Replica {
	g := &s.host.State().Segments[segment]
	return &Replica{Copy: s.Store.Create(segment), set: s, generation: g.Generation, epoch: g.Epoch}
}

// keep makes r the complete copy of its segment.
func (s *Set) keep(r *Replica) {
	s.hold(r)
	r.changed()
}

func (s *Set) hold(r *Replica) {
	s.Invalidate(r.Segment())
	for len(s.replicas) <= r.Segment() {
		s.replicas = append(s.replicas, nil)
	}
	s.replicas[r.Segment()] = r
	s.held++
	r.ledger.countIn(&s.remembered)
}

// Invalidate drops the copy of a segment, if there is one.
func (s *Set) Invalidate(segment int) {
	if r := s.Replica(segment); r != nil {
		r.retire()
		r.ledger.countIn(nil)
		r.dropped = true
		r.Drop()
		s.replicas[segment] = nil
		s.held--
	}
}

// Reconcile gives the copy of a segment its place in the chain, or takes it out.
func (s *Set) Reconcile(segment int) {
	s.woken = true
	g, r := &s.host.State().Segments[segment], s.Replica(segment)
	if !g.Chain.Has(s.host.ID()) {
		if r != nil {
			r.retire()
		}
		return
	}
	// A member enters a chain with a copy that it has confirmed or resumed, unless
	// the generation is new: then nothing can have been committed without it.
	if r == nil || r.generation != g.Generation {
		if r = s.restore(segment); r == nil {
			r = s.Stage(segment)
		}
		r.startAt(FirstVersion(g.Generation))
		if g.Generation > 0 {
			r.keepQuiet(s.host.Now() + liveness.Grant)
		}
		s.keep(r)
	}
	r.link(g)
}

// FirstVersion returns the sequence number at which a generation starts. It is above
// all of an earlier one's, so that a key's version does not go back even after LOST.
func FirstVersion(generation uint64) uint64 { return generation << 44 }

// Receive takes a message from a neighbour in a chain, at the segment's present epoch.
func (s *Set) Receive(from ring.ID, m wire.Message) error {
	switch r := s.Replica(m.Segment); {
	case r == nil:
	case m.Verb == wire.Ack && from == r.next && m.Number <= r.seq:
		r.acked = max(r.acked, m.Number)
		r.commit()
	case m.Verb == wire.Replicate && from == r.prev && m.Number <= r.seq:
		r.acknowledge() // It is sent again after a change of epoch.
	case m.Verb == wire.Replicate && from == r.prev:
		return r.receive(m)
	}
	return nil
}

// Wake has the waiting calls tried again at the next Flush.
func (s *Set) Wake() { s.woken = true }

// Pending reports whether Flush or Cut has something to do.
func (s *Set) Pending() bool {
	return s.woken && len(s.waiting)+len(s.large.queue) > 0 || len(s.acking) > 0 || len(s.dirty) > 0 && s.syncing == nil ||
		len(s.retrying)+len(s.lines.due) > 0 || s.auditsDue || s.freeing.due || s.fetches.pending() || s.coordinator.Pending() || s.mayShowMore()
}

// Flush runs the calls that need wait no longer, and sends acknowledgements.
func (s *Set) Flush() {
	s.unsent, s.work, s.ranLong = 0, 0, false
	if s.mayShowMore() {
		s.showMore()
	}
	s.auditsDue = s.advanceAudits()
	if s.freeing.due {
		s.free()
	}
	if s.work = 0; s.woken || len(s.retrying) > 0 {
		s.retry()
	}
	s.advanceLines()
	s.coordinator.Flush()
	for _, r := range s.acking {
		if r.ackDue = false; r.prev != nobody {
			r.send(r.prev, wire.Message{Verb: wire.Ack, Number: r.committed})
		}
	}
	clear(s.acking)
	s.acking = s.acking[:0]
}

// Counters returns the counts that concern calls.
func (s *Set) Counters() admin.Counters { return s.counters }

// Owned yields the copies of the segments whose chains this member is in.
func (s *Set) Owned(yield func(admin.Copy) bool) {
	for segment, r := range s.replicas {
		if r != nil && r.Owned() && !yield(admin.Copy{Segment: segment, Entries: r.keys(), Bytes: r.Bytes(), Audit: r.audited, Digest: r.digest, Auditing: r.audit.seq}) {
			return
		}
	}
}

// keys counts the entries that are not part of a tree.
func (r *Replica) keys() int { return r.Len() - r.Count(kv.TreeSpace) - r.Count(kv.NoteSpace) }
