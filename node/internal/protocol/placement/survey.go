package placement

import (
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// window is the number of samples for which an imbalance has to last.
const window = 8

// survey is what a planner has been told.
type survey struct {
	reports map[ring.ID]report
	// bytes has each segment's size, as the last of its owners to report gave it.
	bytes []float64
	// samples holds the latest, oldest first.
	samples []sample
}

// report is a member's latest figures, and when they came.
type report struct {
	wire.Figures
	heard time.Duration
}

// sample is each segment's bytes and calls a second, at one moment.
type sample struct{ bytes, calls []float64 }

func (v *survey) note(s *events.State, from ring.ID, r report) {
	if v.reports == nil {
		v.reports, v.bytes = map[ring.ID]report{}, make([]float64, len(s.Segments))
	}
	if _, known := v.reports[from]; !known {
		maps.DeleteFunc(v.reports, func(id ring.ID, _ report) bool { return !s.Live(id) })
	}
	v.reports[from] = r
	for _, f := range r.Segments {
		v.bytes[f.Segment] = float64(f.Bytes)
	}
}

// sample adds up the calls of all owners, since a read that a later owner runs for its
// own client would otherwise count only while that owner is the head.
func (v *survey) sample(s *events.State) {
	next := sample{slices.Clone(v.bytes), make([]float64, len(s.Segments))}
	for i := range s.Members {
		if m := &s.Members[i]; !m.Down {
			for _, f := range v.reports[m.ID].Segments {
				next.calls[f.Segment] += perSecond(f.CallsPerMinute)
			}
		}
	}
	if len(v.samples) == window {
		v.samples = slices.Delete(v.samples, 0, 1)
	}
	v.samples = append(v.samples, next)
}

// steadyCalls returns each segment's mean calls a second over the window, or nil if
// the grid was far quieter than that for half of it.
func (v *survey) steadyCalls() []float64 {
	mean, totals, overall := make([]float64, len(v.bytes)), make([]float64, window), 0.0
	for i, sample := range v.samples {
		for segment, calls := range sample.calls {
			mean[segment] += calls / window
			totals[i] += calls
		}
		overall += totals[i] / window
	}
	if slices.Sort(totals); totals[window/2-1] <= overall/2 {
		return nil
	}
	return mean
}

func (v *survey) capacities() map[ring.ID]int64 {
	capacities := make(map[ring.ID]int64, len(v.reports))
	for id, r := range v.reports {
		capacities[id] = r.Capacity
	}
	return capacities
}
