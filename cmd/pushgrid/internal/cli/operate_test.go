package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/node"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func (s *shell) await(condition func(operate.Survey) bool) {
	s.Helper()
	for !condition(jsonOf[operate.Survey](s, "status")) {
		time.Sleep(20 * time.Millisecond) // between polls; status fails once s.ctx ends
	}
}

func TestChangingTheNumberOfCopies(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 3})
	s.fill(1000)
	require.Regexp(t, `node-1 .* no\n`, s.ok("plan"))
	require.Regexp(t, `^32 segment copies would move(?s).*node-1 .* -> 32 .* yes\n`, s.ok("plan", "--owners", "3"))
	s.fails(exitBadInput, "owners", "0")
	s.fails(exitBadInput, "plan", "--owners", "8")

	for _, owners := range []int{3, 3, 1, 4, 2} {
		require.Equal(t, owners == 4, strings.Contains(s.ok("owners", fmt.Sprint(owners)), "once there are enough members"))
		s.await(func(v operate.Survey) bool {
			entries := 0
			for _, n := range v.Nodes {
				entries += n.Entries
			}
			return v.Settled && v.Owners == owners && entries == 1000*min(owners, 3)
		})
		s.ok("verify")
	}
}

func TestScalingAGrid(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 3})
	s.fill(1000)
	require.Regexp(t, `settled\n3 members, 32 segments, 2 owners each(?s).*node-3 +up`, s.ok("status"))
	require.Regexp(t, `slot +12182\nsegment +23, at epoch \d+\nowners +node-\d -> node-\d\n`, s.ok("locate", "foo"))
	before := jsonOf[operate.Survey](s, "status").Nodes[0].Log.Position

	require.Zero(t, jsonOf[operate.Plan](s, "plan").Copies)
	s.fails(exitNotFound, "plan", "--remove", "stranger")
	plan := jsonOf[operate.Plan](s, "plan", "--remove", "node-1")
	require.Equal(t, plan.Members[0].Before, plan.Load)
	require.Positive(t, plan.Bytes)
	require.Regexp(t, `16 segment copies would move(?s).*node-4 +0 -> 16`, s.ok("plan", "--add", "node-4"))
	small := jsonOf[operate.Plan](s, "plan", "--add", fmt.Sprint("node-4,capacity=", plan.Bytes/2)).Members[3]
	require.InEpsilon(t, small.Capacity*2/3, small.After.Bytes, 0.25)
	require.Contains(t, s.ok("plan", "--owners", "4", "--add", "node-4,capacity=1KiB"), "node-4 could not hold its share")
	s.fails(exitBadInput, "plan", "--add", "node-4,capacity=lots")
	s.await(func(v operate.Survey) bool { return v.Balance != nil && v.Balance.Bytes.Ratio > 0 })
	require.Regexp(t, `Most bytes: node-\d, with 1.\d\d times its share`, s.ok("status"))

	watching, stop := context.WithCancel(s.ctx)
	defer stop()
	r, w := io.Pipe()
	watched := make(chan int)
	go func() {
		watched <- Run(watching, "", []string{"watch", "--nats", s.URL(), "--from", fmt.Sprint(before + 1)}, Streams{Out: w, Err: w})
	}()
	_, err := s.AddNode(s.ctx)
	require.NoError(t, err)
	require.Equal(t, 16, jsonOf[operate.Survey](s, "wait", "--members", "4").Members[3].Copies)
	for lines := bufio.NewScanner(r); lines.Scan() && !strings.Contains(lines.Text(), "node-4 joins"); {
		require.NotContains(t, lines.Text(), "node-3 joins")
	}
	stop()
	go io.Copy(io.Discard, r) //nolint:errcheck // it only unblocks the command
	require.Equal(t, exitDone, <-watched)
	require.NoError(t, w.Close())

	s.ok("weight", "node-2", "0")
	s.ok("weight", "node-2", "0")
	require.Zero(t, jsonOf[operate.Survey](s, "wait").Members[1].Copies)
	for _, name := range []string{"node-1", "node-3"} {
		s.ok("leave", name)
		s.fails(exitNotFound, "leave", name)
	}
	require.Contains(t, s.fails(exitCondition, "leave", "node-4"), "--force")
	require.Equal(t, "1000\n", s.ok("count"))

	require.Regexp(t, `(?s)CREATED.*node-2 takes weight 0.*node-1 is leaving.*hands over.*node-1 has left`, s.ok("history"))
	require.Regexp(t, `3 members(?s).*node-1 +up`, s.ok("history", fmt.Sprint(before)))
	s.fails(exitNotFound, "history", "100000")
}

func TestVerifyDuringWritesAndAJoin(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 2})
	s.fill(1000)
	writing, stop := context.WithCancel(s.ctx)
	c, stopped := s.client(), make(chan error)
	go func() {
		var err error
		for i := 0; err == nil; i++ {
			_, err = c.Increment(writing, fmt.Sprint("n:", i%100), 1)
		}
		stopped <- err
	}()
	_, err := s.AddNode(s.ctx)
	require.NoError(t, err)
	require.Equal(t, testSegments, jsonOf[operate.Verdict](s, "verify").Equal)
	stop()
	require.ErrorIs(t, <-stopped, context.Canceled)
}

func TestRestartHold(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 3, StoreDir: t.TempDir()})
	s.fill(200)
	s.ok("restart-hold", "node-1", "--for", "1m")
	s.await(func(v operate.Survey) bool { return v.Members[0].Held && v.Members[0].Heads == 0 })
	require.NoError(t, s.Nodes()[0].Stop(s.ctx))
	s.await(func(v operate.Survey) bool { return len(v.Members) == 2 && v.Segments.MissingCopies > 0 })
	_, err := s.AddNode(s.ctx, func(c *node.Config) { c.Name = "node-1" })
	require.NoError(t, err)
	require.Zero(t, jsonOf[operate.Survey](s, "wait", "--members", "3").Segments.MissingCopies)
	s.ok("verify")
}

func TestAcceptLoss(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 3, Node: func(c *node.Config) { c.Grid.Owners = 1 }})
	s.fill(300)
	require.Contains(t, s.ok("accept-loss"), "no loss")
	victim := s.Nodes()[2]
	held := victim.Status().Entries
	victim.Kill()
	s.await(func(v operate.Survey) bool { return v.Segments.Unavailable > 0 })
	require.Regexp(t, `SEGMENTS UNAVAILABLE(?s).*Affects [\d.]+% of keys. Concerns node-.*accept-loss`, s.ok("status"))
	require.Contains(t, s.fails(exitUnavailable, "status", "--check"), "critical: Segments unavailable")
	s.fails(exitUnavailable, "verify")
	s.fails(exitUnavailable, "export")

	_, shown := s.pipe(strings.NewReader("no\n"), exitCondition, "accept-loss")
	require.Contains(t, shown, victim.Name())
	unavailable := jsonOf[operate.Survey](s, "status").Segments.Unavailable
	out, _ := s.pipe(strings.NewReader("yes\n"), exitDone, "accept-loss")
	require.Contains(t, out, fmt.Sprint(unavailable, " segments started again"))
	s.ok("wait")
	require.Equal(t, fmt.Sprintln(300-held), s.ok("count"))
}

func (s *shell) deleteLog() {
	js, err := jetstream.New(s.nc)
	require.NoError(s, err)
	require.NoError(s, js.DeleteStream(s.ctx, "PUSHGRID_default"))
}

func TestReseed(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 2})
	s.fill(300)
	require.Contains(t, s.fails(exitCondition, "reseed"), "healthy")
	s.deleteLog()
	require.Equal(t, []string{"node-1", "node-2"}, jsonOf[operate.Reseeded](s, "reseed").Nodes)
	_, err := s.AddNode(s.ctx)
	require.NoError(t, err)
	s.ok("wait", "--members", "3")
	require.Len(t, s.contents(), 300)
}

func TestReseedWaitsForEveryWitness(t *testing.T) {
	t.Parallel()
	s := newShell(t, embedded.Config{Nodes: 3})
	s.fill(300)
	s.deleteLog()
	s.Nodes()[2].Kill()
	require.Contains(t, s.fails(exitCondition, "reseed"), "node-3")
	s.ok("reseed", "--force")
	require.Len(t, jsonOf[operate.Survey](s, "wait").Members, 2)
	require.Len(t, s.contents(), 300)
}

func TestReseedFromStoresAlone(t *testing.T) {
	t.Parallel()
	stores := t.TempDir()
	withStore := func(c *node.Config) { c.StoreDir = filepath.Join(stores, c.Name) }
	before := newShell(t, embedded.Config{Nodes: 2, Node: withStore})
	before.fill(300)
	require.NoError(t, before.Close())

	s := newShell(t, embedded.Config{Node: withStore}) // a new NATS server, with no log
	started := make(chan error)
	for range 2 {
		go func() {
			_, err := s.AddNode(s.ctx)
			started <- err
		}()
	}
	require.Eventually(t, func() bool {
		return Run(s.ctx, "", []string{"reseed", "--nats", s.URL()}, Streams{Out: io.Discard, Err: io.Discard}) == exitDone
	}, 40*time.Second, 100*time.Millisecond)
	require.NoError(t, errors.Join(<-started, <-started))
	s.ok("wait", "--members", "2")
	require.Len(t, s.contents(), 300)
}
