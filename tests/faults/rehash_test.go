package faults

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/tests/internal/workload"
)

func TestAJoinerFreezesJustAfterItsJoin(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{slowPushes}})
	g.startClients()

	g.start("d")
	g.untilEvery(time.Millisecond, "d has joined", func() bool { return len(g.status("a").Members) == 4 })
	g.signal(syscall.SIGSTOP, "d")
	g.addClient("d")
	g.work()
	g.settleWithout("d")
	g.signal(syscall.SIGCONT, "d")
	g.settle()

	g.checkClients("d", anyNode)
	g.checkEvictions("d")
}

func TestOneEndOfAPushIsKilled(t *testing.T) {
	t.Parallel()
	const pusher, receiver = "pusher", "receiver"
	bulk := workload.Dataset{Prefix: "bulk", Keys: 6000, ValueSize: humanize.KiByte}
	for _, victim := range []string{pusher, receiver} {
		// The last percent has to last long enough to be seen.
		for percent, rate := range map[int]string{10: "512KiB", 50: "512KiB", 99: "128KiB"} {
			t.Run(fmt.Sprint(victim, " at ", percent), func(t *testing.T) {
				t.Parallel()
				g := newGrid(t, setup{nodes: "ab"})
				g.startWith(pusher, "--rehash-rate="+rate)
				g.settle()
				g.write(bulk)
				g.startClients()

				g.beginJoin(receiver)
				var pushed float64
				g.untilEvery(10*time.Millisecond, "the push has come far enough", func() bool {
					pushed = 100 * g.pushed(pusher)
					return pushed >= float64(percent)
				})
				g.kill(victim)
				t.Logf("killed at %.1f%%", pushed)
				g.settle()

				g.checkClients(victim, anyNode)
				g.checkData(bulk)
				g.checkEvictions(victim)
			})
		}
	}
}

func TestKeysDeletedDuringAJoinDoNotReturn(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{slowPushes}})
	g.write(sample)

	g.beginJoin("d")
	g.must(sample.Delete(g.ctx, g.client))
	g.settle()
	g.kill("a")
	g.settle()

	g.must(sample.VerifyAbsent(g.ctx, g.client))
	g.checkData()
}

func TestDeadlinesSurviveTwoMoves(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "ab"})
	deadlines := map[string]time.Time{}
	for i := range 200 {
		result := g.client.Run(g.ctx, client.Put(sample.Key(i), sample.Value(i), client.TTL(time.Hour+time.Duration(i)*time.Second)))
		g.must(result.Err)
		require.NotZero(t, result.Deadline)
		deadlines[sample.Key(i)] = result.Deadline
	}

	for _, newcomers := range [][]string{{"c", "d"}, {"e", "f"}} {
		old := g.running()
		g.start(newcomers...)
		g.joined(newcomers...)
		g.stop(old...)
		g.settle()
	}

	for key, deadline := range deadlines {
		entry, err := g.client.Get(g.ctx, key)
		g.must(err)
		assert.Equal(t, deadline, entry.Deadline, key)
	}
}

func TestAnExpiredKeyStaysSoWhenItsHeadIsKilled(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	head := ownersOf(g.state(), "{brief}")[0]
	keys := []string{"{brief}read", "{brief}unread"}
	for _, key := range slices.Backward(keys) {
		_, err := g.client.Put(g.ctx, key, []byte("value"), client.TTL(300*time.Millisecond))
		g.must(err)
	}

	g.until("a key has expired", func() bool {
		_, err := g.client.Get(g.ctx, keys[0])
		return errors.Is(err, client.ErrNotFound)
	})
	g.kill(head)

	for _, key := range keys {
		_, err := g.client.Get(g.ctx, key)
		assert.ErrorIs(t, err, client.ErrNotFound, key)
	}
}

func TestAMoveEndsUnderFullWriteLoad(t *testing.T) {
	// Pushes are far slower than writes, which all go to four segments.
	g := newGrid(t, setup{nodes: "ab", flags: []string{"--rehash-rate=1MiB"}})
	var hot []workload.Dataset
	for i := range 4 {
		hot = append(hot, workload.Dataset{Prefix: fmt.Sprintf("{hot%d}", i), Keys: 1000, ValueSize: humanize.KiByte})
	}
	g.write(hot...)
	flood := workload.StartFlood(g.ctx, g.client, hot...)

	// Once the first two have left, every key has moved.
	began := time.Now()
	g.start("c", "d")
	g.joined("c", "d")
	g.stop("a", "b")
	g.settle()
	t.Logf("moved in %v, during %d writes", time.Since(began).Round(time.Millisecond), flood.Writes())

	g.must(flood.Stop())
	g.checkData(flood.Data...)
	g.checkEvictions()
}

func TestAScanAcrossRehashesMissesNoKey(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc"})
	g.startClients()
	changes := []func(){
		func() { g.start("d", "e"); g.joined("d", "e") },
		func() { g.stop("a") },
		func() { g.settle(); g.kill("b") },
		g.settle,
	}

	// Both scans advance by a fifth of the keys between two changes.
	pattern, fifth := sample.Prefix+":*", sample.Keys/5
	cursor := g.redis("c").Scan(g.ctx, 0, pattern, 100).Iterator()
	next, stop := iter.Pull(cursor.Vals(g.ctx))
	defer stop()
	var byGo, byRedis, all []string
	for entry, err := range g.client.Keys(g.ctx, pattern) {
		g.must(err)
		key, _ := next()
		byGo, byRedis = append(byGo, entry.Key), append(byRedis, key)
		if len(byGo)%fifth == 0 && len(changes) > 0 {
			changes[0]()
			changes = changes[1:]
		}
	}
	_, more := next()
	assert.False(t, more, "the Redis scan has keys to spare")
	g.must(cursor.Err())

	for i := range sample.Keys {
		all = append(all, sample.Key(i))
	}
	slices.Sort(all)
	assert.Equal(t, all, slices.Sorted(slices.Values(byGo)))
	assert.Equal(t, all, slices.Sorted(slices.Values(byRedis)))
	g.checkClients("a", "b", anyNode)
}

func TestAnEarlierWriteNeverWins(t *testing.T) {
	t.Parallel()
	g := newGrid(t, setup{nodes: "abc", flags: []string{slowPushes}})
	g.write(sample)
	conn := g.redis("a")

	g.beginJoin("d")
	for round := 0; !g.status("d").Settled; round++ {
		pipeline := conn.Pipeline()
		var written, deleted []*redis.StringCmd
		for i := range 20 {
			key := fmt.Sprint("fresh:", round, ":", i)
			pipeline.Set(g.ctx, key, "first", 0)
			pipeline.Set(g.ctx, key, "second", 0)
			written = append(written, pipeline.Get(g.ctx, key))
			pipeline.Del(g.ctx, key)
			deleted = append(deleted, pipeline.Get(g.ctx, key))
		}
		_, err := pipeline.Exec(g.ctx)
		require.ErrorIs(t, err, redis.Nil)
		for i := range written {
			require.Equal(t, "second", written[i].Val())
			require.ErrorIs(t, deleted[i].Err(), redis.Nil)
		}
	}

	keys, err := g.client.Count(g.ctx)
	g.must(err)
	assert.EqualValues(t, sample.Keys, keys)
	g.checkData(sample)
}
