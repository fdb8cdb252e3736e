package program

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCollectorFollowsTheHeap(t *testing.T) {
	percent := func() uint64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	t.Setenv("GOMEMLIMIT", "1TiB")
	t.Setenv("GOGC", "100")
	limit, before := debug.SetMemoryLimit(-1), percent()
	TuneCollector(1e9, false)
	assert.Equal(t, limit, debug.SetMemoryLimit(-1), "the environment wins")
	assert.Equal(t, before, percent())

	t.Setenv("GOMEMLIMIT", "")
	t.Setenv("GOGC", "")
	onPush := TuneCollector(1e9, false)
	assert.EqualValues(t, 1.2e9+workingMemory, debug.SetMemoryLimit(-1))
	assert.Greater(t, percent(), uint64(100))

	pages := make([]byte, 256<<20)
	require.Eventually(t, func() bool { return percent() == slackPercent }, time.Minute, time.Millisecond)
	require.Eventually(t, func() bool { onPush(); return percent() == pushFactor*slackPercent }, time.Minute, time.Millisecond)
	require.Eventually(t, func() bool { return percent() == slackPercent }, time.Minute, time.Millisecond)
	runtime.KeepAlive(pages)
	require.Eventually(t, func() bool { return percent() > 100 }, time.Minute, time.Millisecond)
}

func TestAHeapNeverOutgrowsWhatItNeedsWhenFull(t *testing.T) {
	for _, full := range []uint64{16 << 20, 64 << 20, 8 << 30} {
		p := &pacer{full: full}
		p.receiving.Store(true)
		for live := full / 100; live < full; live += full / 100 {
			assert.LessOrEqual(t, live+p.slack(live), full+p.slack(full), "at %d of %d", live, full)
		}
	}
}

func TestFreedMemoryIsReturned(t *testing.T) {
	const forcedCycles = "/gc/cycles/forced:gc-cycles"
	before, onFreed := read(forcedCycles), ReturnFreedMemory()
	onFreed(worthReturning / 2)
	onFreed(worthReturning / 2)
	require.Eventually(t, func() bool { return read(forcedCycles) > before }, time.Minute, 10*time.Millisecond)
}
