package kv

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sizedGrid has so many entries in each segment, at positions 0, 1, 2 and so on.
type sizedGrid struct {
	sizes []int
	fails map[int]error

	trips, visited, widest int
}

func (g *sizedGrid) Segments() int { return len(g.sizes) }

func keyAt(segment int, p Position) string { return fmt.Sprintf("%d/%d", segment, p) }

func (g *sizedGrid) Do(_ context.Context, calls []Call) {
	g.trips, g.widest = g.trips+1, max(g.widest, len(calls))
	for i := range calls {
		op := calls[i].Ops[0]
		if calls[i].Err = g.fails[op.Segment]; calls[i].Err != nil {
			continue
		}
		var r Result
		switch size := g.sizes[op.Segment]; op.Kind {
		case Count:
			r.Number = int64(size)
		case Clear:
			g.sizes[op.Segment] = 0
		default:
			for r.Cursor = op.Cursor; int(r.Cursor) < size && r.Number < op.Number; r.Cursor++ {
				if key := []byte(keyAt(op.Segment, r.Cursor)); op.Key == nil || Match(op.Key, key) {
					r.Entries = append(r.Entries, Entry{Key: key})
				}
				r.Number++
			}
			if g.visited += int(r.Number); int(r.Cursor) >= size {
				r.Cursor = 0
			}
		}
		calls[i].Results = []Result{r}
	}
}

func uniform(segments, size int) *sizedGrid {
	g := &sizedGrid{sizes: make([]int, segments)}
	for i := range g.sizes {
		g.sizes[i] = size
	}
	return g
}

func scanKeys(t *testing.T, ex Executor, opts ScanOptions) (keys []string) {
	for entry, err := range ScanAll(t.Context(), ex, opts) {
		require.NoError(t, err)
		keys = append(keys, string(entry.Key))
	}
	return keys
}

func TestScanReturnsEachSelectedKeyOnce(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		g, every := uniform(1+rng.IntN(100), 0), 1+rng.IntN(3)
		opts := ScanOptions{Count: rng.IntN(30), Values: seed%2 == 0, Only: func(s int) bool { return (s+1)%every == 0 }}
		var want []string
		for segment := range g.sizes {
			g.sizes[segment] = rng.IntN(1 << rng.IntN(7))
			for p := 0; p < g.sizes[segment] && opts.Only(segment); p++ {
				want = append(want, keyAt(segment, Position(p)))
			}
		}
		require.Equal(t, want, scanKeys(t, g, opts), "seed %d", seed)
	}
}

func TestScanOfASparseGridTakesOnePage(t *testing.T) {
	g := uniform(1024, 0)
	g.sizes[3], g.sizes[900] = 1, 2
	entries, next, err := ScanPage(t.Context(), g, ScanOptions{Count: 10}, 0)
	require.NoError(t, err)
	assert.Len(t, entries, 3)
	assert.Zero(t, next)
	assert.LessOrEqual(t, g.trips, 24)
	assert.LessOrEqual(t, g.widest, scanWidth)
}

func TestScanWastesLittle(t *testing.T) {
	for _, size := range []int{1, 7, 99, 100, 101, 500} {
		g := uniform(128, size)
		keys := scanKeys(t, g, ScanOptions{Count: 100})
		assert.LessOrEqual(t, g.visited, len(keys)*11/10, "%d to a segment", size)
	}
}

func TestAScanTakesOneTripAPageOnceItKnowsTheDensity(t *testing.T) {
	const pages = 100
	g := uniform(10*pages, 98)
	scanKeys(t, g, ScanOptions{Count: 1000})
	assert.LessOrEqual(t, g.trips, pages+3)
}

func TestScanPageCountsEntriesThatDoNotMatch(t *testing.T) {
	entries, next, err := ScanPage(t.Context(), uniform(4, 100), ScanOptions{Pattern: []byte("3/*"), Count: 10}, 0)
	require.NoError(t, err)
	assert.Empty(t, entries)
	assert.EqualValues(t, 10, next)
}

func TestScanPastTheLastSegmentIsOver(t *testing.T) {
	entries, next, err := ScanPage(t.Context(), uniform(4, 1), ScanOptions{}, 1<<63)
	require.NoError(t, err)
	assert.Empty(t, entries)
	assert.Zero(t, next)
}

func TestAnUnavailableSegmentFailsScanAndCount(t *testing.T) {
	g := uniform(8, 5)
	g.fails = map[int]error{6: NotApplied(ErrUnavailable)}
	var last error
	for _, err := range ScanAll(t.Context(), g, ScanOptions{Count: 4}) {
		last = err
	}
	assert.ErrorIs(t, last, ErrUnavailable)

	_, err := CountAll(t.Context(), g, nil)
	assert.ErrorIs(t, err, ErrUnavailable)
	count, err := CountAll(t.Context(), g, func(segment int) bool { return segment < 3 })
	require.NoError(t, err)
	assert.EqualValues(t, 15, count)
}

func TestClearAllSaysHowFarItGot(t *testing.T) {
	g := uniform(3, 5)
	g.fails = map[int]error{1: NotApplied(ErrUnavailable)}
	assert.ErrorIs(t, ClearAll(t.Context(), g, func(segment int) bool { return segment == 1 }), ErrNotApplied)
	assert.NoError(t, ClearAll(t.Context(), g, func(segment int) bool { return segment == 0 }))
	assert.Equal(t, []int{0, 5, 5}, g.sizes)

	err := ClearAll(t.Context(), g, nil)
	assert.ErrorIs(t, err, ErrOutcomeUnknown)
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.NotErrorIs(t, err, ErrNotApplied)
}

func TestTallyNeverSaysNotAppliedOfAPartialWrite(t *testing.T) {
	for _, other := range []error{nil, OutcomeUnknown(ErrTimeout)} {
		var tally Tally
		tally.Add(other)
		tally.Add(NotApplied(errors.New("cancelled")))
		assert.ErrorIs(t, tally.Err(), ErrOutcomeUnknown)
		assert.NotErrorIs(t, tally.Err(), ErrNotApplied)
		assert.NotContains(t, tally.Err().Error(), "not applied")
	}
}
