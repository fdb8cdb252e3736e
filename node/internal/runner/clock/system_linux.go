package clock

import "golang.org/x/sys/unix"

const countsSuspends = unix.CLOCK_BOOTTIME
