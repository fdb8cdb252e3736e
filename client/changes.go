package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// ErrMissedChanges means that a [KeyWatcher] fell behind and changes were dropped.
// It can still be used.
var ErrMissedChanges = errors.New("the watcher fell behind and missed changes")

// Cause says why a key changed.
type Cause = kv.Cause

// The causes of a change. All but Written remove the key.
const (
	Written = kv.Written
	Deleted = kv.Deleted
	Expired = kv.Expired
	Evicted = kv.Evicted
)

// Change announces a committed change to a key, without its value.
type Change struct {
	Cause Cause
	Key   string
	DB    int
	// Version orders the changes to one key.
	Version  uint64
	Deadline time.Time
}

// KeyWatcher receives changes to keys.
type KeyWatcher struct {
	sub    *nats.Subscription
	causes map[string]Cause // by subject
}

// WatchKeys subscribes to the changes that are committed after it returns. Only
// nodes that have key events switched on publish them.
//
// Delivery is at most once: a disconnection or a node's crash loses changes
// without notice. A slow watcher never slows the grid.
func (c *Client) WatchKeys(ctx context.Context) (*KeyWatcher, error) {
	subject, earlier := c.subjects.Keys("*"), c.nc.LastError()
	sub, err := c.nc.SubscribeSync(subject)
	if err != nil {
		return nil, fmt.Errorf("watch keys: %w", err)
	}
	w := &KeyWatcher{sub: sub, causes: map[string]Cause{}}
	for _, cause := range []Cause{Written, Deleted, Expired, Evicted} {
		w.causes[c.subjects.Keys(cause.String())] = cause
	}
	err = roundTrip(ctx, c.nc, c.router.Timeout)
	if violation := newViolation(c.nc, earlier); concerns(violation, subject) {
		err = fmt.Errorf("%w: %w", ErrDenied, violation)
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("watch keys: %w", err)
	}
	return w, nil
}

// Next waits for a change. It returns [ErrMissedChanges] once for each time that
// the watcher fell behind, and [ErrClosed] after Close.
func (w *KeyWatcher) Next(ctx context.Context) (Change, error) {
	for {
		m, err := w.sub.NextMsgWithContext(ctx)
		switch {
		case errors.Is(err, nats.ErrSlowConsumer):
			return Change{}, ErrMissedChanges
		case errors.Is(err, nats.ErrBadSubscription), errors.Is(err, nats.ErrConnectionClosed):
			return Change{}, ErrClosed
		case err != nil:
			return Change{}, err
		}
		var e jsonkv.Entry
		if cause, known := w.causes[m.Subject]; known && json.Unmarshal(m.Data, &e) == nil {
			return Change{Cause: cause, Key: string(e.Key), DB: e.DB, Version: e.Version, Deadline: deadlineAt(e.Deadline)}, nil
		}
	}
}

// Close ends the subscription.
func (w *KeyWatcher) Close() {
	_ = w.sub.Unsubscribe() // fails only if it has ended already
}
