// Package operate is what an operator does to a grid: it questions the nodes,
// reads and mends the log, and waits for what it has asked. It prints nothing.
package operate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// logPatience outlasts a JetStream election.
const logPatience = 20 * time.Second

var (
	// ErrNoAnswer means that a node that is needed, or every node, is silent.
	ErrNoAnswer = errors.New("no answer")
	// ErrNoMember means that the grid has no live member of a given name.
	ErrNoMember = errors.New("no such member")
	// ErrUnsafe means that a step could lose data, and was not forced.
	ErrUnsafe = errors.New("refused")
	// ErrLogInUse means that members follow a log that this connection does not reach.
	ErrLogInUse = errors.New("refused: a second log would split the grid")

	errLogSilent = fmt.Errorf("%w from JetStream within %v", ErrNoAnswer, logPatience)
)

// Grid is a connection to one grid.
type Grid struct {
	Conn     *nats.Conn
	Subjects bus.Subjects
	API      bus.API
}

// Log opens the grid's log, which need not exist.
func (g Grid) Log(ctx context.Context) (*bus.Log, error) {
	ctx, cancel := context.WithTimeout(ctx, logPatience)
	defer cancel()
	return g.API.OpenLog(ctx, g.Conn, g.Subjects)
}

// State opens the log, and returns it with the grid as it is now.
func (g Grid) State(ctx context.Context) (*bus.Log, *events.State, error) {
	log, err := g.Log(ctx)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, logPatience, errLogSilent)
	defer cancel()
	state, err := observer.Of(log).State(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return log, state, err
}

// await follows the log beyond a state until an update is enough or wrong.
func await(ctx context.Context, log *bus.Log, after *events.State, enough func(observer.Update) (bool, error)) error {
	for update, err := range observer.Of(log).Replay(ctx, after.Position+1) {
		if err != nil {
			return err
		}
		if done, err := enough(update); done || err != nil {
			return err
		}
	}
	return nil
}

func named(state *events.State, name string) (*events.Member, error) {
	if m := state.Named(name); m != nil {
		return m, nil
	}
	return nil, fmt.Errorf("%w: %q is not among %q", ErrNoMember, name, liveNames(state))
}

func liveNames(state *events.State) []string {
	names := []string{}
	for i := range state.Members {
		if m := &state.Members[i]; !m.Down {
			names = append(names, m.Name)
		}
	}
	return names
}

// pause waits, unless ctx ends first.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
