package client

import (
	"context"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/reply"
)

// collection is a key that holds one. An absent key is an empty collection, and one that becomes
// empty is removed. Every method fails with [ErrWrongType] if the key holds another type.
type collection struct {
	keys Keyspace
	key  string
}

// run runs a command whose first argument is the key.
func (c collection) run(ctx context.Context, name string, args ...[]byte) (Reply, error) {
	return c.keys.command(ctx, append(append(make([][]byte, 0, 2+len(args)), []byte(name), []byte(c.key)), args...))
}

// count runs one that answers with an integer.
func (c collection) count(ctx context.Context, name string, args ...[]byte) (int64, error) {
	r, err := c.run(ctx, name, args...)
	return r.Int, err
}

// countEach is count for a command that needs arguments, and has nothing to do without.
func (c collection) countEach(ctx context.Context, name string, args [][]byte) (int64, error) {
	if len(args) == 0 {
		return 0, nil
	}
	return c.count(ctx, name, args...)
}

// find runs one that answers with null for what is not there.
func (c collection) find(ctx context.Context, name string, args ...[]byte) (Reply, error) {
	r, err := c.run(ctx, name, args...)
	if err == nil && (r.Kind == reply.KindNull || r.Kind == reply.KindNullArray) {
		err = errNotFound
	}
	return r, err
}

// forever is the timeout of a command that only its context ends.
var forever = []byte("0")

func integer(n int64) []byte { return strconv.AppendInt(nil, n, 10) }

// item returns an item of a reply, or nothing if the command has failed.
func item(r Reply, index int) Reply {
	if index < len(r.Items) {
		return r.Items[index]
	}
	return Reply{}
}

func each[T any](items []Reply, convert func(Reply) T) []T {
	converted := make([]T, len(items))
	for i := range items {
		converted[i] = convert(items[i])
	}
	return converted
}

func fieldsOf(r Reply) map[string][]byte {
	fields := make(map[string][]byte, len(r.Items)/2)
	for i := 1; i < len(r.Items); i += 2 {
		fields[string(r.Items[i-1].Bytes)] = r.Items[i].Bytes
	}
	return fields
}
