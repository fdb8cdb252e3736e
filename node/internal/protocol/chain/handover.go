package chain

import "github.com/pushgrid/pushgrid/bus/wire"

// Fence writes a fence, unless a former owner may still be answering.
func (r *Replica) Fence() (seq uint64, ok bool) {
	if r.quiet() {
		return 0, false
	}
	r.originate(wire.Record{Marks: wire.MarkFence}, nil)
	return r.seq, true
}

// ReadOnly makes writes wait.
func (r *Replica) ReadOnly() { r.readOnly, r.sealed = true, false }

// Seal makes writes wait, and the reads that would be wrong if the segment had been handed over.
func (r *Replica) Seal() { r.readOnly, r.sealed = true, true }

// Open lets all calls through.
func (r *Replica) Open() { r.readOnly, r.sealed, r.set.woken = false, false, true }
