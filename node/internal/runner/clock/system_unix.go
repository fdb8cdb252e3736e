//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

func systemTime() time.Duration { return read(countsSuspends) }

func read(clock int32) time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(clock, &now) // It fails only for a clock that the system lacks.
	return time.Duration(now.Nano())
}

// CPUTime returns the time for which the process has run, on all cores together.
func CPUTime() time.Duration { return read(unix.CLOCK_PROCESS_CPUTIME_ID) }
