package chain

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// ledger remembers how a segment's calls came out, so that each is applied at most
// once. It is built from the records, and travels with a pushed copy.
type ledger struct {
	// sessions is in order of id. Most segments have a few, which a map would scatter.
	sessions []session
	// floor is the newest birth stamp of any call that has been forgotten while its
	// caller might still retry it.
	floor uint64
	// counted is nil unless the ledger is that of a complete copy.
	counted *remembered
}

type session struct {
	id uint64
	// The caller is done with its calls before oldest. outcomes has the later ones, in order.
	oldest   uint64
	outcomes []outcome
	newest   uint64 // birth stamp
	active   time.Duration
	unsaved  bool
}

type outcome struct {
	number  uint64
	code    kv.Code
	results []byte
}

type verdict uint8

const (
	fresh verdict = iota
	known
	// finished means that the attempt is a stray: its caller has moved on.
	finished
	forgotten
)

func (s *session) find(number uint64) (int, bool) {
	if n := len(s.outcomes); n == 0 || s.outcomes[n-1].number < number {
		return n, false
	}
	return slices.BinarySearchFunc(s.outcomes, number, func(o outcome, n uint64) int { return cmp.Compare(o.number, n) })
}

func (l *ledger) find(id uint64) (int, bool) {
	place := sort.Search(len(l.sessions), func(i int) bool { return l.sessions[i].id >= id })
	return place, place < len(l.sessions) && l.sessions[place].id == id
}

func (l *ledger) recall(id wire.CallID) (outcome, verdict) {
	if place, ok := l.find(id.Session); ok {
		s := &l.sessions[place]
		if id.Number < s.oldest {
			return outcome{}, finished
		}
		if i, ok := s.find(id.Number); ok && s.outcomes[i].code == kv.ErrForgotten {
			return outcome{}, forgotten
		} else if ok {
			return s.outcomes[i], known
		}
	}
	if id.Born <= l.floor {
		return outcome{}, forgotten
	}
	return outcome{}, fresh
}

func (l *ledger) remember(rec *wire.Record, now time.Duration) {
	s := l.session(rec.ID.Session, now)
	s.oldest, s.newest = max(s.oldest, rec.ID.Oldest), max(s.newest, rec.ID.Born)
	done, _ := s.find(s.oldest)
	l.counted.count(s.id, s.outcomes[:done], -1)
	s.outcomes = dropFirst(s.outcomes, done)
	place, _ := s.find(rec.ID.Number)
	s.outcomes = slices.Insert(s.outcomes, place, outcome{rec.ID.Number, rec.Code, bytes.Clone(rec.Results)})
	l.counted.count(s.id, s.outcomes[place:place+1], +1)
}

// session returns a session that is about to change.
func (l *ledger) session(id uint64, now time.Duration) *session {
	place, ok := l.find(id)
	if !ok {
		l.sessions = slices.Insert(l.sessions, place, session{id: id})
	}
	s := &l.sessions[place]
	s.active, s.unsaved = now, true
	return s
}

// forget drops the sessions that have been silent since a time, and returns their
// ids. Each copy does so by its own clock: with its floor, it stays right on its own.
func (l *ledger) forget(before time.Duration) (ids []uint64) {
	l.sessions = slices.DeleteFunc(l.sessions, func(s session) bool {
		if s.active < before {
			l.floor, ids = max(l.floor, s.newest), append(ids, s.id)
			l.counted.count(s.id, s.outcomes, -1)
		}
		return s.active < before
	})
	return ids
}

func (l *ledger) append(dst []byte) []byte {
	dst = wire.AppendUint(dst, l.floor)
	for _, s := range l.sessions {
		dst = s.append(wire.AppendFixed(dst, s.id))
	}
	return dst
}

// endOfSessions stands in the place of an id if something else follows them.
const endOfSessions = 0

func (l *ledger) read(data []byte, now time.Duration) (rest []byte, _ error) {
	r := wire.NewReader(data)
	for l.floor = r.Uint(); r.More(); {
		id := r.Fixed()
		if id == endOfSessions {
			return r.Rest(), r.Err()
		}
		l.session(id, now).read(&r)
	}
	return nil, r.Err()
}

func (s *session) append(dst []byte) []byte {
	dst = wire.AppendUint(wire.AppendUint(wire.AppendUint(dst, s.oldest), s.newest), uint64(len(s.outcomes)))
	for _, o := range s.outcomes {
		dst = wire.AppendBytes(append(wire.AppendUint(dst, o.number), byte(o.code)), o.results)
	}
	return dst
}

func (s *session) read(r *wire.Reader) {
	s.oldest, s.newest = r.Uint(), r.Uint()
	for n := r.Uint(); n > 0 && r.Err() == nil; n-- {
		s.outcomes = append(s.outcomes, outcome{r.Uint(), r.Code(), bytes.Clone(r.Bytes())})
	}
}
