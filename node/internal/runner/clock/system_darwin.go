package clock

import "golang.org/x/sys/unix"

// Unlike Linux's clock of this name, it goes on during sleep.
const countsSuspends = unix.CLOCK_MONOTONIC_RAW
