package kv

import "errors"

// ErrNoRoom ends a call whose results would be larger than its Room. It matches
// ErrNotApplied, so the call may be made again with more.
var ErrNoRoom = NotApplied(errors.New("the caller has no room for the results"))

// LeastRoom holds the results of a call that reads no value.
const LeastRoom = 64

// entryOverhead is what an entry of a scan counts for beyond its key and value.
const entryOverhead = 32

// ResultSize returns the plain bytes of the values and entries in results.
func ResultSize(results []Result) (size int) {
	for i := range results {
		size += PlainSize(results[i].Value, results[i].Compressed)
		for j := range results[i].Entries {
			e := &results[i].Entries[j]
			size += entryOverhead + len(e.Key) + PlainSize(e.Value, e.Compressed)
		}
	}
	return size
}

// LikelyResultSize guesses the ResultSize of a call, if a value that it reads has so
// many bytes. It is never 0, so it can serve as a Room.
func LikelyResultSize(ops []Op, valueSize int) int {
	// A head stops a scan at about a megabyte, and one page more.
	const scanKey, scanPage = 128, 2 << 20
	size, reads := LeastRoom, false
	for i := range ops {
		switch op := &ops[i]; op.Kind {
		case Get, Script, ReadScript, Command, ReadCommand, WideCommand, WideReadCommand:
			size, reads = size+valueSize, true
		case Scan, ScanSizes:
			return LeastRoom + scanKey*int(min(max(op.Number, 64), scanPage/scanKey))
		case Dump:
			return scanPage
		}
	}
	if reads {
		// What a call replaces tends to be as large as what it writes.
		size += Size(ops)
	}
	return min(size, MaxCallSize)
}

// WithSlack returns the Room with which to repeat a call that Needs so much, given
// that its values may be growing.
func WithSlack(needs int) int { return needs + needs/8 }
