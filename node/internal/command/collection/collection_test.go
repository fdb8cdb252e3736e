package collection_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/ring"
)

func member(n int) []byte { return fmt.Appendf(nil, "member:%08d", n) }

func score(n int) float64 { return float64(n * 7919 % 100_003) }

// withSortedSet returns a segment whose key has so many members.
func withSortedSet(t testing.TB, members int) *segment {
	s := newSegment(t, 0)
	for from := 0; from < members; from += 10_000 {
		s.do(func(k *resolve.Keys) {
			z := must(k.SortedSet(key))
			for n := from; n < min(from+10_000, members); n++ {
				z.Put(member(n), score(n))
			}
		})
	}
	return s
}

func (s *segment) members(key []byte) (count int) {
	s.do(func(k *resolve.Keys) {
		z := must(k.SortedSet(key))
		count = 0
		for m, want := range z.Range(0, z.Len()) {
			if got, _ := z.Score(m); got == want {
				count++
			}
		}
	})
	return count
}

func TestAChangeToALargeCollectionIsSmall(t *testing.T) {
	const members, changes = 30_000, 1000
	s, sent := withSortedSet(t, members), 0
	for n := range changes {
		s.do(func(k *resolve.Keys) { must(k.SortedSet(key)).Put(member(members+n), score(n)) })
		sent += s.sent
	}
	assert.Less(t, sent/changes, 350)
	assert.Less(t, collection.Size(s.Copy[string(key)])/members, int64(52), "bytes for a member of 15")
}

func TestALargeElementIsSentOnce(t *testing.T) {
	const size = 100 << 10
	s := newSegment(t, 0)
	for n := range 30 {
		s.do(func(k *resolve.Keys) { must(k.List(key)).Insert(n/2, make([]byte, size*(n%2))) })
		if n > 2 {
			assert.Less(t, s.sent, size*(n%2)+200)
		}
	}
}

func TestHoweverARootGoesItsTreeIsFreed(t *testing.T) {
	other := []byte("other")
	ways := map[string][]kv.Op{
		"deleted":      {{Kind: kv.Delete, Key: key}},
		"overwritten":  {{Kind: kv.Put, Key: key}},
		"renamed over": {{Kind: kv.Put, Key: other}, {Kind: kv.Rename, Key: other, Value: key}},
		"given a past": {{Kind: kv.Expire, Key: key, Expiry: kv.Expiry{Mode: kv.At, Millis: 5}}},
		"read late":    {{Kind: kv.Stat, Key: key}},
		"failed late":  {{Kind: kv.Check, If: kv.IfPresent, Key: key}},
		"scanned late": {{Kind: kv.Scan, Number: 1 << 20}},
		"flushed":      {{Kind: kv.Clear}},
	}
	for way, ops := range ways {
		t.Run(way, func(t *testing.T) {
			s := withSortedSet(t, 300)
			s.run(kv.Op{Kind: kv.Expire, Key: key, Expiry: kv.Expiry{Mode: kv.At, Millis: 2000}}, kv.Op{Kind: kv.Put, Space: 1, Key: key})
			now := int64(1000)
			if way[len(way)-4:] == "late" {
				now = 3000
			}
			s.fetched = map[kv.Position]bool{}
			require.Contains(t, []kv.Code{kv.OK, kv.ErrCheckFailed}, s.try(now, ops...))
			require.Equal(t, 1, s.Count(kv.NoteSpace))
			s.requireAccounted()
			s.free()
			assert.Zero(t, s.Count(kv.TreeSpace))
		})
	}
}

func TestALargeTreeIsFreedInSteps(t *testing.T) {
	s := withSortedSet(t, 30_000)
	s.run(kv.Op{Kind: kv.Delete, Key: key})
	assert.Less(t, s.sent, 5000)
	assert.Greater(t, s.free(), 3)
	assert.Empty(t, s.Copy)
}

func TestATreeLiesInItsRootsSlot(t *testing.T) {
	s := withSortedSet(t, 300)
	root := s.Copy[string(key)]
	seen := map[int]bool{}
	for n := 0; len(seen) < ring.Slots; n++ {
		root.Key = member(n)
		if slot := ring.Slot(root.Key); !seen[slot] {
			note, _ := collection.Note(root)
			equal(s, slot, ring.Slot(note.Key))
			seen[slot] = true
		}
	}
}

func TestCopiesAndRenamesKeepTheMembers(t *testing.T) {
	const members = 3000
	s := withSortedSet(t, members)
	near, far, twin := []byte("{key}near"), []byte("far"), []byte("{far}twin")
	s.fetched = map[kv.Position]bool{}
	s.run(kv.Op{Kind: kv.Rename, Key: key, Value: near})
	assert.Less(t, s.sent, 5000, "within a slot the tree stays")
	s.run(kv.Op{Kind: kv.Rename, Key: near, Value: far}, kv.Op{Kind: kv.Copy, Key: far, Value: twin})
	assert.Less(t, s.runs, 6)
	s.do(func(k *resolve.Keys) { must(k.SortedSet(twin)).DeleteRange(0, 1000) })
	s.free()
	s.requireAccounted()
	assert.Equal(t, []int{0, 0, members, members - 1000}, []int{s.members(key), s.members(near), s.members(far), s.members(twin)})
}

func TestACopyOfAFormerTreeGrowsItsOwn(t *testing.T) {
	s, twin := withSortedSet(t, 300), []byte("{key}twin")
	s.do(func(k *resolve.Keys) { must(k.SortedSet(key)).DeleteRange(1, 300) })
	s.run(kv.Op{Kind: kv.Copy, Key: key, Value: twin})
	for i, key := range [][]byte{key, twin} {
		s.do(func(k *resolve.Keys) {
			for n := range 200 * (i + 1) {
				must(k.SortedSet(key)).Put(member(1000+n), 0)
			}
		})
	}
	s.requireAccounted()
	assert.Equal(t, []int{201, 401}, []int{s.members(key), s.members(twin)})
}

// A head runs a call a second time once it has evicted keys for it.
func TestACallThatRunsTwiceSharesNoTreeWithTheNext(t *testing.T) {
	s, other := newSegment(t, 0), []byte("{key}other")
	fill := func(key []byte, members int) func(*resolve.Keys) {
		return func(k *resolve.Keys) {
			for n := range members {
				must(k.SortedSet(key)).Put(member(n), score(n))
			}
		}
	}
	s.command = fill(key, 300)
	ops := []kv.Op{wire.CommandOp(words, key, true, true)}
	require.Equal(t, kv.OK, s.until(func() resolve.Outcome {
		s.resolver.Run(s, ops, 1000, s.version)
		return s.resolver.Run(s, ops, 1000, s.version)
	}))
	s.do(fill(other, 500))
	s.requireAccounted()
	assert.Equal(t, []int{300, 500}, []int{s.members(key), s.members(other)})
}

func TestAScanMeetsWhatStaysWhileTheTreeComesAndGoes(t *testing.T) {
	const staying, passing = 40, 2000
	s, met := newSegment(t, 0), map[string]bool{}
	change := func(from, to int, change func(*collection.Set, []byte) bool) {
		s.do(func(k *resolve.Keys) {
			for n := from; n < to; n++ {
				change(must(k.Set(key)), member(n))
			}
		})
	}
	change(0, passing, (*collection.Set).Add)
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		s.do(func(k *resolve.Keys) {
			cursor = must(k.Set(key)).Scan(cursor, 300, func(m []byte) { met[string(m)] = true })
		})
		change(staying, passing, (*collection.Set).Delete)
		change(staying, passing, (*collection.Set).Add)
	}
	for n := range staying {
		assert.True(t, met[string(member(n))])
	}
}

func TestACommandKeepsToItsOperation(t *testing.T) {
	s := withSortedSet(t, 300)
	s.command = func(k *resolve.Keys) { must(k.SortedSet(key)).Put(key, 1) }
	assert.Equal(t, kv.ErrDenied, s.try(0, wire.CommandOp(words, key, false, false)))
	assert.Equal(t, kv.ErrInvalid, s.try(0, wire.CommandOp(words, []byte("other"), true, false)))
	s.command = func(k *resolve.Keys) {
		for z := must(k.SortedSet(key)); z.Len() > 0; {
			k.Spend(1 << 20)
			z.Put(key, 1)
		}
	}
	assert.Equal(t, kv.ErrTooMuchWork, s.try(0, wire.CommandOp(words, key, true, false)))
	assert.Equal(t, 300, s.members(key))
}

func TestMadeUpNodesEndOnlyTheCall(t *testing.T) {
	s := withSortedSet(t, 300)
	var codes []kv.Code
	for _, e := range slices.SortedFunc(maps.Values(s.Copy), func(a, b kv.Entry) int { return slices.Compare(a.Key, b.Key) }) {
		for range 20 {
			at := s.random.IntN(min(len(e.Value), 60))
			e.Value[at] ^= 0x80
			s.command = func(k *resolve.Keys) {
				z := must(k.SortedSet(key))
				for m := range z.Range(0, z.Len()) {
					z.Score(m)
				}
			}
			codes = append(codes, s.try(0, wire.CommandOp(words, key, false, false)))
			e.Value[at] ^= 0x80
		}
	}
	assert.Contains(t, codes, kv.ErrDamaged)
}

func TestAFilledCollectionIsLikeOneBuiltByMembers(t *testing.T) {
	const members = 3000
	s, twin := withSortedSet(t, members), []byte("twin")
	s.resolver.LeafSize = 100 // That makes the tree several levels high.
	s.do(func(k *resolve.Keys) { must(k.SortedSet(twin)).Fill(must(k.SortedSet(key)).Range(0, members)) })
	s.requireAccounted()
	assert.Equal(t, members, s.members(twin))
	s.do(func(k *resolve.Keys) {
		built, filled := must(k.SortedSet(key)), must(k.SortedSet(twin))
		for n := range members {
			equal(s, built.Rank(member(n), score(n)), filled.Rank(member(n), score(n)))
			equal(s, true, built.Delete(member(n)) && filled.Delete(member(n)))
		}
	})
	assert.Empty(t, s.Copy)
}
