package wire_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// That is all that release 0.1.0 sees in it.
func TestACountOfSyncsTravelsAsAGrantToItsSender(t *testing.T) {
	grants := wire.AppendGrant(nil, b, time.Second)
	counted := wire.Heartbeat{From: a, Syncs: 7, Grants: grants}
	plain := wire.Heartbeat{From: a, Grants: append(wire.AppendGrant(nil, a, 7), grants...)}
	require.Equal(t, plain.Frame(), counted.Frame())

	read, err := wire.ReadHeartbeat(counted.Frame())
	require.NoError(t, err)
	require.Equal(t, counted, read)
}
