package program

import (
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// preferHugePages asks Linux to back the next so many bytes of heap with huge pages.
// A joining node fills fresh memory as fast as NATS delivers, and otherwise spends
// two fifths of its time on faults of 4 KiB each.
//
// The runtime has no setting for this. But it keeps the addresses that it has once
// mapped, with their advice, and uses them first. The block is never touched.
func preferHugePages(bytes int64) {
	_ = unix.Madvise(make([]byte, bytes), unix.MADV_HUGEPAGE) // A kernel may have none to give.
	debug.FreeOSMemory()
}
