package faults

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAJoinAndALeaveShowClientsNoError(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	g.start("d")
	g.settle()
	g.stop("d")
	g.settle()

	g.checkClients()
	g.checkEvictions()
}

func TestASecondKillLosesNothing(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abcd"})
	g.startClients()

	for _, name := range []string{"a", "c"} {
		g.kill(name)
		g.settle()
		g.work()
	}

	g.checkClients("a", "c", anyNode)
	g.checkEvictions("a", "c")
}

// Each node has a client throughout, so each is read through from its first instant.
func TestNodesRestartFasterThanFailuresAreDetected(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	for _, name := range g.running() {
		g.restart(name)
		g.settle()
	}

	g.checkClients("a", "b", "c", anyNode)
}

func TestARestartedNodeNeverAnswersFromItsOldCopies(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", stores: true})
	g.write(sample)
	g.kill("a")
	newer := sample
	newer.Edition++
	g.write(newer)

	conn := g.redis("a")
	g.restart("a")
	for i, answers := 0, 0; answers < stretch || !g.status("a").Settled; i = (i + 1) % newer.Keys {
		g.must(g.ctx.Err())
		value, err := conn.Get(g.ctx, newer.Key(i)).Bytes()
		if err != nil && answers == 0 {
			require.NotErrorIs(t, err, redis.Nil)
			time.Sleep(time.Millisecond)
			continue
		}
		g.must(err)
		require.Equal(t, newer.Value(i), value, newer.Key(i))
		answers++
	}
	g.checkData(newer)
}

func TestEveryNodeIsReplacedByAStranger(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()

	for _, old := range g.running() {
		g.start("new-" + old)
		g.joined("new-" + old)
		g.addClient("new-" + old)
		g.stop(old)
	}
	g.settle()

	g.checkClients("a", "b", "c")
	g.checkEvictions()
}

func TestFourOfFiveNodesLeaveAtOnce(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abcde"})
	g.startClients()

	g.stop("a", "b", "c", "d")
	g.settle()

	g.checkClients("a", "b", "c", "d")
}

func TestNoNodeHangsWhenAllLeaveAtOnce(t *testing.T) {
	t.Parallel()
	// A node that waited for somewhere to go would outlast the story.
	g := newGrid(t, setup{nodes: "abcde", flags: []string{"--leave-timeout=1h"}})
	g.startClients()

	g.stop(g.running()...)
}

func TestTwoJoinsOverlapALeave(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{slowPushes}})
	g.startClients()

	g.beginJoin("d")
	g.start("e")
	g.stop("a")
	g.settle()

	g.checkClients("a")
	g.checkEvictions()
}

func TestAWholeRackOrMachineIsKilled(t *testing.T) {
	t.Parallel()
	for _, label := range []string{"rack", "machine"} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			g := newGrid(t, setup{})
			for name, place := range map[string]int{"a": 1, "b": 1, "c": 2, "d": 2, "e": 3} {
				g.startWith(name, fmt.Sprintf("--%s=%d", label, place))
			}
			g.settle()
			g.startClients()

			g.kill("a", "b")
			g.settle()

			g.checkClients("a", "b", anyNode)
			g.checkEvictions("a", "b")
		})
	}
}

func TestARollingRestartShowsOtherClientsNoError(t *testing.T) {
	t.Parallel()
	for _, stores := range []bool{false, true} {
		t.Run(fmt.Sprint("stores=", stores), func(t *testing.T) {
			t.Parallel()
			g := newGrid(t, setup{nodes: "abcde", stores: stores})
			g.startClients()

			// A node's own client is taken off it first, as a load balancer would.
			for _, name := range g.running() {
				g.pushgrid("restart-hold", name)
				g.retire[name]()
				g.stop(name)
				g.restart(name)
				g.pushgrid("wait")
				g.joined(name)
				g.addClient(name)
			}
			g.settle()

			g.checkClients()
			g.checkEvictions()
		})
	}
}

// This one runs alone, since it takes all the processor there is.
func TestNodesStartedAtOneInstantFormOneGrid(t *testing.T) {
	for _, count := range []int{3, 10, 30} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			g := newGrid(t, setup{})
			for i := range count {
				name := fmt.Sprintf("n%02d", i)
				g.start(name)
				g.signal(syscall.SIGSTOP, name)
			}
			began := time.Now()
			g.signal(syscall.SIGCONT, g.running()...)
			g.settle()
			log := g.logState()
			t.Logf("settled after %v and %d log entries; the log holds %s", time.Since(began).Round(time.Millisecond), log.LastSeq, size(log.Bytes))

			g.logHeartbeats()
			assert.Equal(t, log.LastSeq, g.logState().LastSeq, "a settled grid appends nothing")
			g.write(sample)
			g.checkData(sample)
			g.checkEvictions()
		})
	}
}

// logHeartbeats listens to ten rounds of heartbeats.
func (g *grid) logHeartbeats() {
	g.t.Helper()
	nodes := len(g.nodes)
	heard := make(chan *nats.Msg, 10*nodes)
	subscription, err := g.nc.ChanSubscribe(g.subjects.Heartbeats(), heard)
	g.must(err)
	began := time.Now()
	g.until("heartbeats are heard", func() bool { return len(heard) == cap(heard) })
	g.must(subscription.Unsubscribe())
	rate, bytes := float64(cap(heard))/time.Since(began).Seconds(), len((<-heard).Data)
	g.t.Logf("%.0f heartbeats a second, of %d bytes; NATS delivers %s a second in all", rate, bytes, size(int(rate)*bytes*nodes))
}
