package client

import (
	"context"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Keyspace has the operations on a grid's keys. It is safe for concurrent use.
// A write can be read, through any interface, once its method has returned.
type Keyspace struct{ executor kv.Executor }

// Over returns the operations of a [Client] on top of any executor.
func Over(executor kv.Executor) Keyspace { return Keyspace{executor} }

// Get reads a key. It returns [ErrNotFound] if there is none.
func (k Keyspace) Get(ctx context.Context, key string) (Entry, error) {
	r := k.Run(ctx, Get(key))
	return r.Entry, r.Err
}

// Put stores a value, and returns its version. The key loses its deadline unless
// an option gives it one.
func (k Keyspace) Put(ctx context.Context, key string, value []byte, options ...Option) (version uint64, err error) {
	r := k.Run(ctx, Put(key, value, options...))
	return r.Version, r.Err
}

// PutIfAbsent is Put for a key that does not exist. Otherwise it returns the
// key's present version and [ErrExists].
func (k Keyspace) PutIfAbsent(ctx context.Context, key string, value []byte, options ...Option) (version uint64, err error) {
	r := k.Run(ctx, IfAbsent()(Put(key, value, options...)))
	return r.Version, r.Err
}

// CompareAndSet is Put for a key that has the expected version, which is 0 for an
// absent key. Otherwise it returns the present version and [ErrVersionMismatch].
func (k Keyspace) CompareAndSet(ctx context.Context, key string, expected uint64, value []byte, options ...Option) (version uint64, err error) {
	r := k.Run(ctx, IfVersion(expected)(Put(key, value, options...)))
	return r.Version, r.Err
}

// Delete removes a key, and reports whether there was one.
func (k Keyspace) Delete(ctx context.Context, key string) (found bool, err error) {
	r := k.Run(ctx, Delete(key))
	return r.Found, r.Err
}

// CompareAndDelete removes a key that has the expected version. Otherwise it
// returns [ErrVersionMismatch].
func (k Keyspace) CompareAndDelete(ctx context.Context, key string, expected uint64) error {
	return k.Run(ctx, Delete(key, IfVersion(expected))).Err
}

// Increment runs [Increment], and returns the sum.
func (k Keyspace) Increment(ctx context.Context, key string, delta int64, options ...Option) (sum int64, err error) {
	r := k.Run(ctx, Increment(key, delta, options...))
	return r.Sum, r.Err
}

// Expire runs [Expire], and returns the key's new version.
func (k Keyspace) Expire(ctx context.Context, key string, ttl time.Duration, options ...Option) (version uint64, err error) {
	r := k.Run(ctx, Expire(key, ttl, options...))
	return r.Version, r.Err
}

// Persist runs [Persist], and returns the key's new version.
func (k Keyspace) Persist(ctx context.Context, key string, options ...Option) (version uint64, err error) {
	r := k.Run(ctx, Persist(key, options...))
	return r.Version, r.Err
}

// single is the memory for a call of one operation.
type single struct {
	calls   [1]kv.Call
	ops     [1]kv.Op
	results [1]kv.Result
	key     [128]byte
}

var singles = sync.Pool{New: func() any { return new(single) }}

// Run runs one operation.
func (k Keyspace) Run(ctx context.Context, op Op) Result {
	if op.fault != kv.OK {
		return op.failure(kv.NotApplied(op.fault))
	}
	s := singles.Get().(*single)
	s.ops[0] = op.lower(append(s.key[:0], op.key...))
	s.calls[0] = kv.Call{Ops: s.ops[:], Results: s.results[:0]}
	k.executor.Do(ctx, s.calls[:])
	result := op.outcome(&s.calls[0])
	*s = single{}
	singles.Put(s)
	return result
}
