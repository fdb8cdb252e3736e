package wire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/ring"
)

func TestAConditionTravelsAmongTheGrants(t *testing.T) {
	var h wire.Heartbeat
	h.Grants = wire.AppendGrant(nil, ring.ID{7}, time.Second)
	_, given := h.Condition()
	require.False(t, given)

	sent := wire.Condition{RoundTrip: 812 * time.Millisecond, Stalled: 95, Disconnected: true, Capacity: 3 << 40, WantsCapacities: true}
	h.Grants = wire.AppendCondition(h.Grants, sent)
	requireFixture(t, h.Frame())
	h, err := wire.ReadHeartbeat(h.Frame())
	require.NoError(t, err)
	got, _ := h.Condition()
	require.Equal(t, sent, got)
	lease, _ := h.Grant(ring.ID{7})
	require.Equal(t, time.Second, lease)
}
