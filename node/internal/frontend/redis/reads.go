package redis

import (
	"cmp"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// The results of a call come all at once, and those of a call that several commands
// share stay until the last is answered. So a batch ends before its shared calls are
// likely to read sharedBytes. In case the guess is wrong each of their reads has a
// limit, past which the head refuses the call and its commands are run one by one.
const (
	sharedBytes = 512 << 10
	leastLimit  = 4 << 10
	// firstGuess is the size that values are taken to have until some are read.
	firstGuess = 8 << 10
)

// readSizes follows the sizes of the values that a connection reads.
type readSizes struct {
	// shared counts the reads in this batch's shared calls, and largest is the largest
	// value that it has read so far.
	shared, largest int
	// usual is the largest value of late, or 0 before the first.
	usual int
}

func (r *readSizes) note(size int) { r.largest = max(r.largest, size) }

func (r *readSizes) endBatch() {
	if r.largest > 0 {
		r.usual = max(r.largest, r.usual-r.usual/8)
	}
	r.shared, r.largest = 0, 0
}

// fit reports whether so many more reads may be shared, with room for values to double.
func (r *readSizes) fit(more int) bool {
	return (r.shared+more)*2*cmp.Or(r.usual, firstGuess) <= sharedBytes
}

func (r *readSizes) limit() int { return max(sharedBytes/max(r.shared, 1), leastLimit) }

func limitReads(ops []kv.Op, bytes int) {
	for i := range ops {
		if ops[i].Kind == kv.Get {
			ops[i].Number = int64(bytes)
		}
	}
}

// wouldShareTooMuch reports whether the batch must run before the planned command joins it.
func (b *batch) wouldShareTooMuch() bool {
	// No command adds more shared reads than there are operations with its own.
	if len(b.calls) == 0 || b.reads.fit(len(b.places)+len(b.plan.Ops)-b.reads.shared) {
		return false
	}
	more := 0
	for i := range b.plan.Ops {
		op := &b.plan.Ops[i]
		n, ok := b.bySlot[ring.Slot(op.Key)]
		if ok && !b.uses[n].shared() {
			more += b.uses[n].gets
		}
		if ok && op.Kind == kv.Get {
			more++
		}
	}
	return more > 0 && !b.reads.fit(more)
}
