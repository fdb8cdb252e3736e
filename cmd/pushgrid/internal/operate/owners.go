package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// ErrOldFormat means that the grid's format is too old for what was asked.
var ErrOldFormat = errors.New("the grid's format is too old for this")

// SetOwners changes the number of copies, and returns the state that first shows it.
// The nodes then make or drop copies as in any rehash.
func (g Grid) SetOwners(ctx context.Context, owners int) (*events.State, error) {
	for {
		log, s, err := g.State(ctx)
		if err == nil && !s.Exists() {
			err = observer.ErrNoGrid
		}
		if err != nil || s.Grid.Owners == owners {
			return s, err
		}
		if err := g.requireFormat(ctx, s, 2); err != nil {
			return nil, err
		}
		// A change of members that lands first voids the event, and the next round repeats it.
		event := &events.Owners{Owners: owners, Revision: s.Revision}
		appended := log.Append(ctx, event.Type().Token(), events.Encode(event))
		landing, cancel := context.WithTimeout(ctx, logPatience)
		err = await(landing, log, s, func(u observer.Update) (bool, error) { return u.State.Revision != s.Revision, nil })
		cancel()
		if err != nil {
			return nil, kv.OutcomeUnknown(fmt.Errorf("append OWNERS: %w", cmp.Or(appended, err)))
		}
	}
}

// requireFormat names the members that keep the grid below a format. It asks them,
// since a checkpoint of release 0.1.0 leaves out what their JOINs said.
func (g Grid) requireFormat(ctx context.Context, s *events.State, format int) error {
	if s.Grid.Format >= format {
		return nil
	}
	replies, err := g.ask(ctx, admin.State, admin.Command{}, liveNames(s))
	if err != nil {
		return err
	}
	var outdated []string
	for _, m := range s.Members {
		upgraded := func(r admin.Reply) bool { return r.Self.ID == m.ID && r.Self.Reads(format) }
		if !m.Reads(format) && !slices.ContainsFunc(replies, upgraded) {
			outdated = append(outdated, m.Name)
		}
	}
	if len(outdated) == 0 {
		return fmt.Errorf("%w, but is about to rise: try again", ErrOldFormat)
	}
	return fmt.Errorf("%w: upgrade %q", ErrOldFormat, outdated)
}
