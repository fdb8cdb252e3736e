package program

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/node"
)

const (
	// slackPercent is how far the heap may outgrow its live part. Go's usual 100 would
	// double a node's size, and pages hold so few pointers that a cycle is cheap.
	slackPercent = 20
	// minSlack keeps a small heap from being collected constantly.
	minSlack = 32 << 20
	// smallestHeap is what the runtime applies the percentage to, at the least.
	smallestHeap = 4 << 20
	// workingMemory is allowed beyond the stores, for connections and messages.
	workingMemory = 96 << 20
	// hugeHeap bounds the heap on huge pages. The runtime spends 1/1024 of it on tables.
	hugeHeap = 1 << 30
	// A process that allocates less than lullBytes in lull has ended a burst of work.
	lull, lullBytes = 300 * time.Millisecond, 256 << 10
)

// TuneCollector fits Go's collector to a process whose stores may take so much
// memory in all. GOMEMLIMIT and GOGC in the environment each override their part.
func TuneCollector(stores node.Size) {
	preferHugePages(min(int64(stores), hugeHeap))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(stores) + int64(stores)/100*slackPercent + workingMemory)
	}
	if os.Getenv("GOGC") == "" {
		new(pacer).pace()
	}
}

// pacer sets the collector's percentage after every cycle, and gives the slack back
// to the system when a burst of work has ended.
type pacer struct {
	// watching is set from a cycle until the lull after it has been dealt with.
	watching atomic.Bool
}

func (p *pacer) pace() {
	debug.SetGCPercent(gcPercent(read("/gc/heap/live:bytes")))
	// Garbage at once. It holds a pointer, so that it shares its block with nothing.
	runtime.AddCleanup(new(*byte), (*pacer).pace, p)
	if p.watching.CompareAndSwap(false, true) {
		go p.awaitLull()
	}
}

func (p *pacer) awaitLull() {
	defer p.watching.Store(false)
	const allocated = "/gc/heap/allocs:bytes"
	for busy := true; busy; {
		before := read(allocated)
		time.Sleep(lull)
		busy = read(allocated)-before > lullBytes
	}
	if held := read("/memory/classes/heap/objects:bytes") + read("/memory/classes/heap/free:bytes"); held > read("/gc/heap/live:bytes")+minSlack/4 {
		debug.FreeOSMemory()
	}
}

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func gcPercent(live uint64) int {
	return max(slackPercent, int(100*minSlack/max(live, smallestHeap)))
}
