package command

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
)

func info(ctx context.Context, c Caller, args [][]byte) (reply.Value, error) {
	asked := func(names ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool {
			return slices.ContainsFunc(names, func(name string) bool { return IsWord(arg, name) })
		})
	}
	var sections []string
	section := func(title string, fields ...field) {
		if len(args) == 1 || asked(strings.ToLower(title), "default", "all", "everything") {
			sections = append(sections, "# "+title+"\r\n"+report(fields...))
		}
	}
	s := c.Server()
	clusterEnabled := 0
	if s.Cluster {
		clusterEnabled = 1
	}

	section("Server", field{"redis_version", RedisVersion}, field{"server_name", "pushgrid"},
		field{"pushgrid_version", s.Version}, field{"redis_mode", s.Mode()}, field{"server_mode", s.Mode()},
		number("process_id", os.Getpid()), number("tcp_port", s.Port),
		number("uptime_in_seconds", int64(s.Uptime.Seconds())), number("uptime_in_days", int64(s.Uptime.Hours()/24)))
	section("Clients", number("connected_clients", s.Clients), number("maxclients", s.MaxClients),
		number("blocked_clients", s.Blocked))
	section("Memory", number("used_memory", s.MemoryUsed), field{"used_memory_human", humanize.IBytes(uint64(s.MemoryUsed))},
		number("maxmemory", s.MemoryLimit), field{"maxmemory_policy", s.policy()})
	section("Persistence", number("loading", 0))
	section("Stats", s.stats()...)
	section("Replication", field{"role", "master"}, number("connected_slaves", 0))
	if asked("commandstats", "all", "everything") {
		section("Commandstats", commandStats(s.Usage)...)
	}
	section("Errorstats", errorStats(s.Usage)...)
	section("Refusals", refusalStats(s.Usage)...)
	section("Cluster", number("cluster_enabled", clusterEnabled))
	// Counting asks every segment and can fail, so the INFO that clients send as
	// they connect goes without.
	if asked("keyspace", "all", "everything") {
		databases, err := keyspaceStats(ctx, c.Keyspace())
		if err != nil {
			return reply.Null, err
		}
		section("Keyspace", databases...)
	}
	return reply.Text(strings.Join(sections, "\r\n")), nil
}

func report(fields ...field) string {
	var text strings.Builder
	for _, f := range fields {
		text.WriteString(f.name + ":" + f.value + "\r\n")
	}
	return text.String()
}

func (s Server) stats() []field {
	var calls, errors uint64
	for _, stats := range s.Usage.Commands {
		calls, errors = calls+stats.Calls, errors+stats.Rejected+stats.Failed
	}
	return []field{
		number("total_connections_received", s.Accepted), number("rejected_connections", s.Rejected),
		number("total_commands_processed", calls), number("total_error_replies", errors),
		number("total_net_input_bytes", s.Received), number("total_net_output_bytes", s.Sent),
		number("keyspace_hits", s.Usage.Hits), number("keyspace_misses", s.Usage.Misses),
		number("expired_keys", s.Expired), number("evicted_keys", s.Evicted),
	}
}

// sortedFields returns a field for each of values, with its key after a prefix as the name.
func sortedFields[V any](prefix string, values map[string]V, text func(V) string) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fields = append(fields, field{prefix + name, text(values[name])})
	}
	return fields
}

func commandStats(r usage.Report) []field {
	return sortedFields("cmdstat_", r.Commands, func(s usage.Stats) string {
		each := float64(s.Time) / float64(time.Microsecond) / float64(max(s.Calls, 1))
		return fmt.Sprintf("calls=%d,usec=%d,usec_per_call=%.2f,rejected_calls=%d,failed_calls=%d",
			s.Calls, s.Time.Microseconds(), each, s.Rejected, s.Failed)
	})
}

func errorStats(r usage.Report) []field {
	byCode := map[string]uint64{}
	for refusal, count := range r.Refusals {
		byCode[refusal.Cause.Code()] += count
	}
	return sortedFields("errorstat_", byCode, func(count uint64) string { return fmt.Sprint("count=", count) })
}

func refusalStats(r usage.Report) []field {
	byCommand := map[string][]string{}
	for refusal, count := range r.Refusals {
		byCommand[refusal.Command] = append(byCommand[refusal.Command], fmt.Sprintf("%s=%d", refusal.Cause, count))
	}
	return sortedFields("refused_", byCommand, func(causes []string) string {
		slices.Sort(causes)
		return strings.Join(causes, ",")
	})
}

func keyspaceStats(ctx context.Context, k *Keyspace) (databases []field, err error) {
	all, err := kv.TakeCensus(ctx, k.Grid, k.Only)
	for db, c := range all {
		if c.Keys > 0 {
			databases = append(databases, field{
				fmt.Sprint("db", db), fmt.Sprintf("keys=%d,expires=%d,avg_ttl=%d", c.Keys, c.Expiring, c.MeanTTL.Milliseconds()),
			})
		}
	}
	return databases, err
}
