package workload

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Redis returns a Client that uses the Redis protocol, through the named node.
// Its connection lasts as long as the node does.
func Redis(node, addr string) Client { return redisClient{node, &resptest.Client{Addr: addr}} }

type redisClient struct {
	node string
	conn *resptest.Client
}

func (c redisClient) Via() string { return c.node }

func (c redisClient) Get(ctx context.Context, key string) (Reading, error) {
	reply, err := c.ask(ctx, "GET", key)
	if reply.Kind != resptest.Bulk {
		return Reading{}, err
	}
	return Reading{Value: string(reply.Text)}, err
}

func (c redisClient) Put(ctx context.Context, key, value string) error {
	_, err := c.ask(ctx, "SET", key, value)
	return err
}

func (c redisClient) Delete(ctx context.Context, key string) (bool, error) {
	reply, err := c.ask(ctx, "DEL", key)
	return string(reply.Text) == "1", err
}

func (c redisClient) Swap(ctx context.Context, key string, read Reading, value string) (bool, error) {
	args := []string{key, value, "IFEQ", read.Value}
	if read.Value == "" {
		args = []string{key, value, "NX"}
	}
	reply, err := c.ask(ctx, "SET", args...)
	return string(reply.Text) == "OK", err
}

func (c redisClient) Increment(ctx context.Context, key string) (int64, error) {
	reply, err := c.ask(ctx, "INCR", key)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(string(reply.Text), 10, 64)
}

// ask marks the errors that prove that a command had no effect.
func (c redisClient) ask(ctx context.Context, name string, args ...string) (resptest.Reply, error) {
	reply, err := c.conn.Ask(ctx, name, args...)
	if err == nil {
		err = reply.Err()
	}
	network, failed := errors.AsType[*net.OpError](err)
	if failed && network.Op == "dial" || err != nil && strings.Contains(err.Error(), kv.ErrNotApplied.Error()) {
		err = kv.NotApplied(err)
	}
	return reply, err
}
