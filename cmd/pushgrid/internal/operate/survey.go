package operate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	surveyInterval = 50 * time.Millisecond
	// resurveyWait is short because a member that is silent is asked again.
	resurveyWait = time.Second
)

// Survey is the grid as its nodes report it.
type Survey struct {
	Grid   string `json:"grid"`
	Owners int    `json:"owners"`
	View   uint64 `json:"view"`
	// Settled says that every member has answered, and has settled in this view.
	Settled bool `json:"settled"`
	// Health, Members and Segments are the most advanced node's.
	Health   health.Verdict `json:"health"`
	Members  []admin.Member `json:"members"`
	Segments admin.Segments `json:"segments"`
	// Reason is that of the latest view, and Balance is the oldest member's.
	Reason  events.Reason `json:"reason,omitzero"`
	Balance *ring.Balance `json:"balance,omitempty"`
	// Silent names the members that did not answer.
	Silent []string       `json:"silent"`
	Nodes  []admin.Status `json:"nodes"`
}

// Survey asks every node for its status. It needs no access to the log.
func (g Grid) Survey(ctx context.Context) (Survey, error) { return g.survey(ctx, answerWait) }

func (g Grid) survey(ctx context.Context, wait time.Duration) (Survey, error) {
	nodes, err := gather(ctx, g, g.Subjects.Status(), nil, wait, allAnswered)
	switch {
	case err != nil:
		return Survey{}, err
	case len(nodes) == 0:
		return Survey{}, fmt.Errorf("%w from any node of grid %q: start one, or check --grid", ErrNoAnswer, g.Subjects.Grid())
	}
	return summarize(nodes), nil
}

func allAnswered(nodes []admin.Status) bool {
	s := summarize(nodes)
	return len(s.Members) > 0 && len(s.Silent) == 0
}

func summarize(nodes []admin.Status) Survey {
	slices.SortFunc(nodes, func(a, b admin.Status) int { return cmp.Compare(a.Name, b.Name) })
	latest := slices.MaxFunc(nodes, func(a, b admin.Status) int {
		// A report reaches the other nodes a moment after its own has it.
		return cmp.Or(cmp.Compare(a.Log.Position, b.Log.Position), len(a.Health.Problems)-len(b.Health.Problems))
	})
	s := Survey{
		Grid: latest.Grid, Owners: latest.Owners, View: latest.View, Settled: latest.Settled,
		Health: latest.Health, Members: latest.Members, Segments: latest.Segments, Silent: []string{}, Nodes: nodes,
		Reason: latest.Placement.Reason,
	}
	for _, m := range s.Members {
		node := s.Node(m)
		if node == nil {
			s.Silent = append(s.Silent, m.Name)
		} else {
			s.Balance = cmp.Or(s.Balance, node.Placement.Balance)
		}
		s.Settled = s.Settled && node != nil && node.Settled && node.View == s.View && !m.Leaving
	}
	return s
}

// Node returns a member's own status, or nil if it is silent.
func (s *Survey) Node(m admin.Member) *admin.Status {
	if i := slices.IndexFunc(s.Nodes, func(n admin.Status) bool { return n.ID == m.ID }); i >= 0 {
		return &s.Nodes[i]
	}
	return nil
}

// Name returns what to call a member.
func (s *Survey) Name(id ring.ID) string {
	if i := slices.IndexFunc(s.Members, func(m admin.Member) bool { return m.ID == id }); i >= 0 {
		return s.Members[i].Name
	}
	return id.String()
}

// WaitSettled waits until the grid has settled with at least so many members, even
// if none is running yet. It reports each survey, and returns the last.
func (g Grid) WaitSettled(ctx context.Context, members int, progress func(Survey)) (Survey, error) {
	var last Survey
	for {
		s, err := g.survey(ctx, resurveyWait)
		if err != nil && !errors.Is(err, ErrNoAnswer) {
			return last, err
		}
		if last = s; s.Settled && len(s.Members) >= members {
			return s, nil
		}
		progress(s)
		if err := pause(ctx, surveyInterval); err != nil {
			return last, err
		}
	}
}
