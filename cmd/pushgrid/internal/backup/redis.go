package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	redisPage    = 1000
	redisTimeout = 30 * time.Second
)

// Redis is a Source that reads the strings of a live Redis or Valkey, which may
// be any node of a cluster. It only reads.
type Redis struct {
	options *redis.Options
	// chosen says that the URL names a database, so that the others are not wanted.
	chosen bool
}

// NewRedis takes a redis:// or rediss:// URL, and a password for one that has none.
// Its errors do not repeat either.
func NewRedis(address, password string) (*Redis, error) {
	options, err := redis.ParseURL(address)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errors.New("the URL is malformed: write redis://[USER:PASSWORD@]HOST:PORT[/DB], and percent-encode any punctuation in the password")
	} else if err != nil {
		return nil, err
	}
	options.Password = cmp.Or(options.Password, password)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, redisTimeout)
	options.ContextTimeoutEnabled = true
	u, _ := url.Parse(address) // ParseURL has parsed it once.
	return &Redis{options, strings.Trim(u.Path, "/") != "" || u.Query().Has("db")}, nil
}

// Read implements Source.
func (r *Redis) Read(ctx context.Context, to Sink) error {
	if err := r.read(ctx, to); err != nil {
		return fmt.Errorf("copy from %s: %w", r.options.Addr, err)
	}
	return nil
}

func (r *Redis) read(ctx context.Context, to Sink) error {
	o := r.options
	single := redis.NewClient(o)
	defer single.Close()
	info, err := inspect(ctx, single)
	if err != nil {
		return err
	}
	if info["Cluster"]["cluster_enabled"] != "1" {
		if err := copyServer(ctx, single, single, to); err != nil {
			return err
		}
		return r.copyOtherDatabases(ctx, info, to)
	}
	if o.DB != 0 {
		return errors.New("only database 0 of a cluster can be read")
	}
	if err := checkSlots(ctx, single); err != nil {
		return err
	}

	cluster := redis.NewClusterClient(&redis.ClusterOptions{
		Addrs: []string{o.Addr}, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		ReadTimeout: o.ReadTimeout, ContextTimeoutEnabled: true,
	})
	defer cluster.Close()
	var oneAtATime sync.Mutex
	return cluster.ForEachMaster(ctx, func(ctx context.Context, primary *redis.Client) error {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		return copyServer(ctx, primary, cluster, to)
	})
}

// copyOtherDatabases copies each under its number, unless the URL has chosen one.
func (r *Redis) copyOtherDatabases(ctx context.Context, info serverInfo, to Sink) error {
	for _, name := range slices.Sorted(maps.Keys(info["Keyspace"])) {
		options, keys := *r.options, int64(0)
		if _, err := fmt.Sscanf(name+":"+info["Keyspace"][name], "db%d:keys=%d", &options.DB, &keys); err != nil || options.DB == r.options.DB {
			continue
		}
		switch reason := fmt.Sprint("in database ", options.DB); {
		case r.chosen:
			to.Skip(reason, keys)
		case options.DB >= kv.Databases:
			to.LeaveBehind(reason, keys)
		default:
			server := redis.NewClient(&options)
			if err := errors.Join(copyServer(ctx, server, server, inDatabase{to, options.DB}), server.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// inDatabase is a Sink that numbers its entries.
type inDatabase struct {
	Sink
	db int
}

func (in inDatabase) Add(ctx context.Context, e jsonkv.Entry) error {
	e.DB = in.db
	return in.Sink.Add(ctx, e)
}

// copyServer copies the keys of one server, which has to be sound from start to end.
func copyServer(ctx context.Context, server *redis.Client, reader redis.Cmdable, to Sink) error {
	before, err := inspect(ctx, server)
	if err != nil {
		return err
	}
	if err := copyKeys(ctx, server, reader, to); err != nil {
		return err
	}
	after, err := inspect(ctx, server)
	if err == nil && after["Server"]["run_id"] != before["Server"]["run_id"] {
		return errors.New("it restarted during the copy, so keys may have been missed: import it again")
	}
	return err
}

// copyKeys lists the keys of one server, and reads them through a client that
// follows redirections.
func copyKeys(ctx context.Context, server, reader redis.Cmdable, to Sink) error {
	for cursor := uint64(0); ; {
		keys, next, err := server.Scan(ctx, cursor, "", redisPage).Result()
		if err == nil {
			err = copyPage(ctx, reader, keys, to)
		}
		if cursor = next; err != nil || cursor == 0 {
			return err
		}
	}
}

// copyPage asks for the sizes first, so as to fetch a bounded amount at once.
func copyPage(ctx context.Context, reader redis.Cmdable, keys []string, to Sink) error {
	pipe := reader.Pipeline()
	types, sizes := make([]*redis.StatusCmd, len(keys)), make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		types[i], sizes[i] = pipe.Type(ctx, key), pipe.StrLen(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error

	var wanted []string
	var bytes int64
	for i, key := range keys {
		switch kind, err := types[i].Result(); {
		case err != nil:
			return err
		case kind == "none":
			to.Skip(skipVanished, 1)
		case kind != "string":
			to.Refuse("of type "+kind, []byte(key))
		case sizes[i].Val() > kv.MaxValueSize:
			to.Refuse(skipTooLarge, []byte(key))
		default:
			if wanted, bytes = append(wanted, key), bytes+sizes[i].Val(); bytes >= batchBytes {
				if err := copyStrings(ctx, reader, wanted, to); err != nil {
					return err
				}
				wanted, bytes = nil, 0
			}
		}
	}
	return copyStrings(ctx, reader, wanted, to)
}

const skipVanished = "deleted, expired or retyped during the copy"

// copyStrings carries over the time that each key has left, so the two systems'
// clocks need not agree.
func copyStrings(ctx context.Context, reader redis.Cmdable, keys []string, to Sink) error {
	const noKey = -2
	pipe := reader.Pipeline()
	values, ttls := make([]*redis.StringCmd, len(keys)), make([]*redis.Cmd, len(keys))
	for i, key := range keys {
		// PTTL's own method would overflow a Duration at 292 years.
		values[i], ttls[i] = pipe.Get(ctx, key), pipe.Do(ctx, "pttl", key)
	}
	asked := time.Now().UnixMilli()
	_, _ = pipe.Exec(ctx) // each command has its own error

	for i, key := range keys {
		value, err := values[i].Bytes()
		ttl, ttlErr := ttls[i].Int64()
		if errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE") || ttl == noKey {
			to.Skip(skipVanished, 1)
			continue
		}
		if err := cmp.Or(err, ttlErr); err != nil {
			return err
		}
		entry := jsonkv.Entry{Key: []byte(key), Value: value}
		if ttl >= 0 {
			entry.Deadline = asked + ttl
		}
		if err := to.Add(ctx, entry); err != nil {
			return err
		}
	}
	return nil
}
