package rig

import (
	"context"
	"sync"
	"time"
)

// Stutter stops the process and lets it run, by turns, until ctx ends or steady is called.
func (p *Process) Stutter(ctx context.Context, stopped, running time.Duration) (steady func()) {
	ctx, cancel := context.WithCancel(ctx)
	var stuttering sync.WaitGroup
	stuttering.Go(func() {
		for ctx.Err() == nil && p.Freeze() == nil {
			pause(ctx, time.After(stopped), nil)
			_ = p.Thaw() // It fails only if the process has gone, and then so does the next Freeze.
			pause(ctx, time.After(running), nil)
		}
	})
	return func() {
		cancel()
		stuttering.Wait()
	}
}
