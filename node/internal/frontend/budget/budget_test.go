package budget_test

import (
	"context"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

// sized is a grid in which each key is the length of its value.
type sized struct{ trips, sent int }

var zeros = make([]byte, kv.MaxValueSize)

func (*sized) Segments() int { return 1 }

func (g *sized) Do(_ context.Context, calls []kv.Call) {
	g.trips++
	for i := range calls {
		c := &calls[i]
		if size, _ := strconv.Atoi(string(c.Ops[0].Key)); size > c.Room {
			c.Needs, c.Err = size, kv.ErrNoRoom
		} else {
			c.Results, c.Needs, c.Err = []kv.Result{{Value: zeros[:size]}}, 0, nil
			g.sent++
		}
	}
}

func gets(n, size int) []kv.Call {
	calls := make([]kv.Call, n)
	for i := range calls {
		calls[i].Ops = []kv.Op{{Kind: kv.Get, Key: []byte(strconv.Itoa(size))}}
	}
	return calls
}

func requireIdle(t *testing.T, b *budget.Budget) {
	t.Helper()
	taken, waiting := b.Usage()
	require.Zero(t, taken)
	require.Zero(t, waiting)
}

func TestSmallValuesTakeOneTrip(t *testing.T) {
	b, grid := budget.New(budget.Default), new(sized)
	a, calls := b.Open(), gets(1024, 1000)
	require.Equal(t, len(calls), a.Do(t.Context(), grid, calls, 1))
	require.Equal(t, 1, grid.trips)
	require.Equal(t, 1024*1000, a.Held())
	a.Written(calls)
	requireIdle(t, b)
}

func TestAPipelineOfLargeValuesRunsInPartsAndFetchesEachOnce(t *testing.T) {
	b, grid := budget.New(budget.Default), new(sized)
	a := b.Open()
	for calls := gets(1000, 1<<20); len(calls) > 0; {
		finished := a.Do(t.Context(), grid, calls, 1)
		require.LessOrEqual(t, a.Held(), budget.Default/4)
		require.Len(t, calls[finished-1].Results[0].Value, 1<<20)
		a.Written(calls[:finished])
		calls = calls[finished:]
	}
	require.Equal(t, 1000, grid.sent)
	requireIdle(t, b)
}

func TestOneReplyIsLimitedToTheSizeOfACall(t *testing.T) {
	a, calls := budget.New(budget.Default).Open(), gets(5, kv.MaxValueSize)
	a.Over(new(sized)).Do(t.Context(), calls)
	require.ErrorIs(t, calls[4].Err, kv.ErrCallTooLarge)
	require.Zero(t, a.Held())

	a.Over(new(sized)).Do(t.Context(), calls[:4])
	require.NoError(t, calls[3].Err)
	require.Equal(t, kv.MaxCallSize, a.Held())
}

func TestClientsThatDoNotReadStarveNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // A wait is reported as a deadlock.
		b := budget.New(budget.Default)
		b.Open().Do(t.Context(), new(sized), gets(10, kv.MaxValueSize), 1)
		for range 100 {
			b.Open().Do(t.Context(), new(sized), gets(500, 100_000), 1)
		}
		for _, size := range []int{10, 100_000, kv.MaxValueSize} {
			a, calls := b.Open(), gets(1, size)
			a.Do(t.Context(), new(sized), calls, 1)
			require.Len(t, calls[0].Results[0].Value, size)
			a.Written(calls)
		}
	})
}

func TestAThirdLargeCallWaitsItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(1 << 20)
		first, second, third := b.Open(), b.Open(), b.Open()
		require.NoError(t, first.Take(t.Context(), 2<<20))
		require.NoError(t, second.Take(t.Context(), 2<<20))
		require.False(t, first.InTheWay())

		ctx, cancel := context.WithCancel(t.Context())
		go func() { assert.ErrorIs(t, b.Open().Take(ctx, 2<<20), context.Canceled) }()
		synctest.Wait()
		go func() { assert.NoError(t, third.Take(t.Context(), 2<<20)) }()
		cancel()
		synctest.Wait()
		require.True(t, first.InTheWay())
		require.Zero(t, third.Held())

		first.GiveAll()
		synctest.Wait()
		require.Equal(t, 2<<20, third.Held())
	})
}

func TestAccountsThatHoldAndAskForMoreNeverDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(1 << 20)
		var clients sync.WaitGroup
		for seed := range uint64(32) {
			clients.Go(func() {
				a, random := b.Open(), rand.New(rand.NewPCG(seed, 0))
				for range 200 {
					a.TakeSpare(random.IntN(1 << 20))
					for range 3 {
						assert.NoError(t, a.Take(t.Context(), random.IntN(1<<random.IntN(21))))
					}
					taken, _ := b.Usage()
					assert.LessOrEqual(t, taken, 1<<20)
					a.GiveAll()
				}
			})
		}
		clients.Wait()
		requireIdle(t, b)
	})
}
