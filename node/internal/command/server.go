package command

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// RedisVersion is the version that clients are told, since they choose commands by
// it. Valkey reports the same one.
const RedisVersion = "7.2.4"

// Server is what INFO, CONFIG GET and WAIT report.
type Server struct {
	Node
	Port    int
	Cluster bool
	// Clients are connected now. Accepted and Rejected count connections since the start.
	Clients, MaxClients int
	Accepted, Rejected  int64
}

// Node is the part of Server that does not depend on the front end.
type Node struct {
	Version     string
	Uptime      time.Duration
	MemoryUsed  int64
	MemoryLimit int64
	// Evicts says that the grid drops cold keys at the limit instead of refusing writes.
	Evicts bool
	// Replicas is the length of the shortest chain, less its head.
	Replicas int
}

// Mode names the kind of server.
func (s Server) Mode() string {
	if s.Cluster {
		return "cluster"
	}
	return "standalone"
}

// field is a line of INFO or a setting of CONFIG GET.
type field struct{ name, value string }

func number[N int | int64 | uint64](name string, n N) field { return field{name, fmt.Sprint(n)} }

func report(fields ...field) string {
	var text strings.Builder
	for _, f := range fields {
		text.WriteString(f.name + ":" + f.value + "\r\n")
	}
	return text.String()
}

func (n Node) policy() string {
	if n.Evicts {
		return "allkeys-lfu"
	}
	return "noeviction"
}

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
		number("blocked_clients", 0))
	section("Memory", number("used_memory", s.MemoryUsed), field{"used_memory_human", humanize.IBytes(uint64(s.MemoryUsed))},
		number("maxmemory", s.MemoryLimit), field{"maxmemory_policy", s.policy()})
	section("Persistence", number("loading", 0))
	section("Stats", number("total_connections_received", s.Accepted), number("rejected_connections", s.Rejected))
	section("Replication", field{"role", "master"}, number("connected_slaves", 0))
	section("Cluster", number("cluster_enabled", clusterEnabled))
	// Counting asks every segment and can fail, so the INFO that clients send as
	// they connect goes without.
	if asked("keyspace", "all", "everything") {
		counts, err := kv.CountDatabases(ctx, c.Keyspace().Grid, c.Keyspace().Only)
		if err != nil {
			return reply.Null, err
		}
		var databases []field
		for db, count := range counts {
			if count > 0 {
				databases = append(databases, field{fmt.Sprint("db", db), fmt.Sprint("keys=", count)})
			}
		}
		section("Keyspace", databases...)
	}
	return reply.Text(strings.Join(sections, "\r\n")), nil
}

func configGet(_ context.Context, c Caller, args [][]byte) (reply.Value, error) {
	s := c.Server()
	clusterEnabled, databases := "no", kv.Databases
	if s.Cluster {
		clusterEnabled, databases = "yes", 1
	}
	settings := slices.DeleteFunc([]field{
		{"appendonly", "no"},
		{"cluster-enabled", clusterEnabled},
		number("databases", databases),
		number("maxclients", s.MaxClients),
		number("maxmemory", s.MemoryLimit),
		{"maxmemory-policy", s.policy()},
		{"notify-keyspace-events", ""},
		number("port", s.Port),
		number("proto-max-bulk-len", kv.MaxValueSize),
		{"save", ""},
		{"timeout", "0"},
	}, func(f field) bool {
		return !slices.ContainsFunc(args[2:], func(pattern []byte) bool { return kv.Match(bytes.ToLower(pattern), []byte(f.name)) })
	})
	var pairs []reply.Value
	for _, f := range settings {
		pairs = append(pairs, reply.String(f.name), reply.String(f.value))
	}
	return reply.Map(pairs...), nil
}

func ping(_ context.Context, _ Caller, args [][]byte) (reply.Value, error) {
	switch len(args) {
	case 1:
		return pong, nil
	case 2:
		return reply.Bulk(args[1]), nil
	}
	return reply.Null, errArity("ping")
}

var pong = reply.Status("PONG")

func echo(_ context.Context, _ Caller, args [][]byte) (reply.Value, error) {
	return reply.Bulk(args[1]), nil
}

func serverTime(context.Context, Caller, [][]byte) (reply.Value, error) {
	now := time.Now()
	seconds, micros := strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/int(time.Microsecond))
	return reply.Array(reply.String(seconds), reply.String(micros)), nil
}

func role(context.Context, Caller, [][]byte) (reply.Value, error) {
	return reply.Array(reply.String("master"), reply.Int(0), reply.Array()), nil
}

// wait answers at once: a write is on every owner by the time it is acknowledged.
func wait(_ context.Context, c Caller, args [][]byte) (reply.Value, error) {
	if _, err := intArg(args[1]); err != nil {
		return reply.Null, err
	}
	switch timeout, ok := resolve.ParseInt(args[2]); {
	case !ok:
		return reply.Null, Refusal("ERR timeout is not an integer or out of range")
	case timeout < 0:
		return reply.Null, Refusal("ERR timeout is negative")
	}
	return reply.Int(c.Server().Replicas), nil
}

// flushFunctions succeeds, as there are none. Test harnesses send it to start clean.
func flushFunctions(_ context.Context, _ Caller, args [][]byte) (reply.Value, error) {
	if !IsFlushMode(args[2:]) {
		return reply.Null, Refusal("ERR FUNCTION FLUSH only supports SYNC|ASYNC option")
	}
	return reply.OK, nil
}
