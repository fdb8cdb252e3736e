package client

import "context"

// Set is a key that holds distinct members, in no order.
type Set struct{ collection }

// Set returns the set at key. It asks the grid nothing.
func (k Keyspace) Set(key string) Set { return Set{collection{k, key}} }

// Add adds members, and returns how many are new.
func (s Set) Add(ctx context.Context, members ...string) (added int64, err error) {
	return s.countEach(ctx, "sadd", asBytes(members))
}

// Remove removes members, and returns how many there were.
func (s Set) Remove(ctx context.Context, members ...string) (found int64, err error) {
	return s.countEach(ctx, "srem", asBytes(members))
}

// Has reports whether member is one.
func (s Set) Has(ctx context.Context, member string) (bool, error) {
	n, err := s.count(ctx, "sismember", []byte(member))
	return n > 0, err
}

// Members returns all of them.
func (s Set) Members(ctx context.Context) ([]string, error) {
	r, err := s.run(ctx, "smembers")
	return each(r.Items, func(member Reply) string { return string(member.Bytes) }), err
}

// Len returns the number of members.
func (s Set) Len(ctx context.Context) (int64, error) { return s.count(ctx, "scard") }
