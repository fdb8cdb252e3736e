package paged

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

type entryName struct {
	space kv.Space
	key   string
}

// entriesByName is a model of a copy with several key spaces.
type entriesByName map[entryName]kv.Entry

func (m entriesByName) put(e kv.Entry) { m[entryName{e.Space, string(e.Key)}] = e }

func (m entriesByName) require(t *testing.T, c store.Copy) {
	t.Helper()
	require.Equal(t, len(m), c.Len())
	counts := map[kv.Space]int{}
	for name, want := range m { // Get, unlike Walk, depends on the hash.
		got, found := c.Get(name.space, []byte(name.key))
		require.True(t, found && got.Traits == want.Traits && entryOf(got) == entryOf(want), "%.40q", fmt.Sprint(name))
		counts[name.space]++
	}
	for space := range 1 << 8 {
		require.Equal(t, counts[kv.Space(space)], c.Count(kv.Space(space)), "entries in space %d", space)
	}
}

func TestKeySpacesStayApartThroughPushesAndRestarts(t *testing.T) {
	fs, w, m := vfs.NewMem(), newWorkload(4), entriesByName{}
	s := onDisk(t, fs, mib)
	c := labelled(s, 0)
	for range 4 {
		for range 3000 {
			ch := w.next()
			ch.Traits = kv.Traits{Space: []kv.Space{0, 1, kv.FirstHidden}[w.IntN(3)], Type: kv.Type(w.IntN(2))}
			if ch.apply(c); ch.deletes {
				delete(m, entryName{ch.Space, string(ch.Key)})
			} else {
				m.put(ch.Entry)
			}
			keepUp(t, s)
		}
		m.require(t, c)

		other := inMemory(t)
		pushed := other.Create(0)
		push(t, c, pushed, other, nil)
		m.require(t, pushed)

		commit(t, s)
		require.NoError(t, s.Close())
		s = onDisk(t, fs, mib)
		c = s.Recovered()[0]
		m.require(t, c)
		audit(t, s)
	}
	c.Clear()
	entriesByName{}.require(t, c)
}

func TestHiddenEntriesAreNeverNominated(t *testing.T) {
	s := evicting(t, mib)
	c := s.Create(0)
	for i := range 900 {
		space := []kv.Space{kv.MainSpace, 5, kv.FirstHidden}[i%3]
		c.Put(kv.Entry{Key: keyOf(i), Value: bytes.Repeat([]byte("v"), 100), Traits: kv.Traits{Space: space}})
	}
	nominated := map[kv.Space]int{}
	s.Nominate(mib, everyCopy, func(_ store.Copy, e kv.Entry) { nominated[e.Space]++ })
	require.Equal(t, map[kv.Space]int{kv.MainSpace: 300, 5: 300}, nominated)
}
