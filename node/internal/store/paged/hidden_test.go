package paged

import (
	"bytes"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

const roots = 20

// plantTrees puts a few roots, each of which claims a tree of a size, among so many nodes.
func plantTrees(t *testing.T, s *Store, c store.Copy, treeSize uint64, nodes, nodeSize int) {
	node := bytes.Repeat([]byte("n"), nodeSize)
	for i := range nodes {
		c.Put(kv.Entry{Key: keyOf(i), Value: node, Traits: kv.Traits{Space: kv.TreeSpace}})
		keepUp(t, s)
	}
	for i := range roots {
		c.Put(kv.Entry{Key: keyOf(i), Value: []byte("root"), Version: treeSize, Traits: kv.Traits{Type: kv.Hash}})
	}
	commit(t, s)
}

func TestARootIsNominatedForItsTreeHoweverManyNodesSurroundIt(t *testing.T) {
	s := evicting(t, 64*mib)
	plantTrees(t, s, s.Create(0), mib, 3*maxSample, 400)
	for wanted, want := range map[int64]int{kib: 1, 3*mib - kib: 3} {
		nominated := 0
		require.False(t, s.Nominate(wanted, everyCopy, func(store.Copy, kv.Entry) { nominated++ }), "one step finds them")
		require.Equal(t, want, nominated)
	}
}

func TestAWalkOfKeysPassesOverHiddenPages(t *testing.T) {
	fs := vfs.NewMem()
	s := onDisk(t, fs, mib)
	plantTrees(t, s, labelled(s, 0), 0, 2000, 2*kib)
	require.NoError(t, s.Close())

	s = onDisk(t, fs, mib)
	c, visited := s.Recovered()[0], 0
	for from := kv.Position(0); from < kv.End; {
		from = c.WalkVisible(from, func(kv.Entry) bool {
			visited++
			return true
		})
	}
	require.Equal(t, roots, visited)
	require.LessOrEqual(t, s.Disk().BlockingReads, uint64(roots), "only the pages with keys are read")
}
