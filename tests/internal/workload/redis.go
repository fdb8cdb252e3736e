package workload

import (
	"context"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// redisTimeout is longer than a node works on a call, so that its own answer comes first.
const redisTimeout = 30 * time.Second

// DialRedis returns a connection that never sends a command twice, as go-redis
// otherwise would after an error whose outcome is unknown.
func DialRedis(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{
		Addr: addr, MaxRetries: -1, DialerRetries: 1, ReadTimeout: redisTimeout, WriteTimeout: redisTimeout,
	})
}

// Redis returns a Client that uses the Redis protocol, through the named node.
func Redis(node string, conn *redis.Client) Client { return redisClient{node, conn} }

type redisClient struct {
	node string
	conn *redis.Client
}

func (c redisClient) Via() string { return c.node }

func (c redisClient) Get(ctx context.Context, key string) (Reading, error) {
	value, err := c.conn.Get(ctx, key).Result()
	return Reading{Value: value}, redisOutcome(err)
}

func (c redisClient) Put(ctx context.Context, key, value string) error {
	return redisOutcome(c.conn.Set(ctx, key, value, 0).Err())
}

func (c redisClient) Delete(ctx context.Context, key string) (bool, error) {
	deleted, err := c.conn.Del(ctx, key).Result()
	return deleted == 1, redisOutcome(err)
}

func (c redisClient) Swap(ctx context.Context, key string, read Reading, value string) (bool, error) {
	var err error
	if read.Value == "" {
		err = c.conn.Do(ctx, "SET", key, value, "NX").Err()
	} else {
		err = c.conn.Do(ctx, "SET", key, value, "IFEQ", read.Value).Err()
	}
	return err == nil, redisOutcome(err)
}

func (c redisClient) Increment(ctx context.Context, key string) (int64, error) {
	sum, err := c.conn.Incr(ctx, key).Result()
	return sum, redisOutcome(err)
}

// redisOutcome marks the errors that prove that a command had no effect.
func redisOutcome(err error) error {
	if err == nil || errors.Is(err, redis.Nil) {
		return nil
	}
	network, failed := errors.AsType[*net.OpError](err)
	if failed && network.Op == "dial" || strings.Contains(err.Error(), kv.ErrNotApplied.Error()) {
		return kv.NotApplied(err)
	}
	return err
}
