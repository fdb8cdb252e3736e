package faults

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// One hash is half as large again as a node's memory. It shares a segment with a list, a
// sorted set and a string, which a writer keeps editing.
const (
	hashKey, listKey, scoresKey, logKey = "{large}hash", "{large}list", "{large}scores", "{large}log"

	fieldSize    = humanize.KiByte
	largeFields  = memoryLimit * 3 / 2 / fieldSize
	largeMembers = 20_000
)

func fieldValue(i int) string {
	value := make([]byte, fieldSize)
	_, _ = rand.NewChaCha8([32]byte{byte(i), byte(i >> 8)}).Read(value)
	return string(value)
}

func (g *grid) writeCollections(conn *redis.Client) {
	g.t.Helper()
	const perCommand = 500
	for first := 0; first < largeFields; first += perCommand {
		var fields, elements []any
		var scored []redis.Z
		for i := first; i < min(first+perCommand, largeFields); i++ {
			fields, elements, scored = append(fields, i, fieldValue(i)), append(elements, i), append(scored, redis.Z{Score: float64(i), Member: i})
		}
		g.must(conn.HSet(g.ctx, hashKey, fields...).Err())
		if first < largeMembers {
			g.must(conn.RPush(g.ctx, listKey, elements...).Err())
			g.must(conn.ZAdd(g.ctx, scoresKey, scored...).Err())
		}
	}
}

// editCollections makes one transaction after another. Stop returns how many there were.
func (g *grid) editCollections(conn *redis.Client) (stop func() int) {
	var writer sync.WaitGroup
	stopped, edits := make(chan struct{}), 0
	writer.Go(func() {
		for ; !g.t.Failed(); edits++ {
			select {
			case <-stopped:
				return
			default:
			}
			_, err := conn.TxPipelined(g.ctx, func(p redis.Pipeliner) error {
				p.LMove(g.ctx, listKey, listKey, "LEFT", "RIGHT")
				p.ZIncrBy(g.ctx, scoresKey, largeMembers, strconv.Itoa(edits%largeMembers))
				p.Append(g.ctx, logKey, "+")
				return nil
			})
			assert.NoError(g.t, err)
		}
	})
	stop = sync.OnceValue(func() int {
		close(stopped)
		writer.Wait()
		return edits
	})
	g.t.Cleanup(func() { stop() })
	return stop
}

func (g *grid) checkCollections(conn *redis.Client, edits int) {
	g.t.Helper()
	require.Equal(g.t, strings.Repeat("+", edits), conn.Get(g.ctx, logKey).Val())
	for _, members := range [][]string{conn.LRange(g.ctx, listKey, 0, -1).Val(), conn.ZRange(g.ctx, scoresKey, 0, -1).Val()} {
		require.Len(g.t, members, largeMembers)
		for i, member := range members {
			require.Equal(g.t, strconv.Itoa((i+edits)%largeMembers), member)
		}
	}
	seen := map[int]bool{}
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		page, next, err := conn.HScan(g.ctx, hashKey, cursor, "", 500).Result()
		g.must(err)
		for pair := range slices.Chunk(page, 2) {
			field, _ := strconv.Atoi(pair[0])
			require.True(g.t, pair[1] == fieldValue(field), "the value of field %d", field)
			seen[field] = true
		}
		cursor = next
	}
	require.Equal(g.t, largeFields, len(seen))
}

func TestCollectionsLargerThanMemoryLiveThroughAJoinAKillAndARestart(t *testing.T) {
	g := newGrid(t, setup{nodes: "a", stores: true, flags: []string{limited, "--segments=8"}})
	conn := g.redis("a")
	g.writeCollections(conn)
	stop := g.editCollections(conn)

	g.start("b")
	g.settle()
	share := g.status("b").Bytes
	require.Greater(t, share, int64(memoryLimit*3/2))

	g.kill("b")
	g.settle()
	g.restart("b")
	g.settle()
	received := g.status("b").Counters.ReceivedBytes
	t.Logf("b received %s of %s on its return", size(received), size(share))
	assert.Less(t, received, share/10)
	edits := stop()
	g.pushgrid("verify")

	g.kill("a", "b")
	g.restart("a", "b")
	g.settle()
	g.kill("a") // What is read now has been pushed, and been on disk.
	g.settle()
	conn = g.redis("b")
	g.checkCollections(conn, edits)
	g.checkMemory()

	g.must(conn.Del(g.ctx, hashKey, listKey, scoresKey, logKey).Err())
	g.until("the trees are freed", func() bool { return g.status("b").Bytes == 0 })
	assert.Zero(t, g.status("b").Counters.Expired)
	t.Logf("%d edits", edits)
}
