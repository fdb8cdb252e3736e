package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// machine has the three clocks of a system.
type machine struct {
	awake, boot, wall time.Duration
	// preemptions is how many more readings of boot will be slow.
	preemptions, systemCalls int
}

func (m *machine) run(d time.Duration)     { m.awake += d; m.suspend(d) }
func (m *machine) suspend(d time.Duration) { m.boot += d; m.wall += d }

func start() (*machine, *Clock) {
	m := &machine{boot: time.Hour, wall: 1000 * time.Hour}
	return m, newClock(func() (time.Duration, int64) { return m.awake, int64(m.wall) }, func() time.Duration {
		if m.systemCalls++; m.preemptions > 0 {
			m.preemptions--
			defer m.run(time.Second)
		}
		return m.boot
	})
}

func elapsed(c *Clock) time.Duration {
	d, _ := c.Now()
	return d
}

func TestTheFirstReadingAfterASuspendCountsIt(t *testing.T) {
	m, c := start()
	m.run(time.Second)
	m.suspend(time.Minute)
	require.Equal(t, 61*time.Second, elapsed(c))

	m.suspend(time.Minute)
	m.preemptions = 2
	require.Equal(t, 123*time.Second, elapsed(c))
}

func TestAStepOfTheWallClockIsNoSuspend(t *testing.T) {
	m, c := start()
	for _, step := range []time.Duration{time.Hour, -2 * time.Hour} {
		m.wall += step
		d, wall := c.Now()
		require.Zero(t, d)
		require.Equal(t, m.wall.Milliseconds(), wall)
	}
}

func TestSyncFindsASuspendThatTheWallClockHides(t *testing.T) {
	m, c := start()
	m.boot += time.Minute
	c.Sync()
	require.Equal(t, time.Minute, elapsed(c))
}

func TestOrdinaryReadingsMakeNoSystemCall(t *testing.T) {
	m, c := start()
	m.suspend(time.Minute)
	c.Now()
	m.systemCalls = 0
	m.run(time.Hour)
	c.Now()
	require.Zero(t, m.systemCalls)
}

func TestTheSystemsClockKeepsPaceWithGos(t *testing.T) {
	before := time.Now()
	c := New()
	time.Sleep(20 * time.Millisecond)
	c.Sync()
	require.GreaterOrEqual(t, elapsed(c), 20*time.Millisecond)
	require.LessOrEqual(t, elapsed(c), time.Since(before)+2*tolerance)
	require.InDelta(t, 0, (systemTime() - c.origin - elapsed(c)).Seconds(), 1)
}

func BenchmarkNow(b *testing.B) {
	b.Run("clock", func(b *testing.B) {
		c := New()
		for b.Loop() {
			c.Now()
		}
	})
	b.Run("time", func(b *testing.B) {
		started := time.Now()
		for b.Loop() {
			now := time.Now()
			_, _ = now.Sub(started), now.UnixMilli()
		}
	})
}
