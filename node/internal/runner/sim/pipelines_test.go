package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// halfRun is a bank in which a pipeline has set y and then x, through the spare node f.
// Only x has been written: the call for y is lost until that is mended.
type halfRun struct {
	*bank
	f    *sim.Node
	lost *fault
}

func beginRun(t *testing.T, stores bool) *halfRun {
	s := &halfRun{bank: openBank(t, stores)}
	s.f = s.join(s.AddNode(stores))
	s.lead(s.a, s.b)
	s.settle()
	s.lost = s.lose(kv.Put, s.c)
	written := false
	s.f.Overwrite([]kv.Op{put(y, "1"), put(x, "1")}, func(*kv.Call) { written = true })
	s.await("x is written", func() bool { return written })
	return s
}

// hidden requires that calls wait until the run has ended.
func (s *halfRun) hidden(calls ...*pending) {
	s.t.Helper()
	for _, p := range calls {
		s.waits(p, time.Second/2, "y is yet to be written")
	}
	s.lost.mend()
	for _, p := range calls {
		s.result(p)
	}
	require.Equal(s.t, "1", string(s.result(s.aside(s.c, get(y))).Value))
}

func TestNoOwnerShowsAWriteBeforeItsRunHasEnded(t *testing.T) {
	s := beginRun(t, false)
	s.hidden(s.aside(s.a, get(x)), s.aside(s.b, get(x)), s.aside(s.e, kv.Op{Kind: kv.Dump, Number: 10}))
}

func TestOtherKeysAreServedWhileARunLasts(t *testing.T) {
	s := beginRun(t, false)
	s.result(s.aside(s.e, put("{b}other", "1")))
	s.result(s.aside(s.e, get("{b}other")))
	s.hidden(s.aside(s.e, get(x)))
}

func TestWhatIsMadeOfAHiddenWriteIsHiddenToo(t *testing.T) {
	for name, tc := range map[string]struct{ write, read kv.Op }{
		"the same key": {increment(x), get(x)},
		"its removal":  {remove(x), get(x)},
		"another key":  {kv.Op{Kind: kv.Copy, Key: []byte(x), Value: []byte("{b}copy")}, get("{b}copy")},
	} {
		t.Run(name, func(t *testing.T) {
			s := beginRun(t, false)
			write := s.aside(s.e, tc.write)
			s.Run(moment)
			s.hidden(write, s.aside(s.e, tc.read))
		})
	}
}

func (s *story) allAside(by sim.Caller, ops ...kv.Op) *pending {
	p := new(pending)
	s.Submit(by, ops, func(call *kv.Call) { p.Call = call })
	return p
}

func TestNoTransactionSeesAPartOfARun(t *testing.T) {
	for name, first := range map[string]string{"at its home": x, "under a lock": z} {
		t.Run(name, func(t *testing.T) {
			s := beginRun(t, false)
			both := s.allAside(s.e, get(first), get(x), get(y), put("{a}other", "1"))
			s.hidden(both)
			require.Equal(t, "11", string(both.Results[1].Value)+string(both.Results[2].Value))
		})
	}
}

func TestNoReadOfOneSegmentSeesAPartOfARun(t *testing.T) {
	s, a, _, c := pairAndSpare(t)
	s.result(s.aside(a, put("first", "0")))
	lost := s.lose(kv.Put, a)
	var run route.Waiter
	c.Step(func(m *core.Machine) {
		run = m.Router().Together(2, ignored{})
		m.Router().Submit(&kv.Call{Ops: []kv.Op{put("first", "1")}, Ordered: true}, run)
	})
	s.await("the first write is lost", lost.struck)
	lost.mend()
	c.Step(func(m *core.Machine) {
		m.Router().Submit(&kv.Call{Ops: []kv.Op{put("second", "1")}, Ordered: true}, run)
	})
	s.Run(moment / 2)
	both := s.allAside(a, get("second"), get("first"))
	s.result(both)
	require.Equal(t, "11", string(both.Results[0].Value)+string(both.Results[1].Value))
}

type ignored struct{}

func (ignored) Finished(*kv.Call) {}

func TestRunsThatOverlapWithoutEndStarveNoTransaction(t *testing.T) {
	s := openBank(t, false)
	var overwrite func()
	overwrite = func() {
		s.e.Overwrite([]kv.Op{put(y, "1"), put(x, "1")}, func(*kv.Call) {})
		s.After(time.Millisecond, overwrite)
	}
	s.e.Delay = 2 * time.Millisecond
	overwrite()
	s.Run(moment / 5)
	require.True(t, s.Until(2*moment, s.allAside(s.a, increment(x), increment(y)).answered))
}

func TestRunsThatCrossEachOtherEnd(t *testing.T) {
	s := beginRun(t, false)
	left := 2
	s.e.Overwrite([]kv.Op{put(x, "2"), put(z, "2")}, func(*kv.Call) { left-- })
	require.True(t, s.Until(moment, func() bool { return left == 0 }), "a run waits for no other")
}

func TestAWriteStaysHiddenThroughAChangeOfHead(t *testing.T) {
	for name, change := range map[string]func(*halfRun) *sim.Node{
		"crash": func(s *halfRun) *sim.Node {
			s.a.Crash()
			s.accuse(s.b, s.segment().Chain.Head())
			s.await("b leads", func() bool { return s.segment().Chain.Head() == id(s.b) })
			return s.b
		},
		"push": func(s *halfRun) *sim.Node {
			s.lead(s.e, s.d)
			s.awaitChain(s.e, s.d)
			return s.e
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := beginRun(t, false)
			s.lost.mend()
			s.lost = s.loseFrom(s.f)
			head := change(s)
			s.Run(time.Second)
			s.hidden(s.aside(head, get(x)))
		})
	}
}

// loseFrom drops a node's requests, wherever they go.
func (s *story) loseFrom(n *sim.Node) *fault {
	f := new(fault)
	s.drops = append(s.drops, func(from, _ *sim.Endpoint, frame []byte) bool {
		return f.strikes(from == &n.Endpoint && wire.KindOf(frame) == wire.KindRequests)
	})
	return f
}

func TestAWriteStaysHiddenThroughARestartOfItsOwners(t *testing.T) {
	s := beginRun(t, true)
	s.lost.mend()
	s.lost = s.loseFrom(s.f)
	for _, n := range []*sim.Node{s.a, s.b} {
		n.Crash()
	}
	for _, n := range []*sim.Node{s.a, s.b} {
		n.Start()
	}
	s.Run(moment)
	s.result(s.aside(s.e, kv.Op{Kind: kv.Inquire}))
	s.hidden(s.aside(s.e, get(x)))
}

func TestARunEndsWithItsOrigin(t *testing.T) {
	s := beginRun(t, false)
	read, origin := s.aside(s.a, get(x)), id(s.f)
	s.f.Crash()
	s.accuse(s.a, origin)
	require.True(t, s.Until(moment, read.answered))
}

func TestAKeyEventWaitsForItsRun(t *testing.T) {
	s := openBank(t, false)
	var announced []string
	head := s.join(s.AddNode(false), func(n *sim.Node) {
		n.OnChange = func(c core.Change) { announced = append(announced, string(c.Key)) }
	})
	s.lead(head, s.b)
	s.settle()
	lost := s.lose(kv.Put, s.c)
	s.e.Overwrite([]kv.Op{put(y, "1"), put(x, "1")}, func(*kv.Call) {})
	s.Run(moment)
	s.result(s.aside(s.e, put("{b}other", "1")))
	s.Run(time.Second)
	require.Empty(t, announced)
	lost.mend()
	s.await("both are announced", func() bool { return len(announced) == 2 })
	require.Equal(t, []string{x, "{b}other"}, announced)
}

func TestARetryIsNotAnsweredBeforeTheRunThatItsFirstAttemptMet(t *testing.T) {
	s := beginRun(t, false)
	sum := s.aside(s.e, increment(x))
	s.waits(sum, 2*time.Second, "y is yet to be written")
	s.hidden(sum)
	require.EqualValues(t, 2, sum.Results[0].Number)
}

func TestAWriteThatWasHiddenIsNotSteady(t *testing.T) {
	s := beginRun(t, false)
	s.Run(2 * kv.SteadyFor)
	mark := func() *pending { return s.allAside(s.a, get(x), kv.Op{Kind: kv.Mark, Key: []byte(x)}) }
	during := mark()
	s.lost.mend()
	s.result(during)
	after := mark()
	s.result(after)
	require.False(t, during.Results[1].Applied || after.Results[1].Applied, "a reader may have found y unwritten a moment ago")
}
