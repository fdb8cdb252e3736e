package system

import (
	"os"
	"runtime/debug"
)

// WarmMemory uses so many bytes and gives them back. A virtual machine's host takes
// away memory that has been free for a few seconds, which makes the next use of it six
// times as slow. A system would otherwise be timed on what the one before it left.
func WarmMemory(bytes int) {
	memory := make([]byte, bytes)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	debug.FreeOSMemory()
}
