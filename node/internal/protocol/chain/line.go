package chain

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

const (
	// maxLineBytes bounds all the lines of a member. Each line and each waiter counts for lineOverhead.
	maxLineBytes, lineOverhead = 64 << 20, 192
	// A place begins with the epoch in which it was given, so places keep their order from head to head.
	placeBits = 40
)

// line has the waiters of one key that share a probe. Nothing of it is replicated: each waiter
// knows its place, and brings that to the next head.
type line struct {
	// probe is what finds out how many can be served.
	probe   kv.Op
	segment int
	// takes says that its waiters take turns. The others only read, and are in line only while they poll.
	takes bool
	// waiters is in order of place. Those that have been offered a turn come first, as a rule.
	waiters []*waiter
	byID    map[int64]*waiter
	// due says that the line is listed for advance. No turn is offered before opens.
	due   bool
	opens time.Duration
	// holdsTries says that some try waits for the turns of others.
	holdsTries bool
}

type waiter struct {
	id    int64
	place uint64
	// session is that of the router through which it waits.
	session uint64
	// poll, if polling, is the answer that is being kept from it.
	poll    answer
	polling bool
	// offered says that its turn has come, and spare that there was then more than the line needed.
	offered, spare bool
	// due is when its poll ends, or else when it has failed to come back.
	due time.Duration
}

type lineKey struct {
	space kv.Space
	key   string
}

// lines is all that a member has.
type lines struct {
	byKey    map[lineKey][]*line
	all, due []*line
	bytes    int
	places   uint64
}

// find returns the line that op is about, or nil.
func (ls *lines) find(op *kv.Op) *line {
	for _, l := range ls.byKey[lineKey{op.Space, string(op.Key)}] {
		if l.takes == op.Kind.Writes() && bytes.Equal(l.probe.Value, op.Value) {
			return l
		}
	}
	return nil
}

func (ls *lines) open(segment int, op *kv.Op) *line {
	l := &line{
		probe:   kv.Op{Kind: kv.Await, Space: op.Space, Key: bytes.Clone(op.Key), Value: bytes.Clone(op.Value)},
		segment: segment, takes: op.Kind.Writes(), byID: map[int64]*waiter{},
	}
	if ls.byKey == nil {
		ls.byKey = map[lineKey][]*line{}
	}
	ls.byKey[l.key()], ls.all, ls.bytes = append(ls.byKey[l.key()], l), append(ls.all, l), ls.bytes+l.size()
	return l
}

// closeEmpty drops the lines that have no waiters.
func (ls *lines) closeEmpty() {
	empty := func(l *line) bool { return len(l.waiters) == 0 }
	for _, l := range ls.all {
		if !empty(l) {
			continue
		}
		ls.bytes -= l.size()
		if rest := slices.DeleteFunc(ls.byKey[l.key()], empty); len(rest) > 0 {
			ls.byKey[l.key()] = rest
		} else {
			delete(ls.byKey, l.key())
		}
	}
	ls.all = slices.DeleteFunc(ls.all, empty)
}

// stir has l advanced at the next flush.
func (ls *lines) stir(l *line) {
	if !l.due && len(l.waiters) > 0 {
		l.due, ls.due = true, append(ls.due, l)
	}
}

// noteChange follows a change that this member has made as a head.
func (ls *lines) noteChange(c *kv.Change) {
	if len(ls.byKey) > 0 && !c.Space.Hidden() {
		for _, l := range ls.byKey[lineKey{c.Space, string(c.Key)}] {
			ls.stir(l)
		}
	}
}

// add puts w in its place, which it is given if it has none.
func (ls *lines) add(l *line, w *waiter, epoch uint64) {
	if w.place == 0 {
		ls.places++
		w.place = epoch<<placeBits | ls.places%(1<<placeBits)
	}
	l.waiters, l.byID[w.id] = slices.Insert(l.waiters, len(l.ahead(w.place)), w), w
	ls.bytes += lineOverhead
}

func (ls *lines) remove(l *line, w *waiter) {
	i := len(l.ahead(w.place))
	if i += slices.Index(l.waiters[i:], w); i == 0 {
		l.waiters = dropFirst(l.waiters, 1)
	} else {
		l.waiters = slices.Delete(l.waiters, i, i+1)
	}
	delete(l.byID, w.id)
	ls.bytes -= lineOverhead
	ls.stir(l)
}

func (l *line) key() lineKey { return lineKey{l.probe.Space, string(l.probe.Key)} }

func (l *line) size() int { return lineOverhead + 2*len(l.probe.Key) + len(l.probe.Value) }

// ahead returns the waiters before a place. All are before one that has none.
func (l *line) ahead(place uint64) []*waiter {
	if place == 0 {
		return l.waiters
	}
	i, _ := slices.BinarySearchFunc(l.waiters, place, func(w *waiter, place uint64) int { return cmp.Compare(w.place, place) })
	return l.waiters[:i]
}
