package command

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// A span is the members of a collection from one rank up to, and without, another.
type span struct{ from, to int }

// spanOf returns the span from one rank to another, which is empty if they are out of order.
func spanOf(from, to int) span { return span{min(from, to), to} }

func (s span) len() int { return s.to - s.from }

// take returns at most count members at one end of s, or all of them if count is negative.
func (s span) take(count int64, fromEnd bool) span {
	switch {
	case count < 0 || count >= int64(s.len()):
		return s
	case fromEnd:
		return span{s.to - int(count), s.to}
	}
	return span{s.from, s.from + int(count)}
}

// skip returns s without count members at one end, or nothing if count is negative.
func (s span) skip(count int64, fromEnd bool) span {
	skipped := s.take(count, fromEnd)
	if fromEnd {
		return span{s.from, skipped.from}
	}
	return span{skipped.to, s.to}
}

// indexRange is the ranks from start to stop, with both. A negative one counts from the end.
type indexRange struct{ start, stop int64 }

func parseIndexRange(start, stop []byte) (r indexRange, err error) {
	if r.start, err = intArg(start); err == nil {
		r.stop, err = intArg(stop)
	}
	return r, err
}

// of returns what r covers of so many members.
func (r indexRange) of(length int) span {
	n := int64(length)
	if r.start < 0 {
		r.start = max(r.start+n, 0)
	}
	if r.stop < 0 {
		r.stop = max(r.stop+n, -1)
	}
	return spanOf(int(min(r.start, n)), int(min(r.stop, n-1)+1))
}

// maxPicks is about as many members as one call has the time to seek one by one.
const maxPicks = 1 << 20

// pickRanks returns count different ranks below length, or all if there are no more. For a
// negative count it returns so many that may repeat.
func pickRanks(k *resolve.Keys, length int, count int64) ([]int, error) {
	repeats := count < 0
	switch {
	case length == 0:
		return nil, nil
	case repeats:
		count = -count
	default:
		count = min(count, int64(length))
	}
	if count > maxPicks {
		return nil, kv.ErrTooMuchWork
	}
	ranks, random := make([]int, count), k.Random()
	if repeats {
		for i := range ranks {
			ranks[i] = random.IntN(length)
		}
		return ranks, nil
	}
	// This begins a shuffle of all ranks, of which only those that have moved are written down.
	moved := map[int]int{}
	for i := range ranks {
		j := i + random.IntN(length-i)
		ranks[i], moved[j] = j+moved[j], i+moved[i]-j
	}
	return ranks, nil
}

// randomPick is what HRANDFIELD, SRANDMEMBER and ZRANDMEMBER ask for.
type randomPick struct {
	count int64
	// single says that there was no count, and paired that each member comes with its value or score.
	single, paired bool
}

// parseRandomPick reads the arguments after the key. with is the word that asks for pairs, if any does.
func parseRandomPick(args [][]byte, with string) (p randomPick, err error) {
	switch {
	case len(args) == 0:
		return randomPick{count: 1, single: true}, nil
	case len(args) > 1 && with == "":
		return p, ErrSyntax
	}
	if p.count, err = negatableArg(args[0]); err != nil || len(args) == 1 {
		return p, err
	}
	if p.paired = true; len(args) > 2 || !IsWord(args[1], with) {
		return p, ErrSyntax
	}
	if max(p.count, -p.count) >= 1<<62 {
		return p, Refusal("ERR value is out of range")
	}
	return p, nil
}

// from makes the pick among so many members. read appends what the reply has of those in a span.
func (p randomPick) from(k *resolve.Keys, length int, read func([]reply.Value, span) []reply.Value) (reply.Value, error) {
	var items []reply.Value
	if p.count >= int64(length) {
		items = read(nil, span{0, length})
	} else {
		ranks, err := pickRanks(k, length, p.count)
		if err != nil {
			return reply.Null, err
		}
		for _, rank := range ranks {
			items = read(items, span{rank, rank + 1})
		}
	}
	if p.single {
		return firstOrNull(items), nil
	}
	return arrayOrPairs(items, p.paired), nil
}

func firstOrNull(items []reply.Value) reply.Value {
	if len(items) == 0 {
		return reply.Null
	}
	return items[0]
}

func arrayOrPairs(items []reply.Value, paired bool) reply.Value {
	if paired {
		return reply.Pairs(items...)
	}
	return reply.Array(items...)
}
