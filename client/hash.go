package client

import (
	"context"
	"maps"
	"slices"
)

// Hash is a key that holds values under fields.
type Hash struct{ collection }

// Hash returns the hash at key. It asks the grid nothing.
func (k Keyspace) Hash(key string) Hash { return Hash{collection{k, key}} }

// Get returns the value of a field, or [ErrNotFound].
func (h Hash) Get(ctx context.Context, field string) ([]byte, error) {
	r, err := h.find(ctx, "hget", []byte(field))
	return r.Bytes, err
}

// GetAll returns every field.
func (h Hash) GetAll(ctx context.Context) (map[string][]byte, error) {
	r, err := h.run(ctx, "hgetall")
	return fieldsOf(r), err
}

// Put sets a field, and reports whether it is new.
func (h Hash) Put(ctx context.Context, field string, value []byte) (added bool, err error) {
	n, err := h.count(ctx, "hset", []byte(field), value)
	return n > 0, err
}

// PutAll sets fields in one step, and returns how many are new.
func (h Hash) PutAll(ctx context.Context, fields map[string][]byte) (added int64, err error) {
	return h.countEach(ctx, "hset", appendFields(nil, fields))
}

func appendFields(words [][]byte, fields map[string][]byte) [][]byte {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		words = append(words, []byte(field), fields[field])
	}
	return words
}

// Increment adds delta to the decimal integer in a field, counting from 0, and returns the sum.
func (h Hash) Increment(ctx context.Context, field string, delta int64) (sum int64, err error) {
	return h.count(ctx, "hincrby", []byte(field), integer(delta))
}

// Delete removes fields, and returns how many there were.
func (h Hash) Delete(ctx context.Context, fields ...string) (found int64, err error) {
	return h.countEach(ctx, "hdel", asBytes(fields))
}

// Len returns the number of fields.
func (h Hash) Len(ctx context.Context) (int64, error) { return h.count(ctx, "hlen") }
