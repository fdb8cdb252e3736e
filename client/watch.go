package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/watch"
)

// MaxLag is how far a watch may be behind the grid before it says so.
const MaxLag = 2 * time.Second

// ErrTooManyWatches means that a node serves 1,024 watches of patterns, or 16,384 in all.
var ErrTooManyWatches = watch.ErrTooMany

// EventKind says what an [Event] is.
type EventKind uint8

// The kinds of events.
const (
	// Stored gives a key's new entry.
	Stored EventKind = iota + 1
	// Removed says that a key has gone.
	Removed
	// CaughtUp says that the events so far account for every write that was acknowledged
	// before the watch began, or more than [MaxLag] ago.
	CaughtUp
	// Behind says that this no longer holds. The watch catches up by itself.
	Behind
)

// Event is what a watch yields.
type Event struct {
	Kind EventKind
	// Entry has no Value unless the key is a string. That of a removal has no Version if
	// it was a flush or was Read.
	Entry
	// Type is that of a key that is Stored. Its String is the name that Redis has for it.
	Type kv.Type
	// Cause is Deleted for a flush, and for a removal that was Read.
	Cause Cause
	// Read says that the watch has found the key so, at its start or in catching up, and has
	// not seen the change. The key may have been through other states since its last event.
	Read bool
}

type watchSettings struct {
	database int
	keysOnly bool
}

// WatchOption configures [Client.Watch] and [Client.WatchKey].
type WatchOption func(*watchSettings)

// InDB watches a database other than 0.
func InDB(number int) WatchOption { return func(s *watchSettings) { s.database = number } }

// WithoutValues leaves the values with the heads.
func WithoutValues() WatchOption { return func(s *watchSettings) { s.keysOnly = true } }

// Watch yields the keys that match a Redis glob as they are now, then [CaughtUp], and each
// committed change from its start on. An empty pattern matches all. Applying the events to a
// map keeps it equal to the grid, whatever fails: after a gap the watch reads again, and
// yields the difference. For that it remembers each key that it has yielded, but no value.
//
// The events of one key are in order, and those of different keys need not be. A loop that
// is slow holds up nobody. The watch ends with the loop, or with an error that is yielded
// last: the context's, [ErrClosed], [ErrDenied], [ErrOldFormat], [ErrTooManyWatches],
// [ErrInvalid] for a pattern of over 1 KiB, or [ErrUnavailable] if the grid has been destroyed
// and made anew.
func (c *Client) Watch(ctx context.Context, pattern string, options ...WatchOption) iter.Seq2[Event, error] {
	return c.events(ctx, wire.Filter{Pattern: []byte(pattern)}, options)
}

// WatchKey is Watch for one key, which is taken as it is. Only its head has work with it.
func (c *Client) WatchKey(ctx context.Context, key string, options ...WatchOption) iter.Seq2[Event, error] {
	return c.events(ctx, wire.Filter{Pattern: []byte(key), Exact: true}, options)
}

func (c *Client) events(ctx context.Context, filter wire.Filter, options []WatchOption) iter.Seq2[Event, error] {
	var s watchSettings
	for _, option := range options {
		option(&s)
	}
	space, invalid := kv.Database(s.database)
	filter.Databases, filter.Values = 1<<space, !s.keysOnly
	return func(yield func(Event, error) bool) {
		err := invalid
		if err == nil {
			err = c.yieldEvents(ctx, filter, yield)
		}
		if err != nil {
			yield(Event{}, fmt.Errorf("watch: %w", err))
		}
	}
}

// yieldEvents returns nil once yield has had enough.
func (c *Client) yieldEvents(ctx context.Context, filter wire.Filter, yield func(Event, error) bool) error {
	h, err := c.Follow(watch.Spec{Filter: filter, Present: true})
	if err != nil {
		return err
	}
	defer h.Close()
	for {
		events, err := h.Next(ctx)
		if err != nil {
			return err
		}
		for i := range events {
			if e := eventOf(&events[i]); e.Kind != 0 && !yield(e, nil) {
				return nil
			}
		}
	}
}

// eventOf returns no Kind for what is the watch's own affair.
func eventOf(e *watch.Event) Event {
	switch e.Kind {
	case watch.CaughtUp:
		return Event{Kind: CaughtUp}
	case watch.Behind:
		return Event{Kind: Behind}
	case watch.Changed, watch.Found:
		event := Event{Kind: Stored, Type: e.Type, Cause: e.Cause, Read: e.Kind == watch.Found}
		event.Entry = Entry{Key: string(e.Key), Value: e.Value, Version: e.Version, Deadline: deadlineAt(e.Deadline)}
		if e.Cause != Written {
			event.Kind = Removed
		}
		return event
	}
	return Event{}
}

// Follow starts a watch in the grid's own vocabulary, as Do runs calls. Without a lag of
// its own it has [MaxLag].
func (c *Client) Follow(spec watch.Spec) (*watch.Handle, error) {
	spec.MaxLag = cmp.Or(spec.MaxLag, MaxLag)
	h, err := c.watcher.Share((*routerLock)(c), spec)
	if errors.Is(err, ErrOldFormat) { // The format may have risen while the client was idle.
		c.lock()
		c.table.suspect(c.now)
		c.unlock()
	}
	return h, err
}
