package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// batch is how many nodes a head with tinyTrees frees at once.
const batch = 2

func tinyTrees(t *core.Tuning) { t.LeafSize, t.StepWork = sim.TinyLeaves, batch*4<<10 }

// give begins a call of Redis commands, which is in no history.
func (s *story) give(by sim.Caller, commands ...[]string) *pending {
	ops, _ := sim.PlanCommands(kv.MainSpace, commands...)
	return s.aside(by, ops...)
}

// say gives one command, with more words after those of its text, and requires it to succeed.
func (s *story) say(by sim.Caller, text string, more ...string) reply.Value {
	s.t.Helper()
	words := append(strings.Fields(text), more...)
	p := s.give(by, words)
	require.NoError(s.t, s.outcome(p), text)
	_, replies := sim.PlanCommands(kv.MainSpace, words)
	r := replies(p.Results)[0]
	require.NotEqual(s.t, reply.KindError, r.Kind, "%s: %s", text, r.Bytes)
	return r
}

// members returns so many numbers, which may also serve as scores and members in turn.
func members(n int) (words []string) {
	for i := range n {
		words = append(words, fmt.Sprint(1000+i))
	}
	return words
}

// nodesOn counts those of trees in n's copy of the first segment.
func nodesOn(n *sim.Node) int { return n.Machine().Replica(0).Count(kv.TreeSpace) }

// treePair begins a story in which the chain is [a b], and "tree" is a list of three levels.
func treePair(t *testing.T, setup sim.Setup, stores bool) (s *story, a, b *sim.Node) {
	setup.Tune = tinyTrees
	s = tell(t, setup)
	a, b = s.join(s.AddNode(stores)), s.join(s.AddNode(stores))
	s.place(a, b)
	s.say(a, "RPUSH tree", members(100)...)
	require.Greater(t, nodesOn(b), 10*batch)
	return s, a, b
}

func (s *story) awaitNoTree(nodes ...*sim.Node) {
	s.t.Helper()
	for _, n := range nodes {
		s.await("the tree is freed", func() bool { return nodesOn(n) == 0 })
	}
	s.CheckTrees()
}

func TestHoweverARootGoesItsTreeIsFreed(t *testing.T) {
	commands := func(texts ...string) func(*story, *sim.Node) {
		return func(s *story, a *sim.Node) {
			for _, text := range texts {
				s.say(a, text)
			}
		}
	}
	// The clock jumps, so that a call comes before the sweep.
	lapse := func(s *story, a *sim.Node) {
		s.say(a, "EXPIRE tree 100")
		a.Skew += 100 * time.Second
	}
	throughSegment := func(s *story, a *sim.Node, op kv.Op) {
		for ok := true; ok; ok = op.Cursor != 0 {
			op.Cursor = s.result(s.aside(a, op)).Cursor
		}
	}
	for name, goes := range map[string]func(*story, *sim.Node){
		"delete":       commands("DEL tree"),
		"overwrite":    commands("SET tree text"),
		"rename":       commands("SET other text", "RENAME other tree"),
		"copy":         commands("COPY tree other", "COPY other tree REPLACE", "DEL tree other"),
		"store":        commands("ZADD other 1 a", "ZUNIONSTORE tree 1 other"),
		"bitop":        commands("SET other text", "BITOP NOT tree other"),
		"trim":         commands("LTRIM tree 1 0"),
		"past expiry":  commands("EXPIRE tree -1"),
		"sweep":        commands("PEXPIRE tree 10"),
		"two trees":    commands("DEL tree", "ZADD tree "+strings.Join(members(100), " "), "PEXPIRE tree 10"),
		"expired read": func(s *story, a *sim.Node) { lapse(s, a); s.say(a, "LLEN tree") },
		"expired scan": func(s *story, a *sim.Node) { lapse(s, a); throughSegment(s, a, kv.Op{Kind: kv.Scan, Number: 9}) },
		"flush":        func(s *story, a *sim.Node) { throughSegment(s, a, kv.Op{Kind: kv.Clear}) },
		"flush of one database": func(s *story, a *sim.Node) {
			s.result(s.aside(a, kv.Op{Kind: kv.Put, Space: 2, Key: []byte("stays"), Value: []byte("v")}))
			throughSegment(s, a, kv.Op{Kind: kv.Clear})
		},
		"eviction": func(s *story, a *sim.Node) {
			a.LimitDisk(100)
			s.await("a key is evicted", func() bool { return status(a).Counters.Evicted > 0 })
		},
	} {
		for _, cold := range []float64{0, 1} {
			t.Run(fmt.Sprint(name, " ", cold), func(t *testing.T) {
				s, a, b := treePair(t, sim.Setup{Cold: cold, Eviction: events.EvictLFU}, true)
				goes(s, a)
				s.awaitNoTree(a, b)
				s.CheckCopies()
			})
		}
	}
}

func TestATreeThatGoesInATransactionIsFreedByItsOwnHead(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 3, Tune: tinyTrees})
	a, b, c := s.node(), s.node(), s.node()
	s.view(owners(a, b), owners(b, c), owners(c, a))
	s.settle()
	s.say(a, "ZADD "+x, members(100)...)
	s.say(a, "RENAME "+x+" "+y)
	s.say(a, "COPY "+y+" "+z)
	s.CheckTrees()
	s.say(a, "DEL "+x+" "+y)
	s.CheckTrees()
	require.Len(t, s.say(a, "ZRANGE "+z+" 0 -1").Items, 50)
}

// deleteHalfway deletes the tree, whose freeing then stands still after its first batch.
func (s *story) deleteHalfway(a, b *sim.Node) (acks *fault) {
	nodes := nodesOn(a)
	acks = s.delay(wire.Ack, b, a)
	s.give(a, []string{"DEL", "tree"})
	s.Run(moment)
	require.Less(s.t, nodesOn(b), nodes, "the head does not wait for the sweep")
	require.GreaterOrEqual(s.t, nodesOn(b), nodes-batch, "a batch waits for the one before")
	return acks
}

func TestAnyLaterHeadFreesATree(t *testing.T) {
	t.Run("after a crash", func(t *testing.T) {
		s, a, b := treePair(t, sim.Setup{}, false)
		s.deleteHalfway(a, b)
		a.Crash()
		s.awaitNoTree(b)
	})
	t.Run("after a handover", func(t *testing.T) {
		s, a, b := treePair(t, sim.Setup{}, false)
		c := s.node()
		s.place(a, b)
		acks := s.deleteHalfway(a, b)
		s.aim(c, b)
		s.Run(moment)
		acks.mend()
		s.awaitChain(c, b)
		require.Positive(t, nodesOn(c))
		s.awaitNoTree(b, c)
	})
	t.Run("after a restart", func(t *testing.T) {
		s, a, b := treePair(t, sim.Setup{Cold: 0.5}, true)
		acks := s.deleteHalfway(a, b)
		b.Crash()
		a.Crash()
		acks.mend()
		a.Start()
		b.Start()
		s.settle()
		s.awaitNoTree(a, b)
	})
}

func TestFreeingGoesInBatchesBetweenCalls(t *testing.T) {
	s, a, b := treePair(t, sim.Setup{}, false)
	s.deleteHalfway(a, b).mend()
	s.await("it goes on", func() bool { return a.Machine().Replica(0).Committed() == a.Machine().Replica(0).Seq() })
	s.do(a, put("k", "v"))
	require.Positive(t, nodesOn(a), "the write has not waited for all of it")
	require.True(t, s.Until(moment/4, func() bool { return nodesOn(b) == 0 }), "no batch waits for a tick")
}

func TestATreeShrinksAndGoesOnAnExhaustedDisk(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2, Tune: tinyTrees})
	a, b := s.storeNode(), s.storeNode()
	for _, key := range []string{"b", "{b}2", "d"} {
		s.say(a, "RPUSH "+key, members(100)...)
	}
	a.ExhaustDisk(true)
	b.ExhaustDisk(true)
	s.Run(time.Second)
	require.ErrorIs(t, s.outcome(s.give(a, []string{"LSET", "b", "0", "same"})), kv.ErrFull)
	s.say(a, "LPOP b 20")
	s.say(a, "DEL b")
	s.say(a, "DEL b d")
	s.say(a, "ZUNIONSTORE {b}2 1 b")
	s.CheckTrees()
	require.Zero(t, status(a).Bytes)
}

func TestAWriteToAFullGridWaitsForATreeThatIsBeingFreed(t *testing.T) {
	s, a, b := treePair(t, sim.Setup{MaxMemory: 2000}, false)
	s.fillUp(a)
	acks := s.deleteHalfway(a, b)
	write := begin(a, put("k", strings.Repeat("v", 500)))
	s.Run(moment)
	require.False(t, write.finished())
	acks.mend()
	s.result(write)
}

func TestEvictionWeighsARootByItsTreeAndWaitsForItsBytes(t *testing.T) {
	const trees = 5
	for name, press := range map[string]func(s *story, a *sim.Node){
		"for a write":        func(s *story, a *sim.Node) { s.do(a, put("k", strings.Repeat("v", 400))) },
		"for the disk alone": func(_ *story, a *sim.Node) { a.LimitDisk(status(a).Bytes - 400) },
	} {
		t.Run(name, func(t *testing.T) {
			s, a, b := treePair(t, sim.Setup{Eviction: events.EvictLFU, MaxMemory: 100_000}, true)
			for i := 1; i < trees; i++ {
				s.say(a, fmt.Sprint("COPY tree tree", i))
			}
			nodes := nodesOn(a)
			a.LimitDisk(status(a).Bytes + 10)
			acks := s.delay(wire.Ack, b, a)
			s.After(3*moment, acks.mend)
			press(s, a)
			s.Run(3 * time.Second)
			require.EqualValues(t, 1, status(a).Counters.Evicted)
			require.Equal(t, nodes/trees*(trees-1), nodesOn(b))
		})
	}
}

func TestAKeyIsSparedThatIsWrittenAgainWhileItsExpiryWaits(t *testing.T) {
	s, a, b := treePair(t, sim.Setup{}, false)
	s.say(a, "COPY tree second")
	s.say(a, "PEXPIRE second 150")
	acks := s.deleteHalfway(a, b)
	s.Run(4 * moment)
	write := s.give(a, []string{"SET", "second", "new"})
	s.Run(moment)
	acks.mend()
	s.result(write)
	s.awaitNoTree(a, b)
	require.Equal(t, "new", string(s.say(a, "GET second").Bytes))
}

func TestARootIsSparedThatIsLockedWhileItsEvictionWaits(t *testing.T) {
	s := tell(t, sim.Setup{Segments: 2, Eviction: events.EvictLFU, Tune: tinyTrees})
	a, b, c := s.storeNode(), s.storeNode(), s.storeNode()
	s.view(owners(a, b), owners(c))
	s.settle()
	s.say(a, "RPUSH {b}list", members(100)...)
	s.say(a, "RPUSH {b}small", members(30)...)
	s.say(a, "RPUSH d last")

	acks := s.delay(wire.Ack, b, a)
	s.give(a, []string{"DEL", "{b}small"})
	a.LimitDisk(100)
	s.Run(time.Second) // It first waits for a view that might relieve it.
	a.LimitDisk(1 << 30)
	unlocks, move := s.lose(kv.Unlock, a), s.give(c, []string{"LMOVE", "d", "{b}list", "LEFT", "RIGHT"})
	s.await("the list is locked", locked(a, 0))
	acks.mend()
	s.result(move)
	s.Run(moment)
	unlocks.mend()
	require.EqualValues(t, 101, s.say(a, "LLEN {b}list").Int)
	s.CheckTrees()
}

func TestNoUserSeesATreesNodesOrItsNote(t *testing.T) {
	s := tell(t, sim.Setup{Tune: tinyTrees})
	a, b := s.AddNode(false), s.AddNode(false)
	var announced []string
	a.OnChange = func(c core.Change) { announced = append(announced, fmt.Sprint(c.Cause, " ", string(c.Key))) }
	s.place(s.join(a), s.join(b))
	s.say(a, "RPUSH tree", members(300)...)
	s.say(a, "RPUSH stays", members(100)...)
	watch := s.aside(a, kv.Op{Kind: kv.Stat, Key: []byte("absent")}, kv.Op{Kind: kv.Mark, Key: []byte("absent")})
	s.result(watch)

	acks := s.deleteHalfway(a, b)
	scan, count := s.aside(a, kv.Op{Kind: kv.Dump, Number: 1000}), s.aside(a, kv.Op{Kind: kv.Count})
	require.Equal(t, 1, status(a).Entries)
	acks.mend()
	require.Len(t, s.result(scan).Entries, 1)
	require.EqualValues(t, 1, s.result(scan).Number, "it has visited one key")
	require.EqualValues(t, 1, s.result(count).Number)

	s.say(a, "PEXPIRE stays 1")
	s.awaitNoTree(a, b)
	require.Equal(t, []string{"put tree", "put stays", "delete tree", "put stays", "expire stays"}, announced)
	require.EqualValues(t, 1, status(a).Counters.Expired)
	// So many removals of keys would have made the watch fail.
	s.result(s.aside(a, kv.Op{Kind: kv.Unchanged, Key: []byte("absent"), Version: watch.Results[1].Version}))
}
