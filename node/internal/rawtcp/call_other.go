//go:build unix && (!linux || race)

package rawtcp

import "syscall"

// Other systems have no stable raw calls, and the race detector has to see each one.
var read, write = syscall.Read, syscall.Write
