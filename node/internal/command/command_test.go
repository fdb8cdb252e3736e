package command_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestFindAfterAgreesWithFind(t *testing.T) {
	table := command.NewTable()
	lines := []string{"get k", "GET k", "get", "get k l", "set k v", "object encoding k", "object|encoding k l", "object", "nothing"}
	split := func(line string) [][]byte { return bytes.Fields([]byte(line)) }
	for _, first := range lines {
		previous, _ := table.Find(split(first))
		for _, second := range lines {
			want, wantErr := table.Find(split(second))
			got, err := table.FindAfter(previous, split(second))
			assert.Same(t, want, got, "%q after %q", second, first)
			assert.Equal(t, wantErr, err, "%q after %q", second, first)
		}
	}
}

// caller runs commands on one slot without a connection, as a script would.
type caller struct {
	*resolvetest.Executor
	keyspace command.Keyspace
}

func newCaller() *caller {
	grid := resolvetest.NewExecutor(4)
	return &caller{grid, command.Keyspace{Grid: grid}}
}

func (c *caller) Keyspace() *command.Keyspace      { return &c.keyspace }
func (*caller) Server() command.Server             { return command.Server{} }
func (*caller) Reserve(context.Context, int) error { return nil }

func (c *caller) run(ctx context.Context, args [][]byte) (reply.Value, error) {
	cmd, err := command.NewTable().Find(args)
	if err != nil {
		return reply.Null, err
	}
	if cmd.Plan == nil {
		return cmd.Run(ctx, c, args)
	}
	plan := command.Plan{Caller: c}
	replier, err := cmd.Plan(&plan, args)
	if err != nil {
		return reply.Null, err
	}
	calls := []kv.Call{{Ops: plan.Ops}}
	if c.Do(ctx, calls); calls[0].Err != nil {
		return reply.Null, calls[0].Err
	}
	return replier(calls[0].Results), nil
}

func (c *caller) check(t *testing.T, line, want string) {
	t.Helper()
	var args [][]byte
	for word := range strings.FieldsSeq(line) {
		args = append(args, []byte(word))
	}
	value, err := c.run(t.Context(), args)
	if err != nil {
		value = command.Failure(err)
	}
	assert.Equal(t, want, show(value), line)
}

func show(v reply.Value) string {
	switch v.Kind {
	case reply.KindNull:
		return "null"
	case reply.KindInt:
		return fmt.Sprint(v.Int)
	case reply.KindArray:
		var items []string
		for _, item := range v.Items {
			items = append(items, show(item))
		}
		return fmt.Sprint(items)
	}
	return string(v.Bytes)
}

func TestCommandsOnStringsRefuseOtherTypes(t *testing.T) {
	c := newCaller()
	c.Put(kv.Entry{Key: []byte("k"), Value: []byte("1"), Version: 1, Traits: kv.Traits{Type: kv.SortedSet}})
	for _, line := range []string{
		"GET k", "STRLEN k", "GETRANGE k 0 1", "APPEND k x", "SETRANGE k 0 x", "INCR k", "INCRBYFLOAT k 1",
		"GETSET k x", "GETDEL k", "GETEX k EX 9", "SET k x GET", "SET k x IFEQ 1", "DELIFEQ k 1",
	} {
		c.check(t, line, "WRONGTYPE Operation against a key holding the wrong kind of value")
		c.check(t, "TYPE k", "zset")
		c.check(t, "TTL k", "-1")
	}
	c.check(t, "MGET k", "[null]")
	c.check(t, "SETNX k x", "0")
	c.check(t, "EXPIRE k 100", "1")
	c.check(t, "RENAME k {k}2", "OK")
	c.check(t, "SCAN 0 TYPE zset", "[0 [{k}2]]")
	c.check(t, "SCAN 0 TYPE string", "[0 []]")
	c.check(t, "SET {k}2 x", "OK")
	c.check(t, "GET {k}2", "x")
}

func TestNoCommandSeesAnotherKeySpace(t *testing.T) {
	c := newCaller()
	c.Put(kv.Entry{Key: []byte("hidden"), Traits: kv.Traits{Space: kv.FirstHidden}})
	c.Put(kv.Entry{Key: []byte("elsewhere"), Traits: kv.Traits{Space: 3}})
	c.check(t, "EXISTS hidden elsewhere", "0")
	c.check(t, "RANDOMKEY", "null")
	c.check(t, "SET shown 1", "OK")
	c.check(t, "KEYS *", "[shown]")
	c.check(t, "SCAN 0", "[0 [shown]]")
	c.check(t, "DBSIZE", "1")
}
