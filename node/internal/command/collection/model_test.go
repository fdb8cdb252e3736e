package collection_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// model is a collection in plain Go, beside one in a segment.
type model interface {
	// step changes both, mostly adding if grow is set, and compares some of them.
	step(s *segment, grow bool)
	// compare compares all.
	compare(s *segment)
	len() int
}

// word returns one of so many. Long ones with a common start make a tree high while it is small.
func (s *segment) word(among int) string {
	n := s.random.IntN(among)
	switch {
	case n == 0:
		return ""
	case n%97 == 0:
		return strings.Repeat("w", 5000) + strconv.Itoa(n)
	case n%3 != 0:
		return strings.Repeat("w", 600) + strconv.Itoa(n)
	}
	return strconv.Itoa(n)
}

// span returns a range within a length, which is seldom long.
func (s *segment) span(length int) (from, to int) {
	from, most := s.random.IntN(length+1), 3
	switch s.random.IntN(40) {
	case 0:
		most = length / 3
	case 1, 2, 3, 4, 5:
		from = 0
	case 6, 7, 8, 9, 10:
		from = max(length-1, 0)
	}
	return from, min(from+s.random.IntN(most+1), length)
}

func (s *segment) adds(grow bool) bool { return (s.random.IntN(8) > 0) == grow }

func TestCollectionsMatchTheirModels(t *testing.T) {
	models := map[string]func() model{
		"hash":       func() model { return hashModel{} },
		"list":       func() model { return new(listModel) },
		"sorted set": func() model { return new(sortedModel) },
		"stream":     func() model { return new(streamModel) },
	}
	for name, newModel := range models {
		for seed := range uint64(2) {
			t.Run(fmt.Sprint(name, " ", seed), func(t *testing.T) {
				t.Parallel()
				s, m := newSegment(t, seed), newModel()
				if seed == 1 {
					s.fetched = map[kv.Position]bool{}
				}
				for _, size := range []int{8, 0, 40, 3, 1200, 20, 200, 0} {
					for grow := m.len() < size; m.len() < size == grow && m.len() != size; {
						m.step(s, grow)
					}
					m.compare(s)
					s.requireAccounted()
				}
				if name != "stream" {
					require.Empty(t, s.Copy)
				}
				require.Zero(t, s.Count(kv.TreeSpace))
			})
		}
	}
}

func equal[T comparable](s *segment, want, got T) {
	if want != got {
		s.t.Helper()
		s.t.Fatalf("at version %d: want %.60v, got %.60v", s.version, want, got)
	}
}

type hashModel map[string]string

func (m hashModel) len() int { return len(m) }

func (m hashModel) step(s *segment, grow bool) {
	field, value, adds := s.word(4000), s.word(200), s.adds(grow)
	if rank := s.random.IntN(len(m) + 1); !adds && rank < len(m) {
		s.do(func(k *resolve.Keys) {
			for f := range must(k.Hash(key)).Range(rank, rank+1) {
				field = string(f)
			}
		})
		_, found := m[field]
		equal(s, true, found)
	}
	var old []byte
	var found, changed bool
	var length int
	s.do(func(k *resolve.Keys) {
		h := must(k.Hash(key))
		if old, found = h.Get([]byte(field)); adds {
			changed = h.Put([]byte(field), []byte(value))
		} else {
			changed = h.Delete([]byte(field))
		}
		length = h.Len()
	})
	want, had := m[field]
	equal(s, want, string(old))
	equal(s, had, found)
	equal(s, had != adds, changed)
	if delete(m, field); adds {
		m[field] = value
	}
	equal(s, len(m), length)
}

func (m hashModel) compare(s *segment) {
	got := hashModel{}
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		var next uint64
		var page hashModel
		s.do(func(k *resolve.Keys) {
			page = hashModel{}
			next = must(k.Hash(key)).Scan(cursor, 50, func(f, v []byte) { page[string(f)] = string(v) })
		})
		cursor = next
		maps.Copy(got, page)
	}
	require.True(s.t, maps.Equal(m, got))
}

type listModel []string

func (m *listModel) len() int { return len(*m) }

func (m *listModel) step(s *segment, grow bool) {
	from, to := s.span(len(*m))
	element, adds, replaces := s.word(300), s.adds(grow), from < len(*m) && s.random.IntN(8) == 0
	at := []int{0, from, len(*m)}[s.random.IntN(3)]
	if grow {
		to = min(to, from+3)
	}
	s.do(func(k *resolve.Keys) {
		switch l := must(k.List(key)); {
		case replaces:
			l.Replace(from, []byte(element))
		case adds:
			l.Insert(at, []byte(element))
		default:
			l.Delete(from, to)
		}
	})
	switch {
	case replaces:
		(*m)[from] = element
	case adds:
		*m = slices.Insert(*m, at, element)
	default:
		*m = slices.Delete(*m, from, to)
	}
	from, to = s.span(len(*m))
	m.compareRange(s, from, to)
}

func (m *listModel) compare(s *segment) { m.compareRange(s, 0, len(*m)) }

func (m *listModel) compareRange(s *segment, from, to int) {
	var forward, backward [][]byte
	var length int
	s.do(func(k *resolve.Keys) {
		l := must(k.List(key))
		forward, backward, length = slices.Collect(l.Range(from, to)), slices.Collect(l.Backward(from, to)), l.Len()
	})
	slices.Reverse(backward)
	same := func(a string, b []byte) bool { return a == string(b) }
	equal(s, true, slices.EqualFunc((*m)[from:to], forward, same) && slices.EqualFunc((*m)[from:to], backward, same))
	equal(s, len(*m), length)
}

type scored struct {
	score  float64
	member string
}

func (a scored) compare(b scored) int {
	return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.member, b.member))
}

type sortedModel []scored

func (m *sortedModel) len() int { return len(*m) }

func (m *sortedModel) step(s *segment, grow bool) {
	next, adds := scored{float64(s.random.IntN(9)-4) / 2, s.word(4000)}, s.adds(grow)
	from, to := s.span(len(*m))
	byRank := !adds && !grow && s.random.IntN(2) == 0
	if !adds && from < to {
		next.member = (*m)[from].member
	}
	var old scored
	var found, changed bool
	var rank, below, upTo int
	s.do(func(k *resolve.Keys) {
		z, member := must(k.SortedSet(key)), []byte(next.member)
		switch old.score, found = z.Score(member); {
		case byRank:
			z.DeleteRange(from, to)
		case adds:
			changed = z.Put(member, next.score)
		default:
			changed = z.Delete(member)
		}
		rank, below, upTo = z.Rank(member, next.score), z.CountBelow(next.score, false), z.CountBelow(next.score, true)
	})
	i := slices.IndexFunc(*m, func(e scored) bool { return e.member == next.member })
	if equal(s, i >= 0, found); found {
		equal(s, (*m)[i].score, old.score)
	}
	switch {
	case byRank:
		*m = slices.Delete(*m, from, to)
	case found:
		*m = slices.Delete(*m, i, i+1)
	}
	equal(s, !byRank && found != adds, changed)
	if equal(s, m.rank(next), rank); adds {
		*m = slices.Insert(*m, rank, next)
	}
	equal(s, m.rank(scored{score: next.score}), below)
	equal(s, m.rank(scored{score: next.score + 0.1}), upTo)
}

func (m *sortedModel) rank(e scored) int {
	rank, _ := slices.BinarySearchFunc(*m, e, scored.compare)
	return rank
}

func (m *sortedModel) compare(s *segment) {
	var ranged, scanned sortedModel
	s.do(func(k *resolve.Keys) {
		z := must(k.SortedSet(key))
		ranged, scanned = nil, nil
		for member, score := range z.Range(0, z.Len()) {
			ranged = append(ranged, scored{score, string(member)})
		}
		z.Scan(0, len(*m)+1, func(member []byte, score float64) { scanned = append(scanned, scored{score, string(member)}) })
	})
	slices.SortFunc(scanned, scored.compare)
	require.True(s.t, slices.Equal(*m, ranged) && slices.Equal(*m, scanned))
}

type message struct {
	id   collection.ID
	text string
}

type streamModel struct {
	messages []message
	marks    collection.StreamMarks
}

func (m *streamModel) len() int { return len(m.messages) }

func (m *streamModel) step(s *segment, grow bool) {
	last, adds := m.marks.Last, s.adds(grow)
	next := message{collection.ID{Millis: last.Millis + s.random.Uint64N(2), Seq: last.Seq + 1}, s.word(300)}
	from, to := s.span(m.len())
	if grow {
		to = min(to, from+3)
	}
	var below, upTo int
	s.do(func(k *resolve.Keys) {
		stream := must(k.Stream(key))
		if from < m.len() {
			below, upTo = stream.CountBelow(m.messages[from].id, false), stream.CountBelow(m.messages[from].id, true)
		}
		if adds {
			stream.Append(next.id, [][]byte{key, []byte(next.text)})
		} else {
			stream.Delete(from, to)
		}
	})
	if from < m.len() {
		equal(s, [2]int{from, from + 1}, [2]int{below, upTo})
	}
	if adds {
		m.messages, m.marks.Last, m.marks.Added = append(m.messages, next), next.id, m.marks.Added+1
	} else {
		m.messages = slices.Delete(m.messages, from, to)
	}
}

func (m *streamModel) compare(s *segment) {
	var got streamModel
	s.do(func(k *resolve.Keys) {
		stream := must(k.Stream(key))
		got = streamModel{marks: stream.Marks()}
		for id, fields := range stream.Range(0, stream.Len()) {
			got.messages = append(got.messages, message{id, string(fields[1])})
		}
	})
	require.Equal(s.t, m.marks, got.marks)
	require.True(s.t, slices.Equal(m.messages, got.messages))
}
