package backup

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A real server is in these states too briefly, or only after too long, to be caught in them.
func TestRefusesAServerThatIsLoadingOrStale(t *testing.T) {
	replica := func(field, value string) serverInfo {
		return serverInfo{"Replication": {"role": "slave", "master_link_status": "up", field: value}}
	}
	require.NoError(t, replica("master_last_io_seconds_ago", "10").check())
	require.ErrorContains(t, replica("master_last_io_seconds_ago", "40").check(), "for 40 s")
	require.ErrorContains(t, replica("master_sync_in_progress", "1").check(), "still syncing")
	require.ErrorContains(t, serverInfo{"Persistence": {"loading": "1"}}.check(), "loading")
	require.ErrorContains(t, serverInfo{"Persistence": {"async_loading": "1"}}.check(), "loading")
}
