package backup

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/ring"
)

// maxPrimarySilence is the seconds after which a replica is taken to be stale although
// its link is up. By default a primary pings its replicas every 10.
const maxPrimarySilence = 25

// serverInfo is the answer to INFO, by section and field.
type serverInfo map[string]map[string]string

// inspect returns a server's INFO, or the reason why it may lack keys or have old values.
// Such a server answers reads all the same.
func inspect(ctx context.Context, server *redis.Client) (serverInfo, error) {
	info, err := server.InfoMap(ctx).Result()
	if err != nil {
		return nil, err
	}
	return info, serverInfo(info).check()
}

func (info serverInfo) check() error {
	const remedy = "import from the primary or, if that is gone for good, run REPLICAOF NO ONE on this server first"
	loading, replication := info["Persistence"], info["Replication"]
	silence, _ := strconv.Atoi(replication["master_last_io_seconds_ago"]) // A primary has no such field.
	switch {
	case loading["loading"] == "1" || loading["async_loading"] == "1":
		return errors.New("it is still loading its data: try again when it has finished")
	case replication["role"] != "slave":
		return nil
	case replication["master_sync_in_progress"] == "1":
		return errors.New("it is a replica that is still syncing: try again when it has finished, or import from the primary")
	case replication["master_link_down_since_seconds"] == "-1":
		return errors.New("it is a replica that has not synced since it started: " + remedy)
	case replication["master_link_status"] != "up":
		return errors.New("it is a replica that has lost its primary, and may be stale: " + remedy)
	case silence > maxPrimarySilence:
		return fmt.Errorf("it is a replica that has not heard from its primary for %d s, and may be stale: %s", silence, remedy)
	}
	return nil
}

// checkSlots refuses a cluster that does not know where all of its keys are.
func checkSlots(ctx context.Context, node *redis.Client) error {
	ranges, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // Servers before Redis 7 lack its successor.
	covered := 0
	for _, r := range ranges {
		covered += r.End - r.Start + 1
	}
	if err == nil && covered < ring.Slots {
		return fmt.Errorf("its cluster has a primary for only %d of the %d slots", covered, ring.Slots)
	}
	return err
}
