package traffic

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pushgrid/pushgrid/node/internal/command/usage"
)

var (
	commandsDesc = prometheus.NewDesc("pushgrid_commands_total",
		"Commands that this node ran for Redis clients.", []string{"command"}, nil)
	commandTimeDesc = prometheus.NewDesc("pushgrid_command_seconds_total",
		"How long they took. Pipelined commands that went to the grid together share that time.", []string{"command"}, nil)
	refusalsDesc = prometheus.NewDesc("pushgrid_commands_refused_total",
		"Commands of Redis clients that had an error for their reply.", []string{"command", "cause"}, nil)
)

// Commands turns the counts of Redis commands into metrics.
type Commands func() usage.Report

// Describe implements prometheus.Collector.
func (Commands) Describe(descs chan<- *prometheus.Desc) {
	descs <- commandsDesc
	descs <- commandTimeDesc
	descs <- refusalsDesc
}

// Collect implements prometheus.Collector.
func (report Commands) Collect(metrics chan<- prometheus.Metric) {
	r := report()
	for name, s := range r.Commands {
		metrics <- prometheus.MustNewConstMetric(commandsDesc, prometheus.CounterValue, float64(s.Calls), name)
		metrics <- prometheus.MustNewConstMetric(commandTimeDesc, prometheus.CounterValue, s.Time.Seconds(), name)
	}
	for refusal, count := range r.Refusals {
		metrics <- prometheus.MustNewConstMetric(refusalsDesc, prometheus.CounterValue, float64(count), refusal.Command, string(refusal.Cause))
	}
}
