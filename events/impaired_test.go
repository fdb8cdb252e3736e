package events_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

func takeOut(member, successor ring.ID) *events.Down {
	return &events.Down{By: member, Members: []ring.ID{member}, Reason: "it is slow", Successor: successor}
}

func TestASuccessorTakesOnlyTheSegmentsThatHaveNoOtherLiveOwner(t *testing.T) {
	l := newLog(t)
	l.must(down(c, a), takeOut(b, d))
	require.Equal(t, ring.Table{{d}, {b, c}}, l.Chains())
	require.False(t, l.Member(b).Stopped, "its leases are still to be waited out")
	require.False(t, l.Member(d).Staying())
	l.requireIgnored(takeOut(b, d))

	l.must(&events.Recover{Member: d})
	require.True(t, l.Member(d).Staying())
	l.requireIgnored(&events.Recover{Member: d})
}

func TestTheImpairedAreNeverTheMajority(t *testing.T) {
	l := newLog(t)
	l.must(takeOut(a, d))
	l.requireIgnored(takeOut(b, ring.ID{0xe}))

	l.must(down(b, c))
	require.False(t, l.Member(d).Staying())
	l.must(&events.Leave{Member: b})
	require.True(t, l.Member(d).Staying())
}

func TestAMemberTakesItselfOutOnlyWithANewIDAndAPlainReason(t *testing.T) {
	l := newLog(t)
	l.requireIgnored(takeOut(a, b))
	for _, reason := range []string{"", "two\nlines"} {
		l.requireIgnored(with(takeOut(a, d), func(e *events.Down) { e.Reason = reason }))
	}
	l.requireIgnored(with(l.join(d, "d"), func(e *events.Join) { e.Impaired = "two\nlines" }))
}
