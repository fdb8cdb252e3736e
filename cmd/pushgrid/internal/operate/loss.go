package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// Loss is the segments that have no live owner.
type Loss struct {
	Segments []int `json:"segments"`
	// Total is the number of segments in the grid.
	Total  int         `json:"total"`
	Owners []LostOwner `json:"owners"`

	state *events.State
}

// LostOwner is a down member that held some of a Loss.
type LostOwner struct {
	Name     string `json:"name"`
	Segments int    `json:"segments"`
	// Durable says that it had a store, from which it could bring them back.
	Durable bool `json:"durable"`
	// Stopped says that its process is known to have ended.
	Stopped bool `json:"stopped"`
	// Returned says that a live member has its copies, and has not resumed them.
	Returned bool `json:"returned"`
}

// Loss returns the segments that are unavailable now.
func (g Grid) Loss(ctx context.Context) (Loss, error) {
	_, s, err := g.State(ctx)
	if err != nil {
		return Loss{}, err
	}
	loss := Loss{Segments: []int{}, Total: len(s.Segments), Owners: []LostOwner{}, state: s}
	for i := range s.Segments {
		if g := &s.Segments[i]; len(g.Chain) > 0 && !s.Available(g) {
			loss.Segments = append(loss.Segments, i)
		}
	}
	for _, m := range s.Members {
		if n := count(s, func(g *events.Segment) bool { return g.Chain.Has(m.ID) && !s.Available(g) }); n > 0 {
			loss.Owners = append(loss.Owners, LostOwner{m.Name, n, m.Durable(), m.Stopped, s.Successor(&m) != nil})
		}
	}
	return loss, nil
}

// Accept starts the segments of a loss again, empty, and returns those that the
// log shows as lost. It leaves out any that an owner has resumed meanwhile.
func (g Grid) Accept(ctx context.Context, loss Loss) ([]int, error) {
	var lost []int
	for {
		log, s, err := g.State(ctx)
		if err != nil {
			return lost, err
		}
		if s.Grid.ID != loss.state.Grid.ID {
			return nil, events.ErrOtherGrid
		}
		event := new(events.Lost)
		lost = []int{}
		for _, i := range loss.Segments {
			switch shown, now := &loss.state.Segments[i], &s.Segments[i]; {
			case now.Generation > shown.Generation:
				lost = append(lost, i)
			case !slices.Equal(now.Chain, shown.Chain):
			case len(now.Target) == 0 && s.Current(), len(liveNames(s)) == 0:
				return lost, errors.New("no member can own the empty segments: start a node first")
			default:
				event.Segments = append(event.Segments, events.At{Segment: i, Epoch: now.Epoch})
			}
		}
		if len(event.Segments) == 0 {
			return lost, nil
		}
		// A view that lands first voids the event. The next round reads the outcome,
		// and tries again under a current view.
		appended := log.Append(ctx, event.Type().Token(), events.Encode(event))
		landing, cancel := context.WithTimeout(ctx, logPatience)
		landed := false
		err = await(landing, log, s, func(u observer.Update) (bool, error) {
			_, isLost := u.Event.(*events.Lost)
			landed = landed || isLost
			return landed && (u.Applied && isLost || u.State.Current()), nil
		})
		cancel()
		if err != nil {
			return lost, kv.OutcomeUnknown(fmt.Errorf("append LOST: %w", cmp.Or(appended, err)))
		}
	}
}
