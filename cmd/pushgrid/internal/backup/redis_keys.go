package backup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// errFieldTTLs leaves a hash behind whole, since without them its fields would live for ever.
var errFieldTTLs = errors.New("a hash with TTLs on fields")

// redisKeys copies the keys of one database of one server.
type redisKeys struct {
	// reader follows redirections.
	reader      redis.Cmdable
	to          Sink
	collections collector
	// plainHashes says that the server knows of no TTLs on fields.
	plainHashes bool
}

func copyKeys(ctx context.Context, server, reader redis.Cmdable, pattern string, to Sink) error {
	k := &redisKeys{reader: reader, to: to}
	k.collections = collector{ask: k.ask, add: to.Add, miss: k.miss}
	for cursor := uint64(0); ; {
		keys, next, err := server.Scan(ctx, cursor, pattern, redisPage).Result()
		if err == nil {
			err = k.copyPage(ctx, keys)
		}
		if err != nil {
			return err
		}
		if cursor = next; cursor == 0 {
			return k.collections.flush(ctx)
		}
	}
}

// miss tells the sink why a key is not copied, unless that is a reason to stop.
func (k *redisKeys) miss(key []byte, cause error) error {
	switch {
	case errors.Is(cause, errGone):
		k.to.Skip(cause.Error(), 1)
	case errors.Is(cause, errRestless), errors.Is(cause, errFieldTTLs):
		k.to.Refuse(cause.Error(), key)
	case deniesKey(cause):
		k.to.Refuse(skipDenied, key)
	default:
		return cause
	}
	return nil
}

// copyPage asks for the sizes of strings first, so as to fetch a bounded amount at once.
func (k *redisKeys) copyPage(ctx context.Context, keys []string) error {
	pipe := k.reader.Pipeline()
	types, sizes := make([]*redis.StatusCmd, len(keys)), make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		types[i], sizes[i] = pipe.Type(ctx, key), pipe.StrLen(ctx, key)
	}
	_, _ = pipe.Exec(ctx) // each command has its own error

	var gets []question
	var bytes int64
	for i := range keys {
		key := []byte(keys[i])
		name, err := types[i].Result()
		switch t, supported := typeNamed(name); {
		case err != nil || name == "none":
			err = k.miss(key, cmp.Or(err, errGone))
		case !supported:
			k.to.Refuse("of type "+name, key)
		case t != kv.String:
			err = k.collections.queue(ctx, key, t)
		case sizes[i].Val() > kv.MaxValueSize:
			k.to.Refuse(skipTooLarge, key)
		default:
			if gets, bytes = append(gets, question{key: key, words: words("get", key)}), bytes+sizes[i].Val(); bytes >= batchWeight {
				err, gets, bytes = k.copyStrings(ctx, gets), nil, 0
			}
		}
		if err != nil {
			return err
		}
	}
	return k.copyStrings(ctx, gets)
}

func (k *redisKeys) copyStrings(ctx context.Context, gets []question) error {
	for i, a := range k.ask(ctx, gets) {
		err := a.err
		if err == nil {
			err = k.to.Add(ctx, Entry{Entry: jsonkv.Entry{Key: gets[i].key, Value: a.Bytes, Deadline: a.deadline}})
		} else {
			err = k.miss(gets[i].key, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// ask carries over the time that each key has left, so the two systems' clocks need not agree.
func (k *redisKeys) ask(ctx context.Context, questions []question) []answer {
	const noKey = -2
	pipe := k.reader.Pipeline()
	replies, ttls := make([]*redis.Cmd, len(questions)), make([]*redis.Cmd, len(questions))
	for i, q := range questions {
		// PTTL's own method would overflow a Duration at 292 years.
		replies[i], ttls[i] = q.queueIn(ctx, pipe), pipe.Do(ctx, "pttl", string(q.key))
	}
	asked := time.Now().UnixMilli()
	_, _ = pipe.Exec(ctx) // each command has its own error

	answers := make([]answer, len(questions))
	for i := range answers {
		value, err := replies[i].Result()
		ttl, ttlErr := ttls[i].Int64()
		answers[i] = answer{Value: replyOf(value), err: cmp.Or(err, ttlErr)}
		if errors.Is(err, redis.Nil) || redis.HasErrorPrefix(err, "WRONGTYPE") || redis.HasErrorPrefix(err, "no such key") || ttl == noKey {
			answers[i].err = errGone
		} else if ttl >= 0 {
			answers[i].deadline = asked + ttl
		}
	}
	k.findFieldTTLs(ctx, questions, answers)
	return answers
}

func (q question) queueIn(ctx context.Context, pipe redis.Pipeliner) *redis.Cmd {
	args := make([]any, len(q.words))
	for i, word := range q.words {
		args[i] = string(word)
	}
	cmd := pipe.Do(ctx, args...)
	if args[0] == "xinfo" {
		cmd.SetFirstKeyPos(2)
	}
	return cmd
}

// replyOf converts what the client library makes of RESP2.
func replyOf(value any) reply.Value {
	switch value := value.(type) {
	case string:
		return reply.String(value)
	case int64:
		return reply.Int(value)
	case []any:
		return reply.Array(reply.Each(value, replyOf)...)
	}
	return reply.Null
}

// findFieldTTLs fails each answer to HSCAN that has a field with a TTL.
func (k *redisKeys) findFieldTTLs(ctx context.Context, questions []question, answers []answer) {
	if k.plainHashes {
		return
	}
	pipe, checks := k.reader.Pipeline(), map[int]*redis.Cmd{}
	for i, q := range questions {
		if page := answers[i].Items; answers[i].err == nil && string(q.words[0]) == scans[kv.Hash] && len(page) == 2 && len(page[1].Items) > 0 {
			check := question{words: words("hpttl", q.key, []byte("fields"), digits(len(page[1].Items)/2))}
			for pair := range slices.Chunk(page[1].Items, 2) {
				check.words = append(check.words, pair[0].Bytes)
			}
			checks[i] = check.queueIn(ctx, pipe)
		}
	}
	_, _ = pipe.Exec(ctx) // each command has its own error
	for i, check := range checks {
		switch ttls, err := check.Int64Slice(); {
		case lacksFieldTTLs(err):
			k.plainHashes = true
		case errors.Is(err, redis.Nil), redis.HasErrorPrefix(err, "WRONGTYPE"):
			answers[i].err = errGone
		case err != nil:
			answers[i].err = err
		case slices.ContainsFunc(ttls, func(ttl int64) bool { return ttl >= 0 }):
			answers[i].err = errFieldTTLs
		}
	}
}

// lacksFieldTTLs reports whether a server has refused HPTTL by name. Each has its own words for that.
func lacksFieldTTLs(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "ERR ") && strings.Contains(strings.ToLower(err.Error()), "hpttl")
}
