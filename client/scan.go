package client

import (
	"context"
	"iter"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Scan yields, in no particular order, the entries whose keys match a Redis glob
// such as "user:*". An empty pattern matches all.
//
// It yields once each key that exists throughout, whatever moves meanwhile; a key
// that comes or goes may be left out. An error, such as [ErrUnavailable], is
// yielded last and means that the scan is incomplete.
func (k Keyspace) Scan(ctx context.Context, pattern string) iter.Seq2[Entry, error] {
	return k.scan(ctx, kv.ScanOptions{Pattern: []byte(pattern), Values: true})
}

// Keys is Scan without the values.
func (k Keyspace) Keys(ctx context.Context, pattern string) iter.Seq2[Entry, error] {
	return k.scan(ctx, kv.ScanOptions{Pattern: []byte(pattern)})
}

func (k Keyspace) scan(ctx context.Context, options kv.ScanOptions) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for e, err := range kv.ScanAll(ctx, k.executor, options) {
			if !yield(Entry{Key: string(e.Key), Value: e.Value, Version: e.Version, Deadline: deadlineAt(e.Deadline)}, err) {
				return
			}
		}
	}
}

// Count returns the number of keys. Each segment is counted at its own moment,
// and a key that has just expired may still count.
func (k Keyspace) Count(ctx context.Context) (int64, error) {
	return kv.CountAll(ctx, k.executor, nil)
}
