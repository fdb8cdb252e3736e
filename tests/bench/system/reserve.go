package system

import (
	"os"
	"syscall"
)

// Reserve is memory that is kept in use, to be freed just before a system needs it.
//
// A virtual machine's host takes away memory that has been free for a few seconds, which
// makes the next use of it six times as slow. A system would otherwise be timed on what
// the one before it left.
type Reserve struct{ memory []byte }

// NewReserve takes so many bytes from the machine.
func NewReserve(bytes int) (*Reserve, error) {
	memory, err := syscall.Mmap(-1, 0, bytes, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	for i := 0; i < len(memory); i += os.Getpagesize() {
		memory[i] = 1
	}
	return &Reserve{memory}, err
}

// Close frees the memory, unless it has done so already.
func (r *Reserve) Close() error {
	memory := r.memory
	if r.memory = nil; memory == nil {
		return nil
	}
	return syscall.Munmap(memory)
}
