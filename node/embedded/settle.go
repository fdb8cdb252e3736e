package embedded

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/node"
)

const settlePoll = 2 * time.Millisecond

// WaitSettled waits until every running node has settled in the same view, and none
// that has ended is still a member. If ctx ends first, the error says what is amiss.
func (g *Grid) WaitSettled(ctx context.Context) error {
	for {
		amiss := g.unsettled()
		if amiss == "" {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("the grid has not settled: %s: %w", amiss, ctx.Err())
		case <-time.After(settlePoll):
		}
	}
}

// unsettled says why the grid has not settled, or returns "".
func (g *Grid) unsettled() string {
	nodes := g.Nodes()
	var view uint64
	for i, n := range nodes {
		s := n.Status()
		if !s.Settled {
			return fmt.Sprintf("%s sees %d segments moving and %d unavailable", s.Name, s.Segments.Moving, s.Segments.Unavailable)
		}
		if i > 0 && s.View != view {
			return fmt.Sprintf("%s is in view %d and %s in view %d", s.Name, s.View, nodes[0].Name(), view)
		}
		view = s.View
		if ghost := g.ghost(s.Members, nodes); ghost != "" {
			return fmt.Sprintf("%s has not noticed that %s has ended", s.Name, ghost)
		}
	}
	return ""
}

// ghost returns the name of a member that has ended here and not been restarted.
// Members that never were here are some other process's.
func (g *Grid) ghost(members []admin.Member, running []*node.Node) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, m := range members {
		if g.ended[m.Name] && !slices.ContainsFunc(running, func(n *node.Node) bool { return n.Name() == m.Name }) {
			return m.Name
		}
	}
	return ""
}
