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

// gate is how far a handover holds calls up.
type gate struct {
	readOnly, sealed bool
	// While slowed, the segment is readOnly whenever no allowance is left.
	slowed    bool
	allowance int
}

// maxAllowance bounds the bytes of writes that a slowed segment admits in one burst.
const maxAllowance = 1 << 20

// Slow admits so many more bytes of writes, and makes the rest wait. A write that is
// larger than the allowance runs, and those after it wait the longer.
func (r *Replica) Slow(allowance int) {
	allowance = min(r.allowance+allowance, maxAllowance)
	r.gate = gate{readOnly: allowance <= 0, slowed: true, allowance: allowance}
	r.set.woken = r.set.woken || !r.readOnly
}

// spendAllowance counts a record of so many bytes.
func (g *gate) spendAllowance(bytes int) {
	if g.slowed {
		g.allowance -= bytes
		g.readOnly = g.allowance <= 0
	}
}

// ReadOnly makes writes wait.
func (r *Replica) ReadOnly() { r.gate = gate{readOnly: true} }

// Seal makes writes wait, and the reads that would be wrong if the segment had been handed over.
func (r *Replica) Seal() { r.gate = gate{readOnly: true, sealed: true} }

// Open lets all calls through.
func (r *Replica) Open() { r.gate, r.set.woken = gate{}, true }
