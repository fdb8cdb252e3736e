package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

func TestNothingCompressedIsStoredUntilEveryMemberCanReadIt(t *testing.T) {
	s := newStory(t, sim.Setup{}) // The check of histories knows only plain values.
	s.Outdated = true
	old := s.node()
	s.Outdated = false
	head := s.node()
	s.place(head, old)
	value, _ := kv.Compress(make([]byte, kv.MinCompressed), nil)
	write := kv.Op{Kind: kv.Put, Key: []byte("k"), Value: value, Compressed: true}
	require.ErrorIs(t, s.outcome(begin(head, write)), kv.ErrTimeout)
	require.False(t, holds(old, "k"))

	old.Leave()
	s.do(head, write)
	joiner := s.node()
	s.place(joiner, head)
	got := s.do(s.client(), get("k"))
	require.True(t, got.Compressed)
	require.Equal(t, value, got.Value)
	require.NoError(t, s.Err())
}
