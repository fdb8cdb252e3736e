package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// The keys of the three segments of a bank.
const x, y, z = "b", "c", "a"

// bank has x on [a b], y on [c d] and z on [e d]. All three are 0.
type bank struct {
	*story
	a, b, c, d, e *sim.Node
}

func openBank(t *testing.T, stores bool) *bank {
	s := &bank{story: tell(t, sim.Setup{Segments: 3})}
	for _, n := range []**sim.Node{&s.a, &s.b, &s.c, &s.d, &s.e} {
		*n = s.join(s.AddNode(stores))
	}
	s.lead(s.a, s.b)
	s.settle()
	require.NoError(t, s.outcome(s.transact(s.a, put(x, "0"), put(y, "0"), put(z, "0"))))
	s.rest()
	return s
}

// lead sets the target of x's segment.
func (s *bank) lead(nodes ...*sim.Node) { s.view(owners(nodes...), owners(s.c, s.d), owners(s.e, s.d)) }

func (s *bank) transact(by sim.Caller, ops ...kv.Op) *pending {
	p := new(pending)
	s.Transact(by, 0, ops, func(call *kv.Call) { p.Call = call })
	return p
}

func (s *bank) rest() {
	s.t.Helper()
	s.await("no lock or decision is left", func() bool { return s.Transacting() == "" })
}

func (s *bank) expect(by sim.Caller, want ...string) {
	s.t.Helper()
	for i, key := range []string{x, y, z}[:len(want)] {
		require.Equal(s.t, want[i], string(s.result(s.transact(by, get(key))).Value), key)
	}
}

func locked(n *sim.Node, segment int) func() bool {
	return func() bool { return n.Machine().Replica(segment).Transacting() }
}

// lose drops the frames to a node that have an operation of one kind.
func (s *story) lose(kind kv.Kind, receiver *sim.Node) *fault {
	f := new(fault)
	s.drops = append(s.drops, func(_, to *sim.Endpoint, frame []byte) bool {
		found := false
		_ = wire.ReadRequests(frame, func(q wire.Request) { // Other frames have no operations.
			ops, _ := wire.ReadOps(nil, q.Ops)
			found = found || slices.ContainsFunc(ops, func(op kv.Op) bool { return op.Kind == kind })
		})
		return f.strikes(found && to == &receiver.Endpoint)
	})
	return f
}

// commitHalfway answers a transaction on x and y, while y is yet to get its part.
func (s *bank) commitHalfway() (unlocks *fault) {
	unlocks = s.lose(kv.Unlock, s.c)
	require.NoError(s.t, s.outcome(s.transact(s.e, put(x, "1"), put(y, "1"))))
	return unlocks
}

func TestNoOwnerShowsAKeyThatATransactionIsChanging(t *testing.T) {
	s := openBank(t, false)
	unlocks := s.commitHalfway()
	for _, owner := range []*sim.Node{s.c, s.d} {
		s.waits(s.transact(owner, get(y)), moment, "y is about to change")
	}
	s.waits(s.transact(s.c, increment(y)), moment, "y is about to change")
	unlocks.mend()
	s.rest()
	s.expect(s.d, "1", "2")
}

func TestScansAndFlushesWaitForATransaction(t *testing.T) {
	for name, kind := range map[string]kv.Kind{"count": kv.Count, "scan": kv.Scan, "dump": kv.Dump, "clear": kv.Clear} {
		t.Run(name, func(t *testing.T) {
			s := openBank(t, false)
			unlocks := s.commitHalfway()
			p := s.aside(s.c, kv.Op{Kind: kind, Segment: 1, Number: 10})
			s.waits(p, moment, "y is about to change")
			unlocks.mend()
			s.result(p)
			s.rest()
			require.Equal(t, kind != kv.Clear, s.c.Machine().Replica(1).Len() == 1)
		})
	}
}

// aside makes a call that is in no history.
func (s *story) aside(by sim.Caller, ops ...kv.Op) *pending {
	p := new(pending)
	s.Submit(by, ops, func(call *kv.Call) { p.Call = call })
	return p
}

func TestALockedKeyIsNotChangedByAWriteOrAnExpiry(t *testing.T) {
	s := openBank(t, false)
	fleeting := put(y, "5")
	fleeting.Expiry = kv.Expiry{Mode: kv.After, Millis: 200}
	s.result(s.transact(s.c, fleeting))
	locks := s.lose(kv.Lock, s.e)
	reading := new(pending) // A Check makes a read take locks at once.
	s.Submit(s.a, []kv.Op{{Kind: kv.Check, Key: []byte(x)}, get(y), get(z)}, func(call *kv.Call) { reading.Call = call })
	s.await("y is locked", locked(s.d, 1))

	require.Equal(t, "5", string(s.result(s.transact(s.c, get(y))).Value), "the lock is a reader's")
	write := s.transact(s.c, increment(y))
	s.waits(write, 1500*time.Millisecond, "y is locked")
	require.Equal(t, 1, s.c.Machine().Replica(1).Len())
	locks.mend()
	s.result(reading)
	require.EqualValues(t, 1, s.result(write).Number)
}

func TestATransactionWhoseCoordinatorDiesUndecidedChangesNothing(t *testing.T) {
	s := openBank(t, false)
	records := s.delay(wire.Replicate, s.a, s.b)
	s.transact(s.a, put(x, "1"), put(y, "1"))
	s.await("the home has written its decision", records.struck)
	s.Run(5 * moment) // The home looks over its decisions at each tick.

	s.a.Crash()
	s.expect(s.e, "0", "0")
	s.rest()
}

func TestATransactionWhoseCoordinatorDiesDecidedIsFinished(t *testing.T) {
	s := openBank(t, false)
	unlocks := s.commitHalfway()
	s.a.Crash()
	s.Run(3 * time.Second) // c asks b, more than once.
	unlocks.mend()
	s.expect(s.e, "1", "1")
	s.rest()
}

// The home's next head sends the changes again, since it cannot know that they arrived.
func TestARepeatedUnlockChangesNothing(t *testing.T) {
	s := openBank(t, false)
	s.result(s.transact(s.a, put(x, "1"), put(y, "1")))
	s.result(s.transact(s.c, put(y, "2")))
	s.lead(s.b, s.a)
	s.rest()
	s.expect(s.e, "1", "2")
}

func TestLargeCallsThatWaitForALockLetItsChangesIn(t *testing.T) {
	s := openBank(t, false)
	large := strings.Repeat("1", 5<<20)
	records := s.delay(wire.Replicate, s.a, s.b)
	s.transact(s.a, put(x, "1"), put(y, large))
	s.await("y is locked", locked(s.d, 1))
	var writes []*pending
	for range 10 { // They are more than a head sets aside.
		writes = append(writes, s.transact(s.e, put(y, large)))
	}
	s.Run(5 * moment)

	records.mend()
	s.Run(5 * time.Second)
	for _, p := range writes {
		require.NotNil(t, p.Call, "it still waits")
		require.NoError(t, p.Err)
	}
	s.rest()
}

func TestASlowTransactionKeepsItsLocks(t *testing.T) {
	s := openBank(t, false)
	locks := s.lose(kv.Lock, s.e)
	p := s.transact(s.a, put(x, "1"), put(y, "1"), put(z, "1"))
	s.Run(time.Second)
	locks.mend()
	s.result(p)
	s.expect(s.e, "1", "1", "1")
}

func TestATransactionEndsWithItsCoordinatorsRole(t *testing.T) {
	s := openBank(t, false)
	locks := s.lose(kv.Lock, s.e)
	client := s.client()
	s.Cut(&client.Endpoint, &s.b.Endpoint, true)
	s.lose(kv.Unlock, s.c)
	p := s.transact(client, put(x, "1"), put(y, "1"), put(z, "1"))
	s.await("y is locked", locked(s.d, 1))
	s.Run(250 * time.Millisecond)

	s.lead(s.b, s.a)
	s.await("b has told c to let go", func() bool { return !locked(s.d, 1)() })
	s.lead(s.a, s.b)
	s.drops = nil
	locks.mend()
	s.result(p)
	s.expect(s.e, "1", "1", "1")
}

func TestARetryOfATransactionGetsItsFirstOutcome(t *testing.T) {
	s := openBank(t, false)
	client := s.client()
	client.Deaf = true
	p := s.transact(client, increment(x), increment(y))
	s.await("it is decided", locked(s.b, 0))
	s.a.Crash()
	client.Deaf = false
	require.NoError(t, s.outcome(p))
	require.Equal(t, []int64{1, 1}, []int64{p.Results[0].Number, p.Results[1].Number})
	s.expect(s.e, "1", "1")
}

func TestLocksAndDecisionsMoveWithTheirSegments(t *testing.T) {
	s := openBank(t, false)
	toC, toE := s.commitHalfway(), s.lose(kv.Unlock, s.e)
	s.view(owners(s.d, s.c), owners(s.e, s.b), owners(s.e, s.d))
	s.settle()
	s.waits(s.transact(s.b, get(y)), time.Second, "y is about to change")
	toC.mend()
	toE.mend()
	s.expect(s.e, "1", "1")
	s.rest()
}

func TestLocksAndDecisionsOutliveARestart(t *testing.T) {
	s := openBank(t, true)
	unlocks := s.commitHalfway()
	for _, n := range s.Nodes {
		n.Crash()
	}
	unlocks.mend()
	for _, n := range s.Nodes {
		n.Start()
	}
	s.settle()
	s.expect(s.e, "1", "1")
	s.rest()
}

func TestAWatchSeesAKeyComeAndGo(t *testing.T) {
	s := openBank(t, false)
	s.result(s.transact(s.e, remove(y)))
	for _, meddles := range []bool{false, true} {
		for _, home := range []string{x, y} {
			mark := s.transact(s.e, kv.Op{Kind: kv.Stat, Key: []byte(y)}, kv.Op{Kind: kv.Mark, Key: []byte(y)})
			s.result(mark)
			if meddles {
				s.result(s.transact(s.e, put(y, "1")))
				s.result(s.transact(s.e, remove(y)))
			}
			unchanged := kv.Op{Kind: kv.Unchanged, Key: []byte(y), Version: mark.Results[1].Version}
			err := s.outcome(s.transact(s.e, get(home), unchanged, increment(z)))
			require.Equal(t, meddles, err != nil, "%v", err)
		}
	}
}

func TestAReadOfSeveralSegmentsIsOfOneInstant(t *testing.T) {
	for name, pause := range map[string]time.Duration{"at once": 0, "once it is steady": 2 * kv.SteadyFor} {
		t.Run(name, func(t *testing.T) {
			s := openBank(t, false)
			s.Run(time.Second)
			gets := s.lose(kv.Get, s.c)
			p := s.transact(s.b, get(x), get(y))
			s.await("x is read", gets.struck)
			s.result(s.transact(s.e, put(x, "1"), put(y, "1")))
			s.Run(pause)
			gets.mend()
			require.NoError(t, s.outcome(p))
			require.Equal(t, p.Results[0].Value, p.Results[1].Value)
		})
	}
}

// The lock is old when the read begins, and so is the version that y then gets.
func TestAKeyThatATransactionHasJustChangedIsNotSteady(t *testing.T) {
	s := openBank(t, false)
	locks := s.lose(kv.Lock, s.e)
	s.transact(s.a, put(x, "1"), put(y, "1"), put(z, "1"))
	s.Run(moment)
	s.result(s.aside(s.c, put("{"+y+"}other", "1")))
	locks.mend()
	s.await("z is locked", locked(s.e, 2))
	p := s.transact(s.b, get(x), get(y))
	require.NoError(t, s.outcome(p))
	require.Equal(t, p.Results[0].Value, p.Results[1].Value)
}

func TestAReadOfQuietKeysTakesOneTrip(t *testing.T) {
	s := openBank(t, false)
	s.Run(time.Second)
	s.aside(s.c, put("{"+y+"}other", "1"))
	checks := s.lose(kv.Unchanged, s.c)
	s.result(s.transact(s.b, get(x), get(y)))
	require.False(t, checks.struck())
}

func TestTransactionsOnTheSameKeysAllGetTheirTurn(t *testing.T) {
	s := openBank(t, false)
	const rounds = 20
	var left int
	var again func(by sim.Caller, ops []kv.Op, times int)
	again = func(by sim.Caller, ops []kv.Op, times int) {
		s.Submit(by, ops, func(call *kv.Call) {
			require.NoError(t, call.Err)
			if ops[0].Kind == kv.Get {
				require.Equal(t, call.Results[0].Value, call.Results[2].Value)
			}
			if left--; times > 1 {
				again(by, ops, times-1)
			}
		})
	}
	for i, n := range slices.Repeat(s.Nodes, 4) {
		op, keys := increment, []string{x, y, z, x, y}[i%3:]
		if i%4 == 3 {
			op = get
		}
		left += rounds
		again(n, []kv.Op{op(keys[0]), op(keys[1]), op(keys[2])}, rounds)
	}
	require.True(t, s.Until(5*time.Second, func() bool { return left == 0 }), "%d calls are left", left)
	require.Equal(t, "300", string(s.result(s.aside(s.a, get(z))).Value))
	s.rest()
}
