package operate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

// Resumable is the unavailable segments of which one node has the most advanced copies
// that have returned.
type Resumable struct {
	Node     string `json:"node"`
	Segments []int  `json:"segments"`
	// Behind counts those for which its store is known to lack writes.
	Behind int `json:"behind"`
	// Absent names the owners that may have better copies.
	Absent []string `json:"absent"`
}

// Resumable returns what could be resumed now, by node.
func (g Grid) Resumable(ctx context.Context) ([]Resumable, error) {
	_, s, err := g.State(ctx)
	if err != nil {
		return nil, err
	}
	all := []Resumable{}
	for segment, r := range s.Recoveries() {
		best := r.Returned[0].Name
		i := slices.IndexFunc(all, func(n Resumable) bool { return n.Node == best })
		if i < 0 {
			i, all = len(all), append(all, Resumable{Node: best, Absent: []string{}})
		}
		n := &all[i]
		if n.Segments = append(n.Segments, segment); r.Behind() {
			n.Behind++
		}
		for _, owner := range r.Absent {
			if !slices.Contains(n.Absent, owner.Name) {
				n.Absent = append(n.Absent, owner.Name)
			}
		}
	}
	return all, nil
}

// Resume has a node resume its segments, and waits until they are available.
func (g Grid) Resume(ctx context.Context, n Resumable) error {
	resumed := func(s *events.State) bool {
		return !slices.ContainsFunc(n.Segments, func(i int) bool { return !s.Available(&s.Segments[i]) })
	}
	log, state, err := g.State(ctx)
	if err != nil || resumed(state) {
		return err
	}
	if err := g.order(ctx, admin.Resume, admin.Command{Node: n.Node}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, logPatience, fmt.Errorf("%w: %q has not resumed all its segments; see pushgrid status", ErrNoAnswer, n.Node))
	defer cancel()
	if err := await(ctx, log, state, func(u observer.Update) (bool, error) { return resumed(u.State), nil }); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// Aside returns what a node has set aside.
func (g Grid) Aside(ctx context.Context, name string) (admin.Aside, error) {
	survey, err := g.Survey(ctx)
	if err != nil {
		return admin.Aside{}, err
	}
	for _, node := range survey.Nodes {
		if node.Name == name {
			return node.Recovery.Aside, nil
		}
	}
	return admin.Aside{}, fmt.Errorf("%w: no node named %q answers", ErrNoMember, name)
}

// RestoreAside has the copies that a node has set aside replace what their segments hold.
// It waits until all members know, since the former owners serve until they do.
func (g Grid) RestoreAside(ctx context.Context, name string) error {
	if err := g.order(ctx, admin.Restore, admin.Command{Node: name}); err != nil {
		return err
	}
	_, restored, err := g.State(ctx)
	for err == nil {
		var s Survey
		s, err = g.Survey(ctx)
		if err == nil && len(s.Silent) == 0 && !slices.ContainsFunc(s.Members, func(m admin.Member) bool { return s.Node(m).Log.Position < restored.Position }) {
			return nil
		}
		err = cmp.Or(err, pause(ctx, surveyInterval))
	}
	return fmt.Errorf("the copies are restored, but not every member is known to have noticed: %w", err)
}

// DiscardAside has a node drop the copies that it has set aside.
func (g Grid) DiscardAside(ctx context.Context, name string) error {
	return g.order(ctx, admin.Discard, admin.Command{Node: name})
}
