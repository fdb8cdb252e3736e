package sim_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/runner/sim"
)

// storedPair begins a story in which the chain is [a b], both have stores, and it has k=old.
func storedPair(t *testing.T, setup sim.Setup) (s *story, a, b *sim.Node) {
	s = tell(t, setup)
	a, b = s.storeNode(), s.storeNode()
	s.place(a, b)
	s.do(a, put("k", "old"))
	return s, a, b
}

func finds(n *sim.Node, cause health.Cause) bool {
	return slices.ContainsFunc(n.Machine().Findings(), func(f health.Finding) bool { return f.Cause == cause })
}

func TestWritesAreRefusedForAFullDiskUntilKeysAreDeleted(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{})
	b.LimitDisk(500)
	s.Run(time.Second)
	client := s.client()
	var err error
	for i := 0; err == nil; i++ {
		require.Less(t, i, 20)
		err = s.outcome(begin(client, put(numbered(i))))
	}
	require.ErrorIs(t, err, kv.ErrDiskFull)
	require.ErrorIs(t, err, kv.ErrFull)
	require.ErrorIs(t, err, kv.ErrNotApplied)
	require.True(t, finds(a, health.DiskFull))
	require.False(t, finds(a, health.MemoryFull))

	s.expect(client, "k", "old")
	s.do(client, remove("key0"))
	s.do(client, put(numbered(1000)))
}

func TestAnExhaustedDiskTakesNoValuesEvenInPlaceOfOthers(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{})
	b.ExhaustDisk(true)
	s.Run(time.Second)
	require.True(t, finds(b, health.DiskFull))
	require.ErrorIs(t, s.outcome(begin(a, put("k", "new"))), kv.ErrDiskFull)
	s.expect(a, "k", "old")
	require.True(t, s.do(a, remove("k")).Applied)

	b.ExhaustDisk(false)
	s.Run(time.Second)
	require.False(t, finds(b, health.DiskFull))
	s.do(a, put("k", "new"))
}

func TestAGridThatEvictsWaitsForAnExhaustedDiskAndEvictsNoMore(t *testing.T) {
	s, a, b := storedPair(t, sim.Setup{Eviction: events.EvictLFU})
	b.ExhaustDisk(true)
	s.Run(time.Second)
	write := begin(a, put("other", "v"))
	s.waits(write, time.Second, "the disk has yet to be compacted")
	b.ExhaustDisk(false)
	s.result(write)
	require.Zero(t, status(a).Counters.Evicted)

	b.LimitDisk(500)
	s.Run(time.Second)
	for i := range 30 {
		s.do(a, put(numbered(i)))
	}
	require.Positive(t, status(a).Counters.Evicted)
	require.LessOrEqual(t, status(b).Disk.Used, int64(550))
}

func TestAPushIsGivenUpWhenTheReceiversDiskFills(t *testing.T) {
	s := tell(t, sim.Setup{Owners: 1})
	a, b := s.storeNode(), s.storeNode()
	s.place(a)
	s.fill(a, 30)
	rest := s.delay(wire.Complete, a, b)
	s.aim(b)
	s.await("the push is under way", rest.struck)
	b.ExhaustDisk(true)
	s.Run(time.Second)
	rest.mend()
	s.Run(time.Second)
	require.Equal(t, owners(a), s.segment().Chain)
	require.Zero(t, status(b).Disk.Used)
	require.True(t, slices.ContainsFunc(status(a).Pushes, func(p admin.Push) bool { return strings.Contains(p.Blocked, "disk") }))

	b.ExhaustDisk(false)
	s.awaitChain(b)
	s.expectFilled(b, 30)
}
