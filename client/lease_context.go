package client

import (
	"context"
	"sync/atomic"
	"time"
)

// leaseContext ends at a time that can be put off.
type leaseContext struct {
	context.Context
	cancel context.CancelCauseFunc
	until  atomic.Pointer[time.Time]
	timer  *time.Timer
}

func newLeaseContext(values context.Context, until time.Time) *leaseContext {
	c := new(leaseContext)
	c.Context, c.cancel = context.WithCancelCause(context.WithoutCancel(values))
	c.until.Store(&until)
	c.timer = time.AfterFunc(time.Until(until), func() { c.cancel(ErrLeaseLost) })
	return c
}

// Err looks at the clock, since a process that has been paused may ask before its timer fires.
func (c *leaseContext) Err() error {
	if time.Until(*c.until.Load()) <= 0 {
		c.cancel(ErrLeaseLost)
	}
	return c.Context.Err()
}

// Done does so too.
func (c *leaseContext) Done() <-chan struct{} {
	_ = c.Err()
	return c.Context.Done()
}

func (c *leaseContext) extend(until time.Time) {
	c.until.Store(&until)
	c.timer.Reset(time.Until(until))
}

func (c *leaseContext) end(cause error) {
	c.cancel(cause)
	c.timer.Stop()
}
