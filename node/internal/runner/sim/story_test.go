package sim_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
	"github.com/pushgrid/pushgrid/ring"
	"github.com/pushgrid/pushgrid/tests/norace"
)

const (
	// moment is time enough for all that needs no timer, and well short of a lease.
	moment = 100 * time.Millisecond
	// patience is time enough for any timer.
	patience = 30 * time.Second

	absent = "(absent)"
)

// story is a world in fair weather, in which a test arranges each fault itself.
type story struct {
	*sim.World
	t *testing.T
	// drops and refusals say which frames and appends are lost.
	drops    []func(from, to *sim.Endpoint, frame []byte) bool
	refusals []func(by *sim.Node, a core.Append) bool
}

// tell begins a story. When the test ends, the simulator's checks must have held and
// the history must be linearizable.
func tell(t *testing.T, setup sim.Setup) *story {
	norace.Sequential(t)
	t.Parallel()
	s := newStory(t, setup)
	t.Cleanup(func() {
		s.CheckHistory()
		require.NoError(t, s.Err())
	})
	return s
}

// newStory has one segment with two owners, unless setup says otherwise.
func newStory(t *testing.T, setup sim.Setup) *story {
	setup.Owners, setup.Segments = cmp.Or(setup.Owners, 2), cmp.Or(setup.Segments, 1)
	setup.Eviction = cmp.Or(setup.Eviction, events.EvictNone)
	setup.MaxMemory, setup.Remember = cmp.Or(setup.MaxMemory, 1<<30), cmp.Or(setup.Remember, time.Minute)
	s := &story{World: sim.NewWorld(setup), t: t}
	s.Filter = func(from, to *sim.Endpoint, frame []byte) bool {
		return !slices.ContainsFunc(s.drops, func(drops func(_, _ *sim.Endpoint, _ []byte) bool) bool { return drops(from, to, frame) })
	}
	s.Log.Filter = func(by *sim.Node, a core.Append) bool {
		return !slices.ContainsFunc(s.refusals, func(refuses func(*sim.Node, core.Append) bool) bool { return refuses(by, a) })
	}
	return s
}

// pairAndSpare begins the commonest story: the chain is [a b], it has k=old, and c owns nothing.
func pairAndSpare(t *testing.T) (s *story, a, b, c *sim.Node) {
	s = tell(t, sim.Setup{})
	a, b, c = s.node(), s.node(), s.node()
	s.place(a, b)
	s.do(a, put("k", "old"))
	return s, a, b, c
}

// trait sets a node up before it starts.
type trait func(*sim.Node)

func memoryOf(bytes int64) trait { return func(n *sim.Node) { n.MaxMemory = bytes } }

// node starts a node without a store, and waits for the grid to settle.
func (s *story) node(traits ...trait) *sim.Node { return s.join(s.AddNode(false), traits...) }

// storeNode is like node, for one with a store.
func (s *story) storeNode() *sim.Node { return s.join(s.AddNode(true)) }

func (s *story) join(n *sim.Node, traits ...trait) *sim.Node {
	for _, set := range traits {
		set(n)
	}
	n.Start()
	s.settle()
	return n
}

func (s *story) settle() {
	s.t.Helper()
	s.Settle()
	require.NoError(s.t, s.Err())
}

func (s *story) await(what string, reached func() bool) {
	s.t.Helper()
	ok := s.Until(patience, reached)
	require.NoError(s.t, s.Err())
	require.True(s.t, ok, "waited in vain until %s", what)
}

// The log.

func id(n *sim.Node) ring.ID { return n.Machine().Incarnation() }

func status(n *sim.Node) admin.Status { return n.Machine().Status() }

func owners(nodes ...*sim.Node) (ids ring.Owners) {
	for _, n := range nodes {
		ids = append(ids, id(n))
	}
	return ids
}

// segment returns the first segment as the log truly has it.
func (s *story) segment() *events.Segment { return &s.Log.State.Segments[0] }

func (s *story) awaitChain(nodes ...*sim.Node) {
	s.t.Helper()
	s.await("the chain is as expected", func() bool { return slices.Equal(s.segment().Chain, owners(nodes...)) })
}

func (s *story) land(e events.Event) { s.Log.Append(core.Append{Event: e}) }

// view lands a view in place of the planner's. It stands until the members change.
func (s *story) view(target ...ring.Owners) {
	s.refusals = append(s.refusals, func(_ *sim.Node, a core.Append) bool {
		view, ok := a.Event.(*events.View)
		return ok && view.Reason.Rebalances()
	})
	s.land(events.NewView(&s.Log.State, ring.ID{}, target))
}

// aim sets the target of the only segment, and place also waits for it to get there.
func (s *story) aim(nodes ...*sim.Node) { s.view(owners(nodes...)) }

func (s *story) place(nodes ...*sim.Node) {
	s.t.Helper()
	s.aim(nodes...)
	s.settle()
}

// accuse lands a DOWN at once, as a failure detector that is wrong might. A member
// that accuses itself says that it has stopped.
func (s *story) accuse(by *sim.Node, down ...ring.ID) {
	s.land(&events.Down{By: id(by), Members: down})
}

// declareLost does what an operator's command does to the only segment.
func (s *story) declareLost() {
	s.land(&events.Lost{Segments: []events.At{{Epoch: s.segment().Epoch}}})
}

func (s *story) hold(n *sim.Node, seconds float64) {
	s.land(&events.Hold{Member: id(n), Seconds: seconds, Revision: s.Log.State.Revision})
}

// Faults.

// fault is a loss of frames or appends that goes on until it is mended.
type fault struct {
	mended bool
	hits   int
	// appends holds those that were lost, for a story to land late.
	appends []core.Append
}

func (f *fault) mend() { f.mended = true }

func (f *fault) struck() bool { return f.hits > 0 }

func (f *fault) strikes(matches bool) bool {
	if matches = matches && !f.mended; matches {
		f.hits++
	}
	return matches
}

// refuse loses all appends of one type.
func (s *story) refuse(kind events.Type) *fault {
	f := new(fault)
	s.refusals = append(s.refusals, func(_ *sim.Node, a core.Append) bool {
		lost := f.strikes(a.Event.Type() == kind)
		if lost {
			f.appends = append(f.appends, a)
		}
		return lost
	})
	return f
}

// drop loses all frames of one kind.
func (s *story) drop(kind wire.Kind) *fault {
	f := new(fault)
	s.drops = append(s.drops, func(_, _ *sim.Endpoint, frame []byte) bool { return f.strikes(wire.KindOf(frame) == kind) })
	return f
}

// delay holds up a lane from one node to another at its next message with this verb.
func (s *story) delay(verb wire.Verb, sender, receiver *sim.Node) *fault {
	f := new(fault)
	s.drops = append(s.drops, func(from, to *sim.Endpoint, frame []byte) bool {
		return f.strikes(from == &sender.Endpoint && to == &receiver.Endpoint && carries(frame, verb))
	})
	return f
}

func carries(frame []byte, verb wire.Verb) (found bool) {
	if _, payload, err := wire.ReadLink(frame); err == nil {
		// A piece of a large message does not read as messages, and carries no verb.
		_ = wire.ReadMessages(payload, func(m wire.Message) {
			found = found || m.Verb == verb || verb == wire.Forward && m.Verb == wire.Overtake // A fence goes both ways.
		})
	}
	return found
}

// sever cuts both ways between two nodes.
func (s *story) sever(a, b *sim.Node) {
	s.Cut(&a.Endpoint, &b.Endpoint, true)
	s.Cut(&b.Endpoint, &a.Endpoint, true)
}

func isolate(n *sim.Node, cut bool) { n.Deaf, n.Mute = cut, cut }

// Calls.

func get(key string) kv.Op    { return kv.Op{Kind: kv.Get, Key: []byte(key)} }
func remove(key string) kv.Op { return kv.Op{Kind: kv.Delete, Key: []byte(key)} }

func put(key, value string) kv.Op {
	return kv.Op{Kind: kv.Put, Key: []byte(key), Value: []byte(value)}
}

func increment(key string) kv.Op { return kv.Op{Kind: kv.Increment, Key: []byte(key), Number: 1} }

// pending is a call that may not have finished.
type pending struct{ *kv.Call }

func (p *pending) finished() bool { return p.Call != nil }

func (p *pending) answered() bool { return p.finished() && p.Err == nil }

func begin(c sim.Caller, op kv.Op) *pending {
	p := new(pending)
	c.Call(op, func(call *kv.Call) { p.Call = call })
	return p
}

func (s *story) outcome(p *pending) error {
	s.t.Helper()
	s.await("a call finishes", p.finished)
	return p.Err
}

func (s *story) result(p *pending) kv.Result {
	s.t.Helper()
	require.NoError(s.t, s.outcome(p))
	return p.Results[0]
}

func (s *story) do(c sim.Caller, op kv.Op) kv.Result {
	s.t.Helper()
	return s.result(begin(c, op))
}

func (s *story) expect(c sim.Caller, key, want string) {
	s.t.Helper()
	got := absent
	if r := s.do(c, get(key)); r.Found {
		got = string(r.Value)
	}
	require.Equal(s.t, want, got, "the value of %s", key)
}

// waits requires that a call gets no answer for so long.
func (s *story) waits(p *pending, d time.Duration, why string) {
	s.t.Helper()
	require.False(s.t, s.Until(d, p.answered), why)
}

// client returns a client that has its table.
func (s *story) client() *sim.Client {
	c := s.AddClient()
	s.Run(time.Second)
	return c
}

func numbered(i int) (key, value string) { return fmt.Sprint("key", i), fmt.Sprintf("%040d", i) }

// fill writes so many keys, and expectFilled reads them back.
func (s *story) fill(c sim.Caller, keys int) {
	s.t.Helper()
	for i := range keys {
		s.do(c, put(numbered(i)))
	}
}

func (s *story) expectFilled(c sim.Caller, keys int) {
	s.t.Helper()
	for i := range keys {
		key, value := numbered(i)
		s.expect(c, key, value)
	}
}

// holds reports whether n has a complete copy of the first segment with this key in it.
func holds(n *sim.Node, key string) (found bool) {
	if r := n.Machine().Replica(0); r != nil {
		_, found = r.Get(kv.MainSpace, []byte(key))
	}
	return found
}
