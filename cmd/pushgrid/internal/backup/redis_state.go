package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/ring"
)

// maxPrimarySilence is the seconds after which a replica is taken to be stale although
// its link is up. By default a primary pings its replicas every 10.
const maxPrimarySilence = 25

// serverInfo is the answer to INFO, by section and field.
type serverInfo map[string]map[string]string

// serverState is what a server says of itself.
type serverState struct {
	// mode is "standalone", "cluster" or "sentinel".
	mode string
	// info is nil if the user may not ask for it.
	info serverInfo
}

// inspect returns a server's state, or the reason why it may lack keys or have old values.
// Such a server answers reads all the same.
func inspect(ctx context.Context, server *redis.Client) (serverState, error) {
	info, err := server.InfoMap(ctx).Result()
	if withheld(err) {
		return greet(ctx, server)
	} else if err != nil {
		return serverState{}, err
	}
	state := serverState{cmp.Or(info["Server"]["redis_mode"], info["Server"]["server_mode"]), info}
	if info["Cluster"]["cluster_enabled"] == "1" {
		state.mode = "cluster"
	}
	return state, state.info.check()
}

// greet is inspect by HELLO, which every user may send.
func greet(ctx context.Context, server *redis.Client) (serverState, error) {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello", redisProtocol)
	if err := server.Process(ctx, hello); err != nil {
		return serverState{}, fmt.Errorf("it answers neither INFO nor HELLO: %w", err)
	}
	if hello.Val()["role"] == "replica" {
		return serverState{}, errors.New("it is a replica, and only INFO tells whether it is up to date: import from the primary, or give the user +info")
	}
	mode, _ := hello.Val()["mode"].(string)
	return serverState{mode: mode}, nil
}

// withheld reports whether a server lacks a command, or keeps it from the user.
func withheld(err error) bool {
	return redis.HasErrorPrefix(err, "unknown command") || redis.IsPermissionError(err) && !deniesKey(err)
}

// deniesKey reports whether the user may run a command, but not on this key or database.
func deniesKey(err error) bool {
	return redis.IsPermissionError(err) && !strings.Contains(err.Error(), "to run the")
}

// sentinelError names the servers that a Sentinel watches, if it tells.
func sentinelError(ctx context.Context, sentinel *redis.Client) error {
	watched := redis.NewMapStringStringSliceCmd(ctx, "sentinel", "masters")
	_ = sentinel.Process(ctx, watched) // The advice holds without their names.
	advice := "it is a Sentinel, which holds no keys: import from the primary"
	for _, primary := range watched.Val() {
		advice += fmt.Sprintf("; that of %q is %s", primary["name"], net.JoinHostPort(primary["ip"], primary["port"]))
	}
	return errors.New(advice)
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
	if err != nil {
		return fmt.Errorf("it is a cluster, whose nodes CLUSTER SLOTS has to name: %w", err)
	}
	covered := 0
	for _, r := range ranges {
		covered += r.End - r.Start + 1
	}
	if covered < ring.Slots {
		return fmt.Errorf("its cluster has a primary for only %d of the %d slots", covered, ring.Slots)
	}
	return nil
}
