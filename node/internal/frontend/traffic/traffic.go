// Package traffic counts what the clients of all front ends ask of a node.
package traffic

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
)

var (
	operationsDesc = prometheus.NewDesc("pushgrid_operations_total",
		"Operations that this node took from Redis and NATS API clients.", []string{"kind"}, nil)
	errorsDesc = prometheus.NewDesc("pushgrid_call_errors_total",
		"Calls from those clients that failed, by cause.", []string{"cause"}, nil)
	latencyDesc = prometheus.NewDesc("pushgrid_call_duration_seconds",
		"How long those clients' calls took. A call counts for as long as the pipelined batch it came in, which is a write if any of it is.", []string{"kind"}, nil)
)

// latencyBounds reach from a read of a local copy to a call that times out.
var latencyBounds = [...]time.Duration{
	25 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, 500 * time.Microsecond,
	time.Millisecond, 2500 * time.Microsecond, 5 * time.Millisecond, 10 * time.Millisecond,
	25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond,
	500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 5 * time.Second, 10 * time.Second,
}

// Meter is an executor that counts its calls.
type Meter struct {
	kv.Executor
	*Calls
	// origin lets Do use time.Since, which reads one clock where time.Now reads two.
	origin time.Time
}

// Calls is what a Meter has counted. It keeps its own histograms, since the Prometheus
// client's cannot take a whole batch as one weighted observation.
type Calls struct {
	reads, writes tally
	errors        [math.MaxUint8 + 1]atomic.Uint64 // by kv.Code
}

// tally is the traffic of one kind.
type tally struct {
	operations atomic.Uint64
	nanos      atomic.Uint64
	calls      [len(latencyBounds) + 1]atomic.Uint64 // by the first bound not exceeded
}

// NewMeter returns a Meter that passes its calls to ex, and counts them in calls.
func NewMeter(ex kv.Executor, calls *Calls) *Meter { return &Meter{ex, calls, time.Now()} }

// Do implements kv.Executor.
func (m *Meter) Do(ctx context.Context, calls []kv.Call) {
	start := time.Since(m.origin)
	m.Executor.Do(ctx, calls)
	if !kv.OnlyWait(calls) {
		m.count(calls, time.Since(m.origin)-start)
	}
}

func (m *Calls) count(calls []kv.Call, took time.Duration) {
	var reads, writes uint64
	for i := range calls {
		call := &calls[i]
		if call.Err != nil && len(call.Ops) > 0 && call.Ops[0].Kind == kv.TakeTurn && errors.Is(call.Err, kv.ErrCheckFailed) {
			continue // Its command waits on.
		}
		if call.Needs > 0 {
			continue // It counts when it is made again, with room for its results.
		}
		for j := range call.Ops {
			if call.Ops[j].Kind.Writes() {
				writes++
			} else {
				reads++
			}
		}
		if call.Err != nil {
			m.errors[causeOf(call.Err)].Add(1)
		}
	}
	if reads > 0 {
		m.reads.operations.Add(reads)
	}
	batch := &m.reads
	if writes > 0 {
		m.writes.operations.Add(writes)
		batch = &m.writes
	}
	batch.observe(uint64(len(calls)), took)
}

// causeOf returns the code in err, or kv.OK if it has none, as when a client hangs up.
func causeOf(err error) kv.Code {
	code, _ := errors.AsType[kv.Code](err)
	return code
}

func (t *tally) observe(calls uint64, took time.Duration) {
	bucket := 0
	for bucket < len(latencyBounds) && took > latencyBounds[bucket] {
		bucket++
	}
	t.calls[bucket].Add(calls)
	t.nanos.Add(calls * uint64(took))
}

// Latency returns the histogram of reads and writes together.
func (m *Calls) Latency() admin.Latency {
	l := admin.Latency{Seconds: float64(m.reads.nanos.Load()+m.writes.nanos.Load()) / float64(time.Second)}
	for _, bound := range latencyBounds {
		l.Bounds = append(l.Bounds, bound.Seconds())
	}
	for i := range m.reads.calls {
		l.Counts = append(l.Counts, m.reads.calls[i].Load()+m.writes.calls[i].Load())
		l.Calls += l.Counts[i]
	}
	return l
}

// Describe implements prometheus.Collector.
func (m *Calls) Describe(descs chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, descs) }

// Collect implements prometheus.Collector. It reports every known cause from the
// start, because Prometheus sees no increase in the first sample of a series.
func (m *Calls) Collect(metrics chan<- prometheus.Metric) {
	m.reads.collect("read", metrics)
	m.writes.collect("write", metrics)
	for code := kv.OK; code.Known(); code++ {
		cause := code.Name()
		if code == kv.OK {
			cause = "other"
		}
		metrics <- prometheus.MustNewConstMetric(errorsDesc, prometheus.CounterValue, float64(m.errors[code].Load()), cause)
	}
}

func (t *tally) collect(kind string, metrics chan<- prometheus.Metric) {
	var calls uint64
	buckets := make(map[float64]uint64, len(latencyBounds))
	for i, bound := range latencyBounds {
		calls += t.calls[i].Load()
		buckets[bound.Seconds()] = calls
	}
	calls += t.calls[len(latencyBounds)].Load()
	seconds := float64(t.nanos.Load()) / float64(time.Second)
	metrics <- prometheus.MustNewConstHistogram(latencyDesc, calls, seconds, buckets, kind)
	metrics <- prometheus.MustNewConstMetric(operationsDesc, prometheus.CounterValue, float64(t.operations.Load()), kind)
}
