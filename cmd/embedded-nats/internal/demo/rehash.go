package demo

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
)

// rehash makes a change, waits until the grid has settled, and tells what moved.
func (s *show) rehash(ctx context.Context, change func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	before := map[string]int64{}
	for _, n := range s.everyone {
		before[n.Name()] = n.Status().Counters.PushedBytes
	}
	began := time.Now()
	if err := change(ctx); err != nil {
		return err
	}
	if err := s.grid.WaitSettled(ctx); err != nil {
		return err
	}
	took := since(began)
	if err := s.views.catchUp(ctx, s.grid.Nodes()[0].Status().Log.Position); err != nil {
		return err
	}
	for _, n := range s.everyone {
		status := n.Status()
		if pushed := status.Counters.PushedBytes - before[status.Name]; pushed > 0 {
			s.out.line("%s pushed %s", status.Name, describePushes(status.Pushes, pushed))
		}
	}
	s.out.line("settled in %v; longest write pause %v", took, s.writers.takePause())
	return nil
}

// describePushes says where a node's bytes went. A status lists only the pushes of
// the latest view, and a step may take several.
func describePushes(pushes []admin.Push, total int64) string {
	var parts []string
	rest := total
	byName := func(a, b admin.Push) int { return strings.Compare(a.To, b.To) }
	for _, p := range slices.SortedFunc(slices.Values(pushes), byName) {
		parts = append(parts, fmt.Sprintf("%s to %s (%d segments)", size(p.BytesSent), p.To, p.SegmentsDone))
		rest -= p.BytesSent
	}
	if rest > total/100 {
		parts = append(parts, size(rest)+" under an earlier view")
	}
	return strings.Join(parts, ", ")
}
