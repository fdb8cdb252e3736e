package redis

import (
	"cmp"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// The results of a call come all at once, and those of a call that several commands
// share stay until the last is answered. So a trip ends before its shared calls are
// likely to read more than there is room for. In case the guess is wrong each of their reads
// has a limit, past which the head refuses the call and its commands are run one by one.
const (
	// There is always room for sharedBytes, and for up to spareBytes if the account can spare them.
	sharedBytes, spareBytes = 512 << 10, 4 << 20
	leastLimit              = 4 << 10
	// firstGuess is the size that values are taken to have until some are read.
	firstGuess = 8 << 10
)

// readSizes follows the sizes of the values that a connection reads.
type readSizes struct {
	// largest is the largest value of this trip, and usual the largest of late. Both are 0
	// until a value has been asked for.
	largest, usual int
}

func (r *readSizes) note(results []kv.Result) {
	for i := range results {
		r.largest = max(r.largest, len(results[i].Value), 1)
	}
}

func (r *readSizes) endTrip() {
	if r.largest > 0 {
		r.usual = max(r.largest, r.usual-r.usual/8)
	}
	r.largest = 0
}

// fit reports whether so many reads fit in a room, even if values double.
func (r *readSizes) fit(reads, room int) bool { return reads*2*cmp.Or(r.usual, firstGuess) <= room }

// roomToShare returns what the one call of a trip may read.
func (b *batch) roomToShare() int {
	spare := b.account.TakeSpare(spareBytes)
	b.account.Give(spare)
	return max(spare, sharedBytes)
}

// limitSharedReads divides a room among so many reads in the shared calls.
func (b *batch) limitSharedReads(reads, room int) {
	for i := 0; i < len(b.calls) && reads > 0; i++ {
		if b.uses[i].commands > 1 {
			limitReads(b.calls[i].Ops, max(room/reads, leastLimit))
		}
	}
}

func limitReads(ops []kv.Op, bytes int) {
	for i := range ops {
		if ops[i].Kind.Fetches() {
			ops[i].Number = int64(bytes)
		}
	}
}
