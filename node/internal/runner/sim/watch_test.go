package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

var (
	everything = watch.Spec{Filter: wire.Filter{Databases: wire.AllDatabases, Values: true}, Present: true, MaxLag: time.Second}
	keysAlone  = watch.Spec{Filter: wire.Filter{Databases: wire.AllDatabases}, MaxLag: time.Second}
)

// watching waits until a new mirror has caught up, and forgets its events so far.
func (s *story) watching(m *sim.Mirror) *sim.Mirror {
	s.t.Helper()
	s.await("a watch has caught up", func() bool { return m.CaughtUp })
	m.Events = nil
	return m
}

// mirrored waits until m vouches for the present, and requires it to equal the grid.
func (s *story) mirrored(m *sim.Mirror) {
	s.t.Helper()
	now := s.Now()
	s.await("a watch vouches for the present", func() bool { return m.CaughtUp && m.AsOf() > now })
	require.Empty(s.t, m.Difference())
}

// told lists m's events about keys and segments.
func told(m *sim.Mirror) (events []string) {
	for _, e := range m.Events {
		text := fmt.Sprintf("%s=%s", e.Key, e.Value)
		if e.Cause != kv.Written {
			text = fmt.Sprintf("%s %s", e.Cause, e.Key)
		}
		switch e.Kind {
		case watch.Changed:
			events = append(events, text)
		case watch.Found:
			events = append(events, "found "+text)
		case watch.Gap:
			events = append(events, "gap")
		case watch.Cleared:
			events = append(events, "cleared")
		}
	}
	return events
}

func TestAWatchIsToldOnlyWhatIsCommitted(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	long := strings.Repeat("x", 300)
	s.result(s.aside(a, put("log", long)))
	m := s.watching(s.client().Watch(everything))

	held := s.delay(wire.Replicate, a, b)
	for _, tail := range []string{"1", "2"} {
		s.aside(a, kv.Op{Kind: kv.Append, Key: []byte("log"), Value: []byte(tail)})
	}
	late := s.client().Watch(everything)
	s.Run(2 * moment)
	require.Empty(t, told(m))
	require.Empty(t, late.Entries)

	held.mend()
	s.mirrored(m)
	s.mirrored(late)
	require.Equal(t, []string{"log=" + long + "1", "log=" + long + "12"}, told(m), "each edit comes as the value that it left")
}

func TestAWatchIsToldNothingOfARunThatHasNotEnded(t *testing.T) {
	s := beginRun(t, false)
	m := s.e.Watch(everything)
	s.Run(time.Second / 2)
	require.NotEqual(t, "1", string(m.Entries[sim.MirrorName(0, []byte(x))].Value))
	s.lost.mend()
	s.mirrored(m)
}

func TestAWatchGetsOnlyWhatItAskedFor(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	c, pattern, key := s.client(), everything, everything
	pattern.Databases, pattern.Pattern = 1<<2, []byte("u*")
	key.Pattern, key.Exact = []byte("u*"), true
	write := func(value string) {
		for _, space := range []kv.Space{0, 2, kv.LeaseSpace} {
			for _, key := range []string{"u*", "u1", "v"} {
				s.result(s.aside(a, kv.Op{Kind: kv.Put, Space: space, Key: []byte(key), Value: fmt.Append(nil, value, space)}))
			}
		}
	}
	write("old")
	byPattern, byKey, bare := s.watching(c.Watch(pattern)), s.watching(c.Watch(key)), s.watching(c.Watch(keysAlone))
	s.mirrored(byPattern)
	s.mirrored(byKey)
	write("new")
	s.Run(moment)
	require.Equal(t, []string{"u*=new2", "u1=new2"}, told(byPattern))
	require.Equal(t, []string{"u*=new0", "u*=new2"}, told(byKey))
	require.Equal(t, []string{"u*=", "u1=", "v=", "u*=", "u1=", "v="}, told(bare))
}

func TestAWatchMissesNothingInAHandover(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	m := s.watching(s.client().Watch(everything))
	var want []string
	var count func(*kv.Call)
	count = func(*kv.Call) {
		if len(want) < 1000 {
			want = append(want, fmt.Sprint("n=", len(want)+1))
			s.After(time.Millisecond, func() { s.Submit(a, []kv.Op{increment("n")}, count) })
		}
	}
	count(nil)
	s.place(c, b)
	s.place(b, a)
	require.Less(t, len(want), 1000, "the writes are to outlast the handovers")
	s.Run(3 * time.Second)
	s.mirrored(m)
	require.Equal(t, want, told(m))
}

func TestAWatchMissesNothingInABriefOutage(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	m := s.watching(s.client().Watch(everything))
	lost := s.drop(wire.KindParts)
	s.do(a, put("k", "1"))
	s.Run(2 * time.Second)
	require.False(t, m.CaughtUp, "it has heard nothing")
	lost.mend()
	s.do(a, put("k", "2"))
	s.mirrored(m)
	require.Equal(t, []string{"k=1", "k=2"}, told(m))
}

func TestAWatchCatchesUpWithWhatItHasMissed(t *testing.T) {
	for name, befall := range map[string]func(s *story, head *sim.Node){
		"its head crashes":    func(s *story, head *sim.Node) { head.Crash(); s.settle() },
		"its head forgets it": func(s *story, _ *sim.Node) { s.Run(15 * time.Second) },
		"its head is accused": func(s *story, head *sim.Node) { s.accuse(s.Nodes[1], id(head)); s.settle() },
	} {
		t.Run(name, func(t *testing.T) {
			s, a, _, _ := pairAndSpare(t)
			s.do(a, put("doomed", "1"))
			s.do(a, put("same", "1"))
			c := s.client()
			m, bare := s.watching(c.Watch(everything)), s.watching(c.Watch(keysAlone))
			c.Deaf = true
			s.do(a, put("k", "new"))
			s.do(a, remove("doomed"))
			befall(s, a)
			c.Deaf = false
			s.mirrored(m)
			require.Equal(t, []string{"gap", "found k=new", "found delete doomed"}, told(m))
			s.Run(time.Second)
			require.Equal(t, []string{"gap"}, told(bare))
		})
	}
}

func TestAMemberThatIsDeclaredDownEndsItsFeeds(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	m := s.watching(s.client().Watch(everything))
	old := id(a)
	s.accuse(b, old)
	s.await("a knows", func() bool { return id(a) != old })
	require.Zero(t, a.Machine().Feeds().Len())
	s.settle()
	s.mirrored(m)
}

func TestAWatchFollowsAFlush(t *testing.T) {
	s := tell(t, sim.Setup{})
	a := s.node()
	s.result(s.aside(a, put("k", "1")))
	m, bare := s.watching(a.Watch(everything)), s.watching(a.Watch(keysAlone))
	s.result(s.aside(a, kv.Op{Kind: kv.Clear}))
	s.result(s.aside(a, put("next", "2")))
	s.mirrored(m)
	require.Equal(t, []string{"delete k", "next=2"}, told(m))
	require.Equal(t, []string{"cleared", "next="}, told(bare))
}

func TestAStoppedWatcherCostsABoundedBacklog(t *testing.T) {
	limits := watch.Limits{Window: 500, Part: 100, Backlog: 4000, Assured: 200}
	s := tell(t, sim.Setup{Tune: func(t *core.Tuning) { t.Watch = limits }})
	a := s.node()
	c := s.client()
	stopped, keen := s.watching(c.Watch(everything)), s.watching(c.Watch(everything))
	stopped.Pause(true)
	const keys = 200
	for i := range keys {
		require.True(t, s.Until(time.Millisecond, begin(a, put(numbered(i))).answered))
		s.Run(time.Millisecond)
		require.LessOrEqual(t, a.Machine().Feeds().Backlog(), limits.Backlog)
	}
	s.mirrored(keen)
	require.Len(t, told(keen), keys)
	require.NotContains(t, told(keen), "gap")

	stopped.Pause(false)
	s.mirrored(stopped)
	require.Contains(t, told(stopped), "gap")

	stopped.Pause(true)
	s.fill(a, keys)
	s.Run(15 * time.Second)
	require.Equal(t, 1, a.Machine().Feeds().Len(), "in the end the head keeps nothing for it")
	stopped.Pause(false)
	s.mirrored(stopped)
}

func TestAValueLargerThanTheBacklogReachesAWatch(t *testing.T) {
	s := tell(t, sim.Setup{Tune: func(t *core.Tuning) { t.Watch = watch.Limits{Window: 500, Part: 100, Backlog: 4000, Assured: 200} }})
	a := s.node()
	s.do(a, put("large", strings.Repeat("x", 5000)))
	var write func(*kv.Call)
	write = func(*kv.Call) { s.After(time.Millisecond, func() { s.Submit(a, []kv.Op{increment("n")}, write) }) }
	write(nil)
	m := s.watching(s.client().Watch(everything))
	require.Len(t, m.Entries[sim.MirrorName(0, []byte("large"))].Value, 5000)
}

// vouchesForNothingSince requires that m's watermark does not pass the present for a while.
func (s *story) vouchesForNothingSince(m *sim.Mirror, why string) {
	s.t.Helper()
	now := s.Now()
	require.False(s.t, s.Until(3*watch.Interval, func() bool { return m.AsOf() > now }), why)
}

func TestAWatermarkWaitsForAWriteThatLastOwnerHasAnswered(t *testing.T) {
	s, a, b, _ := pairAndSpare(t)
	c := s.client()
	m := s.watching(c.Watch(everything))
	acks := s.delay(wire.Ack, b, a)
	s.do(c, put("k", "new"))
	s.vouchesForNothingSince(m, "the head has yet to commit k")
	acks.mend()
	s.mirrored(m)
}

func TestAWatermarkWaitsForATransactionThatHasBeenAnswered(t *testing.T) {
	s := openBank(t, false)
	m := s.watching(s.client().Watch(everything))
	unlocks := s.commitHalfway()
	s.vouchesForNothingSince(m, "y is about to change")
	unlocks.mend()
	s.mirrored(m)
}

func TestAHeadThatHasBeenReplacedVouchesForNothing(t *testing.T) {
	s, a, b, c := pairAndSpare(t)
	user := s.client()
	m := s.watching(user.Watch(everything))
	a.Lagging = true
	for _, n := range []*sim.Node{b, c} {
		s.sever(a, n)
		s.Cut(&n.Endpoint, &user.Endpoint, true)
	}
	s.accuse(b, id(a))
	s.do(b, put("k", "new"))
	s.vouchesForNothingSince(m, "only b knows of k")
	s.await("the watch says that it is behind", func() bool { return !m.CaughtUp })
}

func TestNothingIsKeptOrSentWithoutAWatch(t *testing.T) {
	s, a, _, _ := pairAndSpare(t)
	s.watching(s.client().Watch(everything)).Close()
	s.Run(moment)
	require.Zero(t, a.Machine().Feeds().Len()+a.Machine().Feeds().Backlog())
	parts, interests := s.drop(wire.KindParts), s.drop(wire.KindInterests)
	s.fill(a, 10)
	s.Run(time.Second)
	require.False(t, parts.struck() || interests.struck())
}

func TestAWatchTooManyIsRefused(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.node()
	c := s.client()
	var mirrors []*sim.Mirror
	for range 1025 {
		mirrors = append(mirrors, c.Watch(keysAlone))
	}
	s.Run(moment)
	refused := slices.DeleteFunc(mirrors, func(m *sim.Mirror) bool { return m.Err == nil })
	require.Len(t, refused, 1)
	require.ErrorIs(t, refused[0].Err, watch.ErrTooMany)
}

func TestAGridOfFormat1IsNotWatched(t *testing.T) {
	s := tell(t, sim.Setup{})
	s.Outdated = true
	s.node()
	require.ErrorIs(t, s.client().Watch(everything).Err, kv.ErrOldFormat)
}
