//go:build !unix

package resp

// writeWithoutWaiting leaves everything to the ordinary write that follows.
func writeWithoutWaiting(uintptr, []byte) int { return 0 }
