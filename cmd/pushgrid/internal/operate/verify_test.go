package operate

import (
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

func TestCompareTrustsOnlyDigestsOfOneAudit(t *testing.T) {
	a, b, down := uuid.New(), uuid.New(), uuid.New()
	state := &events.State{
		Members: []events.Member{
			{Node: events.Node{ID: a, Name: "a"}}, {Node: events.Node{ID: b, Name: "b"}}, {Node: events.Node{ID: down}, Down: true},
		},
		Segments: []events.Segment{
			{Chain: ring.Owners{a, b}}, {Chain: ring.Owners{a, b}}, {Chain: ring.Owners{a, b}}, {Chain: ring.Owners{a, down}}, {Chain: ring.Owners{down}},
		},
	}
	same, other, earlier := admin.Copy{Audit: 9, Digest: 1}, admin.Copy{Audit: 9, Digest: 2}, admin.Copy{Audit: 8, Digest: 2}

	v := Verdict{Unverified: []int{0, 1, 2, 3, 4}}
	v.compare(state, map[int]uint64{0: 9, 1: 9, 2: 9, 3: 9, 4: 9}, map[string]map[int]admin.Copy{
		"a": {0: same, 1: same, 2: same, 3: same},
		"b": {0: same, 1: other, 2: earlier},
	})
	require.Equal(t, Verdict{
		Equal: 1, Different: []Difference{{1, map[string]admin.Copy{"a": same, "b": other}}},
		Unverified: []int{2}, Alone: 1, Unavailable: []int{4},
	}, v)
}
