package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"
)

// loadersTTL is how long a key waits for a loader that has died. It outlasts a node's failure.
const loadersTTL = 10 * time.Second

// Loader reads through a view: it gets a value that the grid lacks from elsewhere, and stores it.
// It is safe for concurrent use.
type Loader[T any] struct {
	view    View[T]
	ttl     time.Duration
	load    func(ctx context.Context, key string) (T, error)
	flights singleflight.Group
}

// Loader returns one that stores what load returns for ttl or, if that is zero, for good.
func (v View[T]) Loader(ttl time.Duration, load func(ctx context.Context, key string) (T, error)) *Loader[T] {
	return &Loader[T]{view: v, ttl: ttl, load: load}
}

// errGaveUp ends a load that others of the process may still want.
var errGaveUp = errors.New("the caller that was loading has given up")

// Get returns a key's value, and loads it if there is none. Of all callers in all processes
// one loads, under a lease, and the others wait for its value. An error from load is
// stored nowhere: the callers in its process get it, and another process tries next.
func (l *Loader[T]) Get(ctx context.Context, key string) (value T, err error) {
	if value, _, err = l.view.Get(ctx, key); !errors.Is(err, ErrNotFound) {
		return value, err
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case r := <-l.flights.DoChan(key, func() (any, error) { return l.fly(ctx, key) }):
			if r.Err == nil {
				return l.view.decode(key, r.Val.([]byte))
			}
			if !errors.Is(r.Err, errGaveUp) {
				return value, r.Err
			}
		}
	}
	return value, context.Cause(ctx)
}

func (l *Loader[T]) fly(ctx context.Context, key string) ([]byte, error) {
	data, err := l.loadOnce(ctx, key)
	if err != nil && ctx.Err() != nil {
		err = errGaveUp
	}
	return data, err
}

func (l *Loader[T]) loadOnce(ctx context.Context, key string) (data []byte, err error) {
	keys, name := l.view.keys, l.view.prefix+key
	// stillAbsent returns ErrExists if it has found the value.
	stillAbsent := func(bool) error {
		r := keys.Run(ctx, getUncached(name))
		switch data = r.Value; {
		case r.Err == nil:
			return ErrExists
		case errors.Is(r.Err, ErrNotFound):
			return nil
		}
		return r.Err
	}
	digest := sha256.Sum256([]byte(name))
	lease, err := keys.acquire(ctx, loadersLease+string(digest[:]), loadersTTL, stillAbsent)
	if err == nil {
		defer func() { _ = lease.Release(context.WithoutCancel(ctx)) }() // Failing that, it runs out.
		if err = stillAbsent(false); err == nil {
			return l.loadAndStore(ctx, lease, key)
		}
	}
	if errors.Is(err, ErrExists) {
		return data, nil
	}
	return nil, err
}

// loadAndStore leaves a value alone that has been written meanwhile, since that may be newer.
func (l *Loader[T]) loadAndStore(ctx context.Context, lease *Lease, key string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(lease.Context(), func() { cancel(ErrLeaseLost) })()
	value, err := l.load(ctx, key)
	if err != nil {
		return nil, err
	}
	data, err := l.view.encode(key, value)
	if err == nil {
		_, err = l.view.keys.PutIfAbsent(ctx, l.view.prefix+key, data, TTL(l.ttl))
	}
	if err != nil && !errors.Is(err, ErrExists) {
		return nil, err
	}
	return data, nil
}
