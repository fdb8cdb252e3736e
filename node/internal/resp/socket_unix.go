//go:build unix

package resp

import "syscall"

// writeWithoutWaiting returns how much of p the kernel took at once.
func writeWithoutWaiting(fd uintptr, p []byte) int {
	n, _ := syscall.Write(int(fd), p) // the ordinary write that follows reports any error
	return max(n, 0)
}
