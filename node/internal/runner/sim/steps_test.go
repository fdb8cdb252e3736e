package sim_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// The simulator fails any node that uses a cold page within a step.

func stepsOf(work int) func(*core.Tuning) { return func(t *core.Tuning) { t.StepWork = work } }

// start is submit within a step, which a flush then follows.
func start(n *sim.Node, ops ...kv.Op) (p *pending) {
	n.Step(func(*core.Machine) { p = submit(n, 0, ops...) })
	return p
}

func TestCallsRecordsAndScansFetchColdPages(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{Cold: 1})
	s.fill(b, 30)
	s.expectFilled(a, 30)
	require.True(t, s.do(a, remove("k")).Applied)
	found := 0
	for scan := (kv.Op{Kind: kv.Scan, Number: 1000}); ; {
		r := s.result(start(b, scan))
		if found, scan.Cursor = found+len(r.Entries), r.Cursor; r.Cursor == 0 {
			break
		}
	}
	require.Equal(t, 30, found)
	s.CheckCopies()
}

func TestColdKeysExpireAndAreEvicted(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{Cold: 1, Eviction: events.EvictLFU})
	for i := range 10 {
		op := put(numbered(i))
		op.Expiry = kv.Expiry{Mode: kv.After, Millis: 5000}
		s.result(start(a, op))
	}
	s.await("the keys have expired", func() bool { return status(b).Entries == 1 })
	b.LimitDisk(500)
	s.Run(time.Second)
	for i := range 30 {
		s.result(start(a, put(numbered(i))))
	}
	require.Positive(t, status(a).Counters.Evicted)
}

func TestPushesAndDeltasFetchColdPages(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{Cold: 1})
	s.fill(a, 30)
	b.Crash()
	s.awaitChain(a)
	s.do(a, remove("k"))
	deltas, refusals := s.delay(wire.Delta, a, b), s.delay(wire.Refuse, b, a)
	b.Start()
	s.await("the old copy is listed", deltas.struck)
	s.Run(2 * time.Second) // Its pages go cold again.
	deltas.mend()
	s.settle()
	require.False(t, refusals.struck())
	require.Less(t, status(b).Counters.ReceivedBytes, status(b).Bytes/4, "it was sent deltas")

	c := s.storeNode()
	s.place(a, b)
	s.aim(b, c)
	for i := 0; !s.Settled(); i++ {
		s.do(a, put(numbered(i%30)))
	}
	s.expectFilled(b, 30)
	s.expect(b, "k", absent)
	s.CheckCopies()
}

func TestALargeReadOfColdKeysSeesOnePointInTime(t *testing.T) {
	// With so little memory, any two cold keys are too many to fetch at once.
	s, a, _ := storedPair(t, sim.Setup{Cold: 1, MaxMemory: 1000})
	counters := func(kind kv.Kind) (ops []kv.Op) {
		for _, name := range "abcdefghijklmnop" {
			ops = append(ops, kv.Op{Kind: kind, Key: []byte("{tag}" + string(name)), Number: 9})
		}
		return ops
	}
	s.result(start(a, counters(kv.Increment)...))
	for range 20 {
		read, write := start(a, counters(kv.Get)...), start(a, counters(kv.Increment)...)
		s.result(write)
		first := s.result(read)
		for _, r := range read.Results {
			require.Equal(t, first.Value, r.Value)
		}
	}
}

func copyOn(n *sim.Node) admin.Copy { return n.Machine().Copies()[0] }

func TestAnAuditInSlicesDigestsOnePointOfHistory(t *testing.T) {
	const keys = 300
	s, a, b := storedPair(t, sim.Setup{Cold: 0.5, Tune: stepsOf(100)})
	s.fill(a, keys)
	digests := func(audit *pending) (all []events.Digest) {
		version := s.result(audit).Version
		for _, n := range []*sim.Node{a, b} {
			s.await("the digest is complete", func() bool { return copyOn(n).Audit == version })
			all = append(all, copyOn(n).Digest)
		}
		return all
	}
	atRest := digests(start(a, kv.Op{Kind: kv.Audit}))
	require.Equal(t, atRest[0], atRest[1])

	walks, audit := a.Walks(), start(a, kv.Op{Kind: kv.Audit})
	for i := range 10 {
		key, _ := numbered(i)
		other, _ := numbered(keys - 1 - i)
		begin(a, put(key, "changed"))
		begin(a, remove(other))
		begin(a, put("new"+key, "v"))
	}
	s.do(a, put("k", "new"))
	require.NotZero(t, copyOn(a).Auditing, "the writes came in the middle")
	require.Equal(t, atRest, digests(audit))
	require.Greater(t, a.Walks()-walks, keys/3, "each step sees two entries or so")
}

func TestAnAuditEndsWithoutADigestWhenItsSegmentIsCleared(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1, Tune: stepsOf(100)})
	a := s.node()
	for i := range 100 {
		s.result(start(a, put(numbered(i))))
	}
	start(a, kv.Op{Kind: kv.Audit})
	s.result(start(a, kv.Op{Kind: kv.Clear}))
	s.Run(time.Second)
	require.Equal(t, admin.Copy{}, copyOn(a))
}

func TestAFloodOfScansTakesTurnsAndHoldsUpNoShortCall(t *testing.T) {
	const keys, scans = 50, 100
	s := tell(t, sim.Setup{Owners: 1, Tune: stepsOf(1000)})
	a := s.node()
	s.fill(a, keys)
	var flood []*pending
	walks := a.Walks()
	for range scans {
		flood = append(flood, start(a, kv.Op{Kind: kv.Scan, Number: keys}))
	}
	s.do(a, put("k", "v"))
	require.Less(t, a.Walks()-walks, scans/10, "the scans that ran before it")
	walks = a.Walks()
	s.await("all are answered", func() bool {
		require.LessOrEqual(t, a.Walks()-walks, 1, "the scans of one step")
		walks = a.Walks()
		return flood[scans-1].finished()
	})
	for _, scan := range flood {
		require.GreaterOrEqual(t, len(s.result(scan).Entries), keys)
	}
}

func TestWaitingCallsAreRetriedAFewAtATime(t *testing.T) {
	const calls = 500
	s := tell(t, sim.Setup{Owners: 2, Tune: stepsOf(10_000)})
	a, b := s.node(), s.node()
	s.place(a, b)
	isolate(b, true)
	s.Run(time.Second) // The lease runs out.
	var last *pending
	for range calls {
		last = start(a, get("k"))
	}
	require.False(t, last.finished())
	isolate(b, false)
	reads := status(a).Counters.Reads
	s.await("all are answered", func() bool {
		require.Less(t, status(a).Counters.Reads-reads, uint64(calls/10))
		reads = status(a).Counters.Reads
		return last.finished()
	})
}

func TestTheStateIsSavedOnceForManyEntries(t *testing.T) {
	s, a, _ := storedPair(t, sim.Setup{})
	a.Stalled = true
	saves := a.StateSaves()
	for range 10 {
		s.land(&events.Probe{By: id(a)})
		s.Run(moment)
	}
	a.Stalled = false
	s.Run(time.Second)
	require.Equal(t, 2, a.StateSaves()-saves)
}

func TestAScanThatHasWaitedRunsThoughRetriesUseUpEachStep(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1, Tune: stepsOf(1)})
	a := s.node()
	s.fill(a, 4)
	start(a, kv.Op{Kind: kv.Scan, Number: 4})
	require.NotEmpty(t, s.result(start(a, kv.Op{Kind: kv.Scan, Number: 4})).Entries)
}
