package web

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	sampleInterval = 2 * time.Second
	// sampleLife lets a sample stand in for a successor that is a little late.
	sampleLife = 5 * sampleInterval / 2
	trendSpan  = 5 * time.Minute
	// slowShare is the share of calls that are slower than the latency shown.
	slowShare = 0.01
)

// sample is what a member did between two of its statuses. Each broadcasts its own, so that
// any node has the grid's last minutes to show to someone who has only now come to look.
type sample struct {
	ID             ring.ID `json:"id"`
	CallsPerSecond float64 `json:"calls_per_second"`
	Hits           uint64  `json:"hits"`
	Misses         uint64  `json:"misses"`
	Memory         int64   `json:"memory"`
	// Latencies counts calls as admin.Latency does.
	Latencies []uint64 `json:"latencies"`

	heard time.Time
}

func sampleOf(earlier, later *admin.Status, between time.Duration) sample {
	was, is := &earlier.Counters, &later.Counters
	s := sample{
		ID: later.ID, CallsPerSecond: float64(is.Reads+is.Writes-was.Reads-was.Writes) / between.Seconds(),
		Hits: is.Hits - was.Hits, Misses: is.Misses - was.Misses, Memory: later.Memory.Used, Latencies: slices.Clone(later.Latency.Counts),
	}
	for i, count := range earlier.Latency.Counts {
		s.Latencies[i] -= count
	}
	return s
}

// point is the sum of the members' samples.
type point struct {
	// Age is in seconds, so that the browser's clock does not matter.
	Age            float64 `json:"age"`
	CallsPerSecond float64 `json:"calls_per_second"`
	Hits           uint64  `json:"hits"`
	Misses         uint64  `json:"misses"`
	Memory         int64   `json:"memory"`
	// Latency is in seconds, and left out if no call was timed.
	Latency float64 `json:"latency,omitzero"`

	at time.Time
}

// trend keeps the points of the last trendSpan.
type trend struct {
	mu      sync.Mutex
	samples map[ring.ID]sample
	points  []point
}

// follow samples the node, and listens to the others, until ctx ends.
func (t *trend) follow(ctx context.Context, node Node, interval time.Duration) {
	var listening *nats.Subscription
	defer func() { _ = listening.Unsubscribe() }() // It fails only if there is nothing to end.
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for earlier, then := node.Status(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		status, state, now := node.Status(), node.State(), time.Now()
		own := sampleOf(&earlier, &status, now.Sub(then))
		if earlier, then = status, now; !state.Live(status.ID) {
			continue
		}
		// Whatever fails here leaves a gap in the plots, and is tried again.
		if data, err := json.Marshal(own); err == nil {
			_ = bus.Send(node.Conn(), node.Subjects().Samples(), "", data)
		}
		if t.note(own, now); listening.IsValid() {
			t.extend(state, status.Latency.Bounds, now)
		} else { // This is the first time, or the connection has been replaced.
			listening, _ = bus.Listen(node.Conn(), node.Subjects().Samples(), t.receive, nil)
		}
	}
}

func (t *trend) receive(m bus.Message) {
	var s sample
	if json.Unmarshal(m.Data, &s) == nil {
		t.note(s, time.Now())
	}
}

func (t *trend) note(s sample, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.heard = now; t.samples == nil {
		t.samples = map[ring.ID]sample{}
	}
	t.samples[s.ID] = s
}

// extend adds a point, unless a live member has fallen silent: the sum would look like a drop.
func (t *trend) extend(state *events.State, bounds []float64, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.samples, func(id ring.ID, _ sample) bool { return !state.Live(id) })
	t.points = slices.DeleteFunc(t.points, func(p point) bool { return now.Sub(p.at) > trendSpan })
	p, latencies := point{at: now}, make([]uint64, len(bounds)+1)
	for _, s := range t.samples {
		if now.Sub(s.heard) > sampleLife {
			return
		}
		p.CallsPerSecond, p.Memory = p.CallsPerSecond+s.CallsPerSecond, p.Memory+s.Memory
		p.Hits, p.Misses = p.Hits+s.Hits, p.Misses+s.Misses
		for i := range min(len(latencies), len(s.Latencies)) {
			latencies[i] += s.Latencies[i]
		}
	}
	p.Latency = slowLatency(bounds, latencies)
	t.points = append(t.points, p)
}

// slowLatency estimates the time that slowShare of the calls exceed, taking those of a
// bucket to be spread evenly in it.
func slowLatency(bounds []float64, counts []uint64) float64 {
	var total uint64
	for _, count := range counts {
		total += count
	}
	if total == 0 {
		return 0
	}
	faster, lower := float64(total)*(1-slowShare), 0.0
	for i, upper := range bounds {
		count := float64(counts[i])
		if count >= faster {
			return lower + (upper-lower)*faster/count
		}
		faster, lower = faster-count, upper
	}
	return lower
}

// recent returns the points, oldest first.
func (t *trend) recent(now time.Time) []point {
	t.mu.Lock()
	defer t.mu.Unlock()
	points := append([]point{}, t.points...)
	for i := range points {
		points[i].Age = now.Sub(points[i].at).Round(100 * time.Millisecond).Seconds()
	}
	return points
}
