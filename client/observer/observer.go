// Package observer follows a grid's membership and rehashes, live or replayed.
//
// An observer reads the grid's log and folds it exactly as the nodes do. It needs
// only the right to read the log, sees no keys or values, and however slow it is,
// it never slows the grid.
package observer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
)

var (
	// ErrNoGrid means that NATS has no log for the grid.
	ErrNoGrid = bus.ErrLogDeleted
	// ErrNotRetained means that a position has been trimmed, or not yet reached.
	ErrNotRetained = errors.New("the log does not hold that position")
)

// Config says which grid to observe. The zero value means the default grid.
type Config struct {
	Grid string
	// JSDomain is the JetStream domain that holds the log, if any.
	JSDomain string
	// JSAPIPrefix, in its place, is where the JetStream API of another account has been imported.
	JSAPIPrefix string
}

// Observer reads one grid's log. It is safe for concurrent use, and holds nothing
// that needs closing.
type Observer struct{ log *bus.Log }

// New returns an observer. Like its methods, it waits through an outage of
// JetStream until its context ends.
func New(ctx context.Context, nc *nats.Conn, cfg Config) (*Observer, error) {
	subjects, err := bus.NewSubjects(cmp.Or(cfg.Grid, bus.DefaultGrid))
	if err != nil {
		return nil, err
	}
	log, err := bus.API{Domain: cfg.JSDomain, Prefix: cfg.JSAPIPrefix}.OpenLog(ctx, nc, subjects)
	if err != nil {
		return nil, err
	}
	return Of(log), nil
}

// Of returns an observer of a log that is open already.
func Of(log *bus.Log) *Observer { return &Observer{log} }

// Update is one entry of the log, and what it did.
type Update struct {
	Position uint64
	// Time is when JetStream stored the entry, by the server's clock.
	Time time.Time
	// Event is a pointer to one of the types of package events, or nil if the
	// entry is not an event.
	Event events.Event
	// Applied is false if the fold ignored the event because it came too late.
	Applied bool
	// Before and State are the grid before and after the entry. They may be kept,
	// but not changed. Before is empty for the first entry that is retained.
	Before, State *events.State
}

// Bounds returns the first and last positions that the log retains.
func (o *Observer) Bounds(ctx context.Context) (first, last uint64, err error) {
	return o.log.Bounds(ctx)
}

// State returns the grid as it is now.
func (o *Observer) State(ctx context.Context) (*events.State, error) {
	first, last, err := o.Bounds(ctx)
	switch {
	case err != nil:
		return nil, err
	case last < first:
		return nil, fmt.Errorf("%w: its stream is empty", ErrNoGrid)
	}
	return o.StateAt(ctx, last)
}

// StateAt returns the grid as it was after the entry at a position, or
// [ErrNotRetained].
func (o *Observer) StateAt(ctx context.Context, position uint64) (*events.State, error) {
	first, last, err := o.Bounds(ctx)
	switch {
	case err != nil:
		return nil, err
	case position < first || position > last:
		return nil, notRetained(position, first, last)
	}
	var update Update
	for update, err = range o.Replay(ctx, position) {
		break
	}
	return update.State, err
}

func notRetained(position, first, last uint64) error {
	return fmt.Errorf("%w: it has %d to %d, not %d", ErrNotRetained, first, last, position)
}

// Watch is [Observer.Replay] from the position after the last. To miss nothing
// that follows a known state, use Replay from that state's Position+1.
func (o *Observer) Watch(ctx context.Context) iter.Seq2[Update, error] {
	return o.updates(ctx, func(last uint64) uint64 { return last + 1 })
}

// Replay yields the entries from a position on, or from the oldest retained if
// that is 0, and then each new one as it comes. It carries on through reconnects
// and elections.
//
// The last thing that it yields is an error: that of ctx, [ErrNotRetained], or
// one that says how the log is broken or that it has been replaced.
func (o *Observer) Replay(ctx context.Context, from uint64) iter.Seq2[Update, error] {
	return o.updates(ctx, func(uint64) uint64 { return from })
}
