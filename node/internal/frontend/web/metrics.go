package web

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/health"
)

// metricsHandler has a registry of its own, since several nodes may share a process.
func metricsHandler(own ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(own...)
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("pushgrid_"+name, help, labels, nil)
}

// statusCollector turns one status into metrics at each scrape, so that they
// agree with each other and with /status.
type statusCollector func() admin.Status

// Describe implements prometheus.Collector. It describes nothing, which spares
// the node a call for its status before it is asked for one.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (status statusCollector) Collect(metrics chan<- prometheus.Metric) {
	s := status()
	gauge := func(name string, value float64, help string) {
		metrics <- prometheus.MustNewConstMetric(describe(name, help), prometheus.GaugeValue, value)
	}
	counter := func(name string, value float64, help string) {
		metrics <- prometheus.MustNewConstMetric(describe(name+"_total", help), prometheus.CounterValue, value)
	}

	metrics <- prometheus.MustNewConstMetric(describe("info", "Names this node. Always 1.", "grid", "name", "version"),
		prometheus.GaugeValue, 1, s.Grid, s.Name, s.Version)
	gauge("health_level", float64(s.Health.Level.Rank()), "The verdict on the grid: 0 ok, 1 busy, 2 warning, 3 critical.")
	collectProblems(s.Health.Problems, metrics)
	gauge("ready", oneIf(s.Ready), "1 if this node is a member, takes requests, and has had the copies that it could get.")
	gauge("settled", oneIf(s.Settled), "1 if the grid has settled and this node has invalidated what it gave away.")
	gauge("view", float64(s.View), "Number of the latest view.")
	gauge("members", float64(len(s.Members)), "Live members, those still leaving included.")
	gauge("owners", float64(s.Owners), "Copies that the grid is set to keep of each segment.")
	counter("locked_seconds", s.Counters.LockedSeconds, "Time in which this node's one lock was held. At a rate near 1, add nodes and not cores.")
	counter("rejoins", float64(s.Counters.Rejoins), "Times that this node found itself declared down.")

	gauge("segments", float64(s.Segments.Total), "Segments in the grid.")
	gauge("segments_moving", float64(s.Segments.Moving), "Segments that are not yet with their target owners.")
	gauge("segments_unavailable", float64(s.Segments.Unavailable), "Segments that have no live owner.")
	gauge("missing_copies", float64(s.Segments.MissingCopies), "Copies of segments that the grid is short of.")

	gauge("keys", float64(s.Keys), "Keys in the segments that this node heads.")
	gauge("entries", float64(s.Entries), "Copies of keys that this node holds, as any owner.")
	gauge("entry_bytes", float64(s.Bytes), "Size of those copies.")
	gauge("memory_used_bytes", float64(s.Memory.Used), "Memory that this node's store uses.")
	gauge("memory_limit_bytes", float64(s.Memory.Limit), "Memory that this node's store may use.")
	if d := s.Disk; d != nil {
		gauge("disk_used_bytes", float64(d.Used), "Disk space that this node's store uses for data.")
		gauge("disk_reserve_bytes", float64(d.Reserve), "Disk space that it keeps for deletes and restarts on a full disk.")
		gauge("disk_free_bytes", float64(d.Free), "Free space on its file system.")
		gauge("disk_room_bytes", float64(d.Room), "How much of that new data may take.")
	}

	counter("owner_reads", float64(s.Counters.Reads), "Reading calls that this node answered from its own copies, from any interface.")
	counter("head_writes", float64(s.Counters.Writes), "Writing calls that this node ran as a head, from any interface.")
	counter("hits", float64(s.Counters.Hits), "Reads of keys that this node's copies had, from any interface.")
	counter("misses", float64(s.Counters.Misses), "Reads of keys that they did not have.")
	counter("refused_full", float64(s.Counters.RefusedFull), "Writes refused because an owner had no room in its memory or on its disk.")
	counter("expired", float64(s.Counters.Expired), "Keys removed at their deadline.")
	counter("evicted", float64(s.Counters.Evicted), "Keys removed to make room.")
	counter("malformed", float64(s.Counters.Malformed), "Messages dropped because they could not be read.")

	var left, blocked float64
	for _, push := range s.Pushes {
		left += float64(push.BytesLeft)
		blocked += oneIf(push.Blocked != "")
	}
	gauge("push_remaining_bytes", left, "Bytes that this node has still to push.")
	gauge("pushes_blocked", blocked, "Receivers that refuse this node's pushes.")
	counter("pushed_bytes", float64(s.Counters.PushedBytes), "Bytes pushed to new owners.")
	counter("received_bytes", float64(s.Counters.ReceivedBytes), "Bytes received in pushes.")
	counter("handovers", float64(s.Counters.Handovers), "Segments handed over.")
	counter("read_only_seconds", s.Counters.ReadOnlySeconds, "Time in READ_ONLY, summed over the segments that this node led.")
	gauge("read_only_longest_seconds", s.Counters.LongestReadOnlySeconds, "Longest single stretch of READ_ONLY since this node started.")

	gauge("log_position", float64(s.Log.Position), "Position of the last log entry that this node has folded.")
	gauge("log_lag", float64(s.Log.Lag), "Entries that another member has folded beyond that.")
	gauge("log_reachable", oneIf(s.Log.Reachable), "1 if JetStream answers and takes appends.")
	gauge("log_faulty", oneIf(s.Log.Fault != ""), "1 if this node no longer trusts the log, which must then be reseeded.")
}

// collectProblems makes one series of the problems that differ only in their detail.
func collectProblems(problems []health.Problem, metrics chan<- prometheus.Metric) {
	desc := describe("problem_keys_ratio", "One series for each problem in the verdict: the share of keys that it affects.",
		"cause", "level", "title", "nodes", "remedy")
	shares := map[[5]string]float64{}
	for _, p := range problems {
		labels := [...]string{string(p.Cause), string(p.Level), p.Title, strings.Join(p.Nodes, ", "), p.Remedy}
		shares[labels] = max(shares[labels], p.Share)
	}
	for labels, share := range shares {
		metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, share, labels[:]...)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

// SecretsGauge returns the metric that says whether the last reload of secrets has failed.
func SecretsGauge(unusable func() bool) prometheus.Collector {
	return prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "pushgrid_secrets_unusable", Help: "1 if a file of secrets could not be used at the last reload. The node would not start with it.",
	}, func() float64 { return oneIf(unusable()) })
}
