package sim

import (
	"time"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/protocol/placement"
)

// keenPlacement has a planner act within a second on any byte or call, so that its
// views fall among a scenario's faults.
var keenPlacement = placement.Limits{Interval: 100 * time.Millisecond}

// choosePlacement comes before the first node starts. An evicting grid is so small that
// it is balanced for room in any case.
func (s *scenario) choosePlacement() {
	if s.keen = s.Eviction == events.EvictLFU || s.chance(0.3); !s.keen {
		return
	}
	s.tracef("placement is keen")
	tune := s.Tune
	s.Tune = func(t *core.Tuning) {
		if t.Placement = keenPlacement; tune != nil {
			tune(t)
		}
	}
}

// awaitBalance requires a grid without calls to run out of views.
func (s *scenario) awaitBalance() {
	const mostViews = 6
	first := s.Log.State.View
	for view := uint64(0); s.keen && s.failure == nil && view != s.Log.State.View; s.Settle() {
		if view = s.Log.State.View; view > first+mostViews {
			s.fail("the grid is balanced again and again: %v", s.Log.State.Reason)
		}
		s.Run(30 * keenPlacement.Interval)
	}
}
