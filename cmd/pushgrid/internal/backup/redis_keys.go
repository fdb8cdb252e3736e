package backup

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// copyKeys lists the keys of one server, and reads them through a client that
// follows redirections.
func copyKeys(ctx context.Context, server, reader redis.Cmdable, pattern string, to Sink) error {
	for cursor := uint64(0); ; {
		keys, next, err := server.Scan(ctx, cursor, pattern, redisPage).Result()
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
		case deniesKey(err):
			to.Refuse(skipDenied, []byte(key))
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
		if deniesKey(err) { // The user may write it, which is enough for TYPE.
			to.Refuse(skipDenied, []byte(key))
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
