package command

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// Keyspace is the keys as one caller sees them.
type Keyspace struct {
	// Grid leaves the key space of an operation as it is.
	Grid kv.Executor
	Database
	// Only, unless nil, picks the segments that commands on the whole grid cover.
	// Cluster clients send those to every node and join the replies.
	Only func(segment int) bool

	density kv.Density
}

// scan returns a page of the keys that match pattern.
func (k *Keyspace) scan(ctx context.Context, pattern []byte, count int, cursor uint64) ([]kv.Entry, uint64, error) {
	opts := kv.ScanOptions{Pattern: pattern, Count: count, Only: k.Only, Density: &k.density}
	entries, next, err := kv.ScanPage(ctx, k.selected(), opts, cursor)
	if len(pattern) == 0 { // which to the grid means no pattern
		entries = slices.DeleteFunc(entries, func(e kv.Entry) bool { return len(e.Key) > 0 })
	}
	return entries, next, err
}

func (k *Keyspace) selected() kv.Executor { return kv.In(k.Grid, k.Space) }

func keyOf(entry kv.Entry) reply.Value { return reply.Bulk(entry.Key) }

func scan(ctx context.Context, c Caller, args [][]byte) (reply.Value, error) {
	cursor, err := cursorArg(args[1])
	if err != nil {
		return reply.Null, err
	}
	o, err := parseScanOptions("scan", args[2:])
	if err != nil {
		return reply.Null, err
	}
	entries, next, err := c.Keyspace().scan(ctx, o.pattern, o.count, cursor)
	if err != nil {
		return reply.Null, err
	}
	if o.only < kv.Types {
		entries = slices.DeleteFunc(entries, func(e kv.Entry) bool { return e.Type != o.only })
	}
	return scanReply(next, reply.Each(entries, keyOf)), nil
}

func keys(ctx context.Context, c Caller, args [][]byte) (reply.Value, error) {
	// A key takes framing in the reply, and listed in the lists that lead to it.
	const framing, listed = 16, 192
	var all []reply.Value
	for size, cursor := 0, uint64(0); ; {
		entries, next, err := c.Keyspace().scan(ctx, args[1], maxScanCount, cursor)
		if err == nil {
			err = c.Reserve(ctx, len(entries)*listed)
		}
		if err != nil {
			return reply.Null, err
		}
		for _, entry := range entries {
			all, size = append(all, keyOf(entry)), size+len(entry.Key)+framing
		}
		if size > kv.MaxCallSize {
			return reply.Null, ErrReplyTooLarge
		}
		if cursor = next; cursor == 0 {
			return reply.Array(all...), nil
		}
	}
}

// randomKey scans from a random place, and from the start if it finds nothing there.
func randomKey(ctx context.Context, c Caller, _ [][]byte) (reply.Value, error) {
	cursor := rand.Uint64N(uint64(c.Keyspace().Grid.Segments()) * uint64(kv.End))
	for laps := 0; laps < 2; {
		entries, next, err := c.Keyspace().scan(ctx, matchAll, 1, cursor)
		if err != nil {
			return reply.Null, err
		}
		if len(entries) > 0 {
			return keyOf(entries[rand.IntN(len(entries))]), nil
		}
		if cursor = next; cursor == 0 {
			laps++
		}
	}
	return reply.Null, nil
}

func dbSize(ctx context.Context, c Caller, _ [][]byte) (reply.Value, error) {
	count, err := kv.CountAll(ctx, c.Keyspace().selected(), c.Keyspace().Only)
	return reply.Int(count), err
}

func flushDB(ctx context.Context, c Caller, args [][]byte) (reply.Value, error) {
	if !IsFlushMode(args[1:]) {
		return reply.Null, ErrSyntax
	}
	return reply.OK, kv.ClearAll(ctx, c.Keyspace().selected(), c.Keyspace().Only)
}

func flushAll(ctx context.Context, c Caller, args [][]byte) (reply.Value, error) {
	if !IsFlushMode(args[1:]) {
		return reply.Null, ErrSyntax
	}
	return reply.OK, kv.ClearDatabases(ctx, c.Keyspace().Grid, c.Keyspace().Only)
}

// IsFlushMode reports whether options are those that a flush may have.
func IsFlushMode(options [][]byte) bool {
	return len(options) == 0 || len(options) == 1 && (IsWord(options[0], "sync") || IsWord(options[0], "async"))
}
