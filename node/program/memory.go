package program

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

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
)

// TuneCollector fits Go's collector to a process whose stores may take so much
// memory in all. GOMEMLIMIT and GOGC in the environment each override their part.
func TuneCollector(stores node.Size) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(stores) + int64(stores)/100*slackPercent + workingMemory)
	}
	if os.Getenv("GOGC") == "" {
		pace([]metrics.Sample{{Name: "/gc/heap/live:bytes"}})
	}
}

// pace sets the collector's percentage now, and again after every cycle.
func pace(live []metrics.Sample) {
	metrics.Read(live)
	debug.SetGCPercent(gcPercent(live[0].Value.Uint64()))
	// Garbage at once. It holds a pointer, so that it shares its block with nothing.
	runtime.AddCleanup(new(*byte), pace, live)
}

func gcPercent(live uint64) int {
	return max(slackPercent, int(100*minSlack/max(live, smallestHeap)))
}
