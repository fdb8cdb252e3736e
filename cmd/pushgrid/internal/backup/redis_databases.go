package backup

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// mostDatabases ends the search on a server that would select any number.
const mostDatabases = 1 << 14

// databases returns those of a server that are to be copied, and tells the sink of the rest.
func (r *Redis) databases(ctx context.Context, address string, to Sink) ([]int, error) {
	server := r.connect(address, 0)
	defer server.Close()
	state, err := inspect(ctx, server.Client)
	if err != nil {
		return nil, err
	}
	counts := state.info.keysByDatabase()
	if r.chosen {
		delete(counts, r.options.DB)
		for db, keys := range counts {
			to.Skip(fmt.Sprint("in database ", db), keys)
		}
		return []int{r.options.DB}, nil
	}

	conn := server.Conn()
	defer conn.Close()
	if state.info == nil {
		return findDatabases(ctx, conn, to)
	}
	readable := []int{0}
	delete(counts, 0)
	for _, db := range slices.Sorted(maps.Keys(counts)) {
		switch err := conn.Select(ctx, db).Err(); {
		case redis.IsPermissionError(err):
			to.LeaveBehind(fmt.Sprintf("in database %d, which the user may not select", db), counts[db])
		case err != nil:
			return nil, err
		default:
			readable = append(readable, db)
		}
	}
	return readable, nil
}

func (info serverInfo) keysByDatabase() map[int]int64 {
	counts := map[int]int64{}
	for name, figures := range info["Keyspace"] {
		db, keys := 0, int64(0)
		if _, err := fmt.Sscanf(name+":"+figures, "db%d:keys=%d", &db, &keys); err == nil {
			counts[db] = keys
		}
	}
	return counts
}

// findDatabases tries each in turn, for want of INFO.
func findDatabases(ctx context.Context, conn *redis.Conn, to Sink) ([]int, error) {
	found := []int{0}
	for db := 1; db < mostDatabases; db++ {
		err := conn.Select(ctx, db).Err()
		switch {
		case redis.IsPermissionError(err):
			to.Note("The user may neither select every database nor ask INFO about them, so there may be keys in those that were not read.")
			if db >= kv.Databases || withheld(err) {
				return found, nil
			}
			continue
		case redis.HasErrorPrefix(err, "DB index is out of range"), redis.HasErrorPrefix(err, "SELECT is not allowed"), withheld(err):
			return found, nil
		case err != nil:
			return nil, err
		}
		keys, cursor, err := conn.Scan(ctx, 0, "", 1).Result()
		if err != nil {
			return nil, err
		}
		if len(keys) > 0 || cursor != 0 {
			found = append(found, db)
		}
	}
	return found, nil
}
