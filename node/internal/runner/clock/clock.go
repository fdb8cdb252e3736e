// Package clock gives a monotonic time that goes on while the machine is suspended.
//
// Go's own monotonic clock stops then, so a lease counted by it would outlive the
// suspend. The system has a clock that does not, but Go can read that only through a
// system call. A suspend also moves the wall clock against Go's monotonic one, and
// that shows in every time.Now. So the system is asked only when the two have parted.
package clock

import "time"

// tolerance is the shortest suspend that counts at once. It is far below the margin
// that the granter of a lease allows.
const tolerance = time.Millisecond

// Clock counts from the moment that it was made. It is not safe for concurrent use.
type Clock struct {
	// goTime reads Go's clocks, and systemTime the one that counts suspends.
	goTime     func() (awake time.Duration, wall int64)
	systemTime func() time.Duration

	// origin is the system's time when Go's was 0.
	origin    time.Duration
	suspended time.Duration
	// wallLead is how far the wall clock was ahead of Go's monotonic one at the last Sync.
	wallLead time.Duration
}

// New returns a clock that reads 0.
func New() *Clock {
	started := time.Now()
	return newClock(func() (time.Duration, int64) {
		now := time.Now()
		return now.Sub(started), now.UnixNano()
	}, systemTime)
}

func newClock(goTime func() (time.Duration, int64), systemTime func() time.Duration) *Clock {
	c := &Clock{goTime: goTime, systemTime: systemTime}
	c.origin, c.wallLead = c.leads()
	return c
}

// Now returns the monotonic time, and Unix time in milliseconds.
func (c *Clock) Now() (elapsed time.Duration, wall int64) {
	awake, wall := c.goTime()
	if (time.Duration(wall) - awake - c.wallLead).Abs() > tolerance {
		c.Sync()
		awake, wall = c.goTime()
	}
	return awake + c.suspended, wall / int64(time.Millisecond)
}

// Sync asks the system how long the machine has been suspended. Now does so by
// itself, unless a step of the wall clock happens to hide a suspend.
func (c *Clock) Sync() {
	system, wall := c.leads()
	c.suspended, c.wallLead = max(c.suspended, system-c.origin), wall
}

// leads returns how far the system's clock and the wall clock are ahead of Go's
// monotonic one. Being preempted between the readings must not pass for a suspend.
func (c *Clock) leads() (system, wall time.Duration) {
	for {
		before, wall := c.goTime()
		system := c.systemTime()
		if after, _ := c.goTime(); after-before < tolerance {
			return system - after, time.Duration(wall) - before
		}
	}
}
