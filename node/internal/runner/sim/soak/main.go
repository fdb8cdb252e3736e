// Soak runs the simulator over many seeds, or replays one and prints all that happens.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// maxFailures ends a run early: more would most likely be the same fault.
const maxFailures = 10

type flags struct {
	From  uint64  `default:"1" help:"First seed."`
	Seeds uint64  `default:"100000" help:"Number of seeds."`
	Seed  *uint64 `help:"Replay this one seed, with a trace."`
}

func main() {
	var f flags
	ctx := kong.Parse(&f)
	debug.SetGCPercent(800)
	if f.Seed != nil {
		ctx.FatalIfErrorf(sim.Play(*f.Seed, os.Stdout))
		return
	}
	ctx.FatalIfErrorf(soak(f.From, f.Seeds))
}

func soak(from, seeds uint64) error {
	var taken, failures atomic.Uint64
	var workers sync.WaitGroup
	start := time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= seeds && failures.Load() < maxFailures; n = taken.Add(1) {
				seed := from + n - 1
				if err := sim.Play(seed, nil); err != nil {
					failures.Add(1)
					fmt.Printf("seed %d: %v\n  %s\n", seed, err, sim.Replay(seed))
				}
				if n%10_000 == 0 {
					fmt.Printf("%d seeds after %v\n", n, time.Since(start).Round(time.Second))
				}
			}
		})
	}
	workers.Wait()
	if n := failures.Load(); n > 0 {
		return fmt.Errorf("%d seeds failed", n)
	}
	fmt.Printf("seeds %d to %d passed in %v\n", from, from+seeds-1, time.Since(start).Round(time.Second))
	return nil
}
