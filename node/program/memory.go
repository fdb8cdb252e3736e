package program

import (
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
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
	// What a push brings stays, so collecting as the heap grows by it would find little,
	// and take the processor when it is busiest. Without a disk store the slack is
	// then pushFactor times as large.
	pushFactor = 5
	// A node whose memory is nearly full is a cache, to which slack is lost hits. It
	// makes do with these. One with a disk store makes too much garbage for that.
	fullPercent, fullSlack = 5, 3 << 20
	// smallestHeap is what the runtime applies the percentage to, at the least.
	smallestHeap = 4 << 20
	// workingMemory is allowed beyond the stores, for connections and messages.
	workingMemory = 96 << 20
	// A process that allocates less than lullBytes in lull has ended a burst of work.
	lull, lullBytes = 300 * time.Millisecond, 256 << 10
	// Freed memory is returned once there is worthReturning of it, and no more has come
	// for quietPeriod.
	worthReturning, quietPeriod = 16 << 20, time.Second
)

// The runtime's metrics.
const (
	allocated   = "/gc/heap/allocs:bytes"
	liveHeap    = "/gc/heap/live:bytes"
	heapObjects = "/memory/classes/heap/objects:bytes"
	freeHeap    = "/memory/classes/heap/free:bytes"
)

// TuneCollector fits Go's collector to a process whose stores may take so much
// memory in all, and may be durable. GOMEMLIMIT and GOGC in the environment each override their part.
//
// It returns a node.Config.OnPush, which puts collections off while copies arrive.
func TuneCollector(stores node.Size, durable bool) (onPush func()) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(stores) + int64(stores)/100*slackPercent + workingMemory)
	}
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	p := &pacer{full: uint64(stores)}
	if durable {
		p.full = math.MaxUint64
	}
	p.pace()
	return p.notePush
}

// ReturnFreedMemory returns a node.Config.OnMemoryFreed that gives the memory back to
// the system. Without it, an idle process may not collect garbage for minutes.
func ReturnFreedMemory() func(bytes int64) {
	var freed atomic.Int64
	quiet := time.AfterFunc(math.MaxInt64, func() {
		freed.Store(0)
		debug.FreeOSMemory()
	})
	return func(bytes int64) {
		if freed.Add(bytes) >= worthReturning {
			quiet.Reset(quietPeriod)
		}
	}
}

// pacer sets the collector's percentage after every cycle, and gives the slack back
// to the system when a burst of work has ended.
type pacer struct {
	// full is the live heap at which the stores are full.
	full uint64
	// watching is set from a cycle until the lull after it has been dealt with.
	watching atomic.Bool
	// receiving is set from a push's first frame until a lull. pushed says that there has
	// been a frame since that was last looked at.
	receiving, pushed atomic.Bool
	// setting keeps a percentage that is out of date from being set last.
	setting sync.Mutex
}

func (p *pacer) notePush() {
	if p.pushed.Store(true); p.receiving.CompareAndSwap(false, true) {
		go func() {
			for p.setPercent(); p.pushed.Swap(false); {
				time.Sleep(lull)
			}
			p.receiving.Store(false)
			p.setPercent()
		}()
	}
}

func (p *pacer) setPercent() {
	p.setting.Lock()
	defer p.setting.Unlock()
	live := read(liveHeap)
	debug.SetGCPercent(int(100 * p.slack(live) / max(live, smallestHeap)))
}

func (p *pacer) pace() {
	p.setPercent()
	// Nothing refers to this object, so the next collection frees it and calls pace again. It
	// is a pointer because the runtime packs other tiny objects together, and frees them late.
	runtime.AddCleanup(new(*byte), (*pacer).pace, p)
	if p.watching.CompareAndSwap(false, true) {
		go p.awaitLull()
	}
}

func (p *pacer) awaitLull() {
	defer p.watching.Store(false)
	for busy := true; busy; {
		before := read(allocated)
		time.Sleep(lull)
		busy = read(allocated)-before > lullBytes
		live, held := read(liveHeap), read(heapObjects)+read(freeHeap)
		// A full cache may never see a lull, and the runtime would let it keep a tenth more.
		if !busy && held > live+minSlack/4 || live >= p.full && held > live+p.slack(live)*3/2 {
			debug.FreeOSMemory()
		}
	}
}

func read(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func (p *pacer) slack(live uint64) uint64 {
	slack := max(live/100*slackPercent, minSlack)
	if p.receiving.Load() && p.full < math.MaxUint64 {
		slack *= pushFactor
	}
	// The heap is not to grow on the way to being full beyond what it needs when it is.
	slack = min(slack, p.full-min(live, p.full))
	return max(slack, live/100*fullPercent, fullSlack)
}
