package traffic

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
)

type executorFunc func([]kv.Call)

func (f executorFunc) Do(_ context.Context, calls []kv.Call) { f(calls) }
func (executorFunc) Segments() int                           { return 1 }

func callOf(kinds ...kv.Kind) (call kv.Call) {
	for _, kind := range kinds {
		call.Ops = append(call.Ops, kv.Op{Kind: kind})
	}
	return call
}

func TestMeterCountsOperationsErrorsAndTime(t *testing.T) {
	var meter *Meter
	synctest.Test(t, func(t *testing.T) {
		meter = NewMeter(executorFunc(func(calls []kv.Call) {
			if !kv.Writes(calls[0].Ops) {
				time.Sleep(time.Millisecond)
				return
			}
			time.Sleep(time.Minute)
			calls[0].Err, calls[1].Err = kv.OutcomeUnknown(kv.ErrTimeout), kv.NotApplied(context.Canceled)
		}), new(Calls))
		meter.Do(t.Context(), []kv.Call{callOf(kv.Get), callOf(kv.Get, kv.Stat)})
		meter.Do(t.Context(), []kv.Call{callOf(kv.Check, kv.Put), callOf(kv.Get)})
	})

	latency := meter.Latency()
	assert.Equal(t, []uint64{4, 2, 2}, []uint64{latency.Calls, latency.Counts[4], latency.Counts[len(latency.Bounds)]})
	assert.InDelta(t, 120.002, latency.Seconds, 1e-6)

	registry, page := prometheus.NewRegistry(), httptest.NewRecorder()
	registry.MustRegister(meter)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/", nil))
	assert.Subset(t, strings.Split(page.Body.String(), "\n"), []string{
		`pushgrid_operations_total{kind="read"} 5`,
		`pushgrid_operations_total{kind="write"} 1`,
		`pushgrid_call_errors_total{cause="timeout"} 1`,
		`pushgrid_call_errors_total{cause="other"} 1`,
		`pushgrid_call_errors_total{cause="full"} 0`,
		`pushgrid_call_duration_seconds_bucket{kind="read",le="0.0005"} 0`,
		`pushgrid_call_duration_seconds_bucket{kind="read",le="0.001"} 2`,
		`pushgrid_call_duration_seconds_sum{kind="read"} 0.002`,
		`pushgrid_call_duration_seconds_bucket{kind="write",le="10"} 0`,
		`pushgrid_call_duration_seconds_count{kind="write"} 2`,
	})
}

func BenchmarkMeter(b *testing.B) {
	ex := NewMeter(executorFunc(func([]kv.Call) {}), new(Calls))
	calls := []kv.Call{callOf(kv.Get)}
	b.ReportAllocs()
	for b.Loop() {
		ex.Do(context.Background(), calls)
	}
}
