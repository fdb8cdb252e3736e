//go:build !linux && !darwin

package clock

import "time"

var loaded = time.Now()

// systemTime counts a suspend only if Go's own clock does, as it does on Windows.
func systemTime() time.Duration { return time.Since(loaded) }

// CPUTime is unknown on this system.
func CPUTime() time.Duration { return 0 }
