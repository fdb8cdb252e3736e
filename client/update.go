package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// An Update that has lost a race waits for up to firstBackoff, and then ever longer.
const firstBackoff, lastBackoff = 200 * time.Microsecond, 50 * time.Millisecond

// Update replaces a value with what change makes of it, and returns the new entry. If another
// writes the key meanwhile it begins again, until the context ends, so change may be called
// many times and should do nothing else. An error from change is returned as it is, and
// nothing is written. The key keeps its deadline unless an option gives it another.
func (k Keyspace) Update(ctx context.Context, key string, change func(old []byte, found bool) ([]byte, error), options ...Option) (Entry, error) {
	options = slices.Concat([]Option{KeepTTL()}, options)
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		old := k.Run(ctx, getUncached(key))
		if old.Err != nil && !errors.Is(old.Err, ErrNotFound) {
			return Entry{}, old.Err
		}
		value, err := change(old.Value, old.Found)
		if err != nil {
			return Entry{}, err
		}
		r := k.Run(ctx, IfVersion(old.Version)(Put(key, value, options...)))
		if r.Err == nil {
			r.Value = value
			return r.Entry, nil
		}
		if !errors.Is(r.Err, ErrVersionMismatch) {
			return Entry{}, r.Err
		}
		if err := sleep(ctx, rand.N(backoff)); err != nil {
			return Entry{}, kv.NotApplied(err)
		}
	}
}

// getUncached is a Get that no near cache answers.
func getUncached(key string) Op { return GetAtMost(key, kv.MaxValueSize) }

// IncrementFor is [Keyspace.Increment] for a counter that expires ttl after it was created,
// however often it is added to, as a rate limit's does. It also returns when that is. It
// fails with [ErrBadExpiry] unless ttl is positive.
func (k Keyspace) IncrementFor(ctx context.Context, key string, delta int64, ttl time.Duration) (sum int64, deadline time.Time, err error) {
	if ttl <= 0 {
		return 0, time.Time{}, kv.NotApplied(ErrBadExpiry)
	}
	create, add := Put(key, []byte("0"), IfAbsent(), TTL(ttl)), Increment(key, delta)
	calls := []kv.Call{{Ops: []kv.Op{create.lower([]byte(key)), add.lower([]byte(key))}}}
	if k.executor.Do(ctx, calls); calls[0].Err != nil {
		return 0, time.Time{}, calls[0].Err
	}
	r := add.result(&calls[0].Results[1])
	return r.Sum, r.Deadline, r.Err
}
