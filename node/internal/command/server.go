package command

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/usage"
)

// RedisVersion is the version that clients are told, since they choose commands by
// it. Valkey reports the same one.
const RedisVersion = "7.2.4"

// SlowLogLength is how many commands SLOWLOG keeps.
const SlowLogLength = 128

// Server is what INFO, CONFIG GET and WAIT report.
type Server struct {
	Node
	Port    int
	Cluster bool
	// KeyspaceEvents is the setting notify-keyspace-events.
	KeyspaceEvents string
	// Blocked clients wait in a command.
	Blocked int
	// Clients are connected now. Accepted and Rejected count connections since the start.
	Clients, MaxClients int
	Accepted, Rejected  int64
	// Received and Sent are the bytes of all connections.
	Received, Sent int64
	Usage          usage.Report
	// SlowLog is how long a command takes to count as slow.
	SlowLog time.Duration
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
	// Expired and Evicted count the keys that the node has removed as their head.
	Expired, Evicted uint64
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

func (n Node) policy() string {
	if n.Evicts {
		return "allkeys-lfu"
	}
	return "noeviction"
}

// ConfigGet is for a front end that gives CONFIG further subcommands.
var ConfigGet = Command{Name: "get", Arity: -3, Run: configGet}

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
		{"notify-keyspace-events", s.KeyspaceEvents},
		number("port", s.Port),
		number("proto-max-bulk-len", kv.MaxValueSize),
		{"save", ""},
		number("slowlog-log-slower-than", s.SlowLog.Microseconds()),
		number("slowlog-max-len", SlowLogLength),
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
