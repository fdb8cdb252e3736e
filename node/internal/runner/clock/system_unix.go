//go:build linux || darwin

package clock

import (
	"time"

	"golang.org/x/sys/unix"
)

func systemTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(countsSuspends, &now) // It fails only for a clock that the system lacks.
	return time.Duration(now.Nano())
}
