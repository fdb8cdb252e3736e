package client

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// A lease is a hidden entry, which no flush or eviction removes. It does not rest on a
// deadline, since the heads' wall clocks may differ by any amount. Its holder writes it again
// and again, and counts from when it sent the last write that was acknowledged. Another
// takes it over only if it has seen one version stay for the whole TTL, by its own clock.

// MinLeaseTTL is the shortest that a lease may have.
const MinLeaseTTL = 100 * time.Millisecond

const (
	// leaseLitter is how long past its TTL the entry of a holder that has died is kept.
	leaseLitter = 24 * time.Hour
	// Those who wait look again after firstLook, and then ever later.
	firstLook, lastLook = 2 * time.Millisecond, 100 * time.Millisecond
)

// The first byte of a lease's key says what it is for.
const usersLease, loadersLease = "u", "l"

var (
	// ErrHeld is TryAcquire's answer if the lease has a live holder.
	ErrHeld = errors.New("the lease is held by another")
	// ErrLeaseLost is the cause with which the context of a lease ends if it is not renewed in time.
	ErrLeaseLost = errors.New("the lease could not be renewed in time")
)

// Lease is the right to be the only one. It renews itself until it is released or lost.
type Lease struct {
	entry leaseEntry
	token uint64
	ctx   *leaseContext
	// renewed is closed when renewing has stopped.
	renewed chan struct{}
}

// Acquire waits until it holds the lease with a name. Names are apart from keys, and the same
// in all databases. If its holder dies, a lease is free once another has waited for that
// holder's ttl. One of 10 seconds outlasts the failure of a node.
//
// The context bounds only the wait. Do the work under [Lease.Context], and then call
// [Lease.Release].
func (k Keyspace) Acquire(ctx context.Context, name string, ttl time.Duration) (*Lease, error) {
	return k.acquire(ctx, usersLease+name, ttl, func(bool) error { return nil })
}

// TryAcquire is Acquire, but returns [ErrHeld] at the first sign that the holder is alive.
// That takes up to a third of the holder's ttl.
func (k Keyspace) TryAcquire(ctx context.Context, name string, ttl time.Duration) (*Lease, error) {
	return k.acquire(ctx, usersLease+name, ttl, func(alive bool) error {
		if alive {
			return ErrHeld
		}
		return nil
	})
}

// acquire gives up if goOn, which it calls between looks, returns an error.
func (k Keyspace) acquire(ctx context.Context, key string, ttl time.Duration, goOn func(holderIsAlive bool) error) (*Lease, error) {
	if ttl < MinLeaseTTL || ttl > leaseLitter {
		return nil, fmt.Errorf("%w: a lease's TTL is from %v to %v, not %v", ErrBadExpiry, MinLeaseTTL, leaseLitter, ttl)
	}
	e := leaseEntry{Keyspace{kv.In(k.executor, kv.LeaseSpace)}, key, ttl, append(binary.AppendVarint(nil, int64(ttl)), rand.Text()...)}
	var seen uint64
	var seenAt time.Time
	for pause := firstLook; ; pause = min(2*pause, lastLook) {
		found, err := e.leases.Get(ctx, key)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		holdersTTL, _ := binary.Varint(found.Value)
		changed := found.Version != seen
		alive := changed && seen != 0
		if changed {
			seen, seenAt = found.Version, time.Now()
		}
		if seen == 0 || time.Since(seenAt) >= time.Duration(holdersTTL) {
			if l, err := e.take(ctx, seen); !errors.Is(err, ErrVersionMismatch) {
				return l, err
			}
			alive = true
		}
		if err := goOn(alive); err != nil {
			return nil, err
		}
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
}

// leaseEntry is a lease as one contender would have it. The value is its TTL and a random name.
type leaseEntry struct {
	leases Keyspace
	key    string
	ttl    time.Duration
	value  []byte
}

// write replaces a version of the entry, and returns until when that makes e the holder. It
// leaves a tenth of the TTL for clocks that differ in rate, and for work to stop.
func (e *leaseEntry) write(ctx context.Context, version uint64) (written uint64, until time.Time, err error) {
	until = time.Now().Add(e.ttl - e.ttl/10)
	written, err = e.leases.CompareAndSet(ctx, e.key, version, e.value, TTL(e.ttl+leaseLitter))
	return written, until, err
}

func (e *leaseEntry) take(ctx context.Context, version uint64) (*Lease, error) {
	version, until, err := e.write(ctx, version)
	for err == nil && time.Until(until) < e.ttl/2 { // The grid was so slow that little is left.
		version, until, err = e.write(ctx, version)
	}
	if err != nil {
		return nil, err
	}
	l := &Lease{entry: *e, token: version, ctx: newLeaseContext(ctx, until), renewed: make(chan struct{})}
	go l.renew(version)
	return l, nil
}

// own returns the entry's version if e is its holder, and otherwise ErrLeaseLost.
func (e *leaseEntry) own(ctx context.Context) (version uint64, err error) {
	found, err := e.leases.Get(ctx, e.key)
	if errors.Is(err, ErrNotFound) || err == nil && string(found.Value) != string(e.value) {
		return 0, ErrLeaseLost
	}
	return found.Version, err
}

func (l *Lease) renew(version uint64) {
	defer close(l.renewed)
	for pause := l.entry.ttl / 3; sleep(l.ctx, pause) == nil; {
		began := time.Now()
		written, until, err := l.entry.write(l.ctx, version)
		if err == nil {
			l.ctx.extend(until)
			version, pause = written, l.entry.ttl/3-time.Since(began)
			continue
		}
		pause = l.entry.ttl / 30
		switch present, err := l.entry.own(l.ctx); { // A write whose outcome was unknown may have been applied.
		case err == nil:
			version = present
		case errors.Is(err, ErrLeaseLost), errors.Is(err, ErrClosed):
			l.ctx.end(ErrLeaseLost)
		}
	}
}

// Context ends before anyone else can hold the lease: at Release, or with the cause
// [ErrLeaseLost]. It has the values of the context that Acquire was given.
func (l *Lease) Context() context.Context { return l.ctx }

// Token stays the same while the lease is held, and is higher than that of any earlier holder.
// Pass it to whatever the lease guards, so that it can refuse a holder that was paused.
func (l *Lease) Token() uint64 { return l.token }

// Release ends the lease's context, and lets another have the lease at once. After an error
// that takes the TTL. It is no error if the lease has been lost or released already.
func (l *Lease) Release(ctx context.Context) error {
	l.ctx.end(context.Canceled)
	<-l.renewed
	for {
		version, err := l.entry.own(ctx)
		if err == nil {
			err = l.entry.leases.CompareAndDelete(ctx, l.entry.key, version)
		}
		switch {
		case errors.Is(err, ErrLeaseLost):
			return nil
		case !errors.Is(err, ErrVersionMismatch): // A renewal that was under way may have landed.
			return err
		}
	}
}

// sleep returns the cause if ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return nil
}
