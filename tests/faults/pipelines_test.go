package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// counters are keys of many slots, to which one client writes rising numbers.
type counters []string

func newCounters(prefix string) (keys counters) {
	for i := range 12 {
		keys = append(keys, fmt.Sprint(prefix, i))
	}
	return keys
}

// each returns a pipeline with one command for each key.
func (keys counters) each(name string, args ...string) (request []byte) {
	for _, key := range keys {
		request = resptest.AppendCommand(request, name, append([]string{key}, args...)...)
	}
	return request
}

func (keys counters) mset(round string) []byte {
	var pairs []string
	for _, key := range keys {
		pairs = append(pairs, key, round)
	}
	return resptest.AppendCommand(nil, "MSET", pairs...)
}

// numbers sends a pipeline, and returns the numbers in its replies. Any other text counts as 0.
func numbers(ctx context.Context, c *resptest.Client, request []byte, count int) (found []int, _ error) {
	defer c.Recycle()
	replies, err := c.Exchange(ctx, request, count)
	if err == nil && len(replies[0].Items) > 0 {
		replies = replies[0].Items
	}
	for i := 0; i < len(replies) && err == nil; i++ {
		number, _ := strconv.Atoi(string(replies[i].Text))
		found, err = append(found, number), replies[i].Err()
	}
	return found, err
}

// readBackwards reads a later write and then an earlier one, which must not be older.
func (keys counters) readBackwards(ctx context.Context, c *resptest.Client, random *rand.Rand) error {
	later := 1 + random.IntN(len(keys)-1)
	pair := counters{keys[later], keys[random.IntN(later)]}
	pipelines := [][]string{pair[:1], pair[1:]}
	if random.IntN(4) == 0 {
		pipelines = [][]string{pair}
	}
	var found []int
	for _, part := range pipelines {
		more, err := numbers(ctx, c, counters(part).each("GET"), len(part))
		if found = append(found, more...); err != nil {
			return err
		}
	}
	if found[0] > found[1] {
		return fmt.Errorf("%s had %d, and after that %s had %d", pair[0], found[0], pair[1], found[1])
	}
	return nil
}

func (keys counters) readAtOnce(ctx context.Context, c *resptest.Client, _ *rand.Rand) error {
	found, err := numbers(ctx, c, resptest.AppendCommand(nil, "MGET", keys...), 1)
	if err == nil && slices.Min(found) != slices.Max(found) {
		return fmt.Errorf("MGET saw a part of an MSET: %v", found)
	}
	return err
}

func TestNoReaderSeesAPipelineOutOfOrderOrAPartOfAnMSET(t *testing.T) {
	g := newGrid(t, setup{nodes: "abc"})
	sets, sums, msets := newCounters("set"), newCounters("sum"), newCounters("mset")
	type act func(context.Context, *resptest.Client, *rand.Rand) error
	write := func(replies int, request func(round string) []byte) act {
		round := 0
		return func(ctx context.Context, c *resptest.Client, _ *rand.Rand) error {
			round++
			_, err := numbers(ctx, c, request(strconv.Itoa(round)), replies)
			return err
		}
	}
	clients := []struct {
		node string
		act  act
	}{
		{"a", write(len(sets), func(round string) []byte { return sets.each("SET", round) })},
		{"a", write(len(sums), func(string) []byte { return sums.each("INCR") })},
		{"b", write(1, msets.mset)},
		{"a", sets.readBackwards}, {"b", sets.readBackwards}, {"b", sums.readBackwards}, {"a", msets.readAtOnce},
	}

	all, ctx := errgroup.WithContext(g.ctx)
	var over atomic.Bool
	defer over.Store(true)
	rounds := make([]atomic.Int64, len(clients))
	for i, client := range clients {
		c, random := &resptest.Client{Addr: g.nodes[client.node].RESP}, rand.New(rand.NewPCG(uint64(i), 0))
		all.Go(func() (err error) {
			defer c.Close()
			for ; err == nil && !over.Load(); rounds[i].Add(1) {
				err = client.act(ctx, c, random)
			}
			return err
		})
	}
	allWork := func() {
		for i := range rounds {
			for goal := rounds[i].Load() + 20; rounds[i].Load() < goal && ctx.Err() == nil; {
				time.Sleep(poll)
			}
		}
	}

	allWork()
	g.start("d")
	g.settle()
	allWork()
	g.kill("c")
	g.settle()
	allWork()
	over.Store(true)
	require.NoError(t, all.Wait())
	for i := range rounds {
		t.Logf("client %d: %d rounds", i, rounds[i].Load())
	}
}
