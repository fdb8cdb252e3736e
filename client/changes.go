package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
)

// ErrMissedChanges means that a [KeyWatcher] may have missed changes: it fell behind or was
// cut off, a head failed, or a flush removed keys without naming them. It can still be used.
var ErrMissedChanges = errors.New("the watcher has missed changes")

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

// KeyWatcher receives changes to keys. It is safe for concurrent use.
type KeyWatcher struct {
	handle *watch.Handle
	// events holds those that are yet to be returned, while no Next is using them.
	events chan []watch.Event
}

// WatchKeys subscribes to the changes, in all databases, that are committed after it
// returns. It waits for the head of every segment. Unlike [Client.Watch] it remembers no
// keys, and so can only say that it has missed changes. A slow watcher never slows the grid.
func (c *Client) WatchKeys(ctx context.Context) (*KeyWatcher, error) {
	h, err := c.Follow(watch.Spec{Filter: wire.Filter{Databases: wire.AllDatabases}})
	if err != nil {
		return nil, fmt.Errorf("watch keys: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.router.Timeout, ErrTimeout)
	defer cancel()
	if err := h.AwaitCaughtUp(ctx); err != nil {
		h.Close()
		return nil, fmt.Errorf("watch keys: %w", err)
	}
	w := &KeyWatcher{handle: h, events: make(chan []watch.Event, 1)}
	w.events <- nil
	return w, nil
}

// Next waits for a change. It returns [ErrMissedChanges] once it is being told of changes
// again after missing some, and [ErrClosed] after Close.
func (w *KeyWatcher) Next(ctx context.Context) (_ Change, err error) {
	var events []watch.Event
	select {
	case events = <-w.events:
		defer func() { w.events <- events }()
	case <-ctx.Done():
		return Change{}, context.Cause(ctx)
	}
	for {
		if len(events) == 0 {
			if events, err = w.handle.Next(ctx); err != nil {
				return Change{}, err
			}
		}
		e := events[0]
		switch events = events[1:]; {
		case e.Kind == watch.Changed:
			return Change{Cause: e.Cause, Key: string(e.Key), DB: int(e.Space), Version: e.Version, Deadline: deadlineAt(e.Deadline)}, nil
		case hidesChanges(e) && !slices.ContainsFunc(events, hidesChanges):
			return Change{}, ErrMissedChanges
		}
	}
}

func hidesChanges(e watch.Event) bool { return e.Kind == watch.Gap || e.Kind == watch.Cleared }

// Close ends the subscription.
func (w *KeyWatcher) Close() { w.handle.Close() }
