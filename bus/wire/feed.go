package wire

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/ring"
)

// A feed is the notices of one head for one watch, as a run of numbered bytes. The watcher
// sends its Interest in it over and over, and the head sends Parts of it. Feeds need format 2.

// MaxPatternSize bounds a Filter's pattern, which a head tries on every key that changes.
const MaxPatternSize = 1 << 10

// AllDatabases is the Filter.Databases that leaves none out.
const AllDatabases = 1<<kv.Databases - 1

// Filter says which changes a watch is told of.
type Filter struct {
	// Databases has a bit for each key space. There is none for a hidden one.
	Databases uint16
	// Pattern is a glob, which matches all if it is empty. If Exact, it is one key instead.
	Pattern []byte
	Exact   bool
	// Values asks for the values of strings.
	Values bool
}

// Check says why no head would take f.
func (f *Filter) Check() kv.Code {
	switch {
	case f.Exact && len(f.Pattern) > kv.MaxKeySize:
		return kv.ErrKeyTooLarge
	case f.Databases == 0, !f.Exact && len(f.Pattern) > MaxPatternSize:
		return kv.ErrInvalid
	}
	return kv.OK
}

// Covers reports whether f has a key space.
func (f *Filter) Covers(space kv.Space) bool { return f.Databases>>space&1 != 0 }

// Segments returns the first of a grid's segments in which f can match, and how many those are.
func (f *Filter) Segments(segments int) (first, count int) {
	if f.Exact {
		return ring.SegmentOf(ring.Slot(f.Pattern), segments), 1
	}
	return 0, segments
}

// Interest is a watcher's side of a feed. It is a state, so it may come late, twice or
// not at all. A KindInterests frame is a run of them.
type Interest struct {
	// Name is the watcher's for the feed, and Serial the head's. That is 0 until the watcher
	// has heard it, and only then is the Filter sent.
	Name, Serial uint64
	Filter       Filter
	// The watcher has the bytes before Received, and room for those before Limit.
	Received, Limit uint64
	// Lost, unless 0, is an attempt whose byte at Received has not come.
	Lost uint64
	// Stamp is the watcher's time, for a watermark to echo.
	Stamp time.Duration
	// Unread has the segments whose present entries the watcher needs.
	Unread []int
	// Ended says that the watcher has no more use for the feed.
	Ended bool
}

const (
	interestEnded byte = 1 << iota
	filterIsExact
	filterHasValues
)

// Append appends in to a frame.
func (in *Interest) Append(frame []byte) []byte {
	f := &in.Filter
	frame = AppendUint(AppendUint(begin(frame, KindInterests), in.Name), in.Serial)
	frame = append(frame, bit(in.Ended, interestEnded)|bit(f.Exact, filterIsExact)|bit(f.Values, filterHasValues))
	if in.Serial == 0 {
		frame = AppendBytes(AppendUint(frame, uint64(f.Databases)), f.Pattern)
	}
	frame = AppendUint(AppendUint(AppendUint(frame, in.Received), in.Limit), in.Lost)
	frame = AppendUint(AppendInt(frame, int64(in.Stamp)), uint64(len(in.Unread)))
	for _, segment := range in.Unread {
		frame = AppendUint(frame, uint64(segment))
	}
	return frame
}

// ReadInterests visits the interests in frame, up to the first that is malformed.
func ReadInterests(frame []byte, visit func(Interest)) error {
	r := openFrame(frame, KindInterests)
	for r.More() {
		in := Interest{Name: r.Uint(), Serial: r.Uint()}
		flags := r.Byte()
		if in.Ended = flags&interestEnded != 0; in.Serial == 0 {
			in.Filter = Filter{Databases: uint16(r.Uint()), Pattern: r.Bytes(), Exact: flags&filterIsExact != 0, Values: flags&filterHasValues != 0}
			if in.Filter.Check() != kv.OK {
				r.fail()
			}
		}
		in.Received, in.Limit, in.Lost, in.Stamp = r.Uint(), r.Uint(), r.Uint(), time.Duration(r.Int())
		for n := r.Uint(); n > 0 && !r.failed; n-- {
			in.Unread = append(in.Unread, r.Index())
		}
		if !r.failed {
			visit(in)
		}
	}
	return r.Err()
}

// Part is some bytes of a feed, or none. A KindParts frame is a run of them.
type Part struct {
	// Serial is 0 if the head has no such feed.
	Name, Serial uint64
	// Attempt rises each time that the head goes back to bytes that were lost.
	Attempt, Offset uint64
	Data            []byte
}

// Append appends p to a frame.
func (p *Part) Append(frame []byte) []byte {
	frame = AppendUint(AppendUint(begin(frame, KindParts), p.Name), p.Serial)
	return AppendBytes(AppendUint(AppendUint(frame, p.Attempt), p.Offset), p.Data)
}

// ReadParts visits the parts in frame, up to the first that is malformed.
func ReadParts(frame []byte, visit func(Part)) error {
	r := openFrame(frame, KindParts)
	for r.More() {
		if p := (Part{Name: r.Uint(), Serial: r.Uint(), Attempt: r.Uint(), Offset: r.Uint(), Data: r.Bytes()}); !r.failed {
			visit(p)
		}
	}
	return r.Err()
}
