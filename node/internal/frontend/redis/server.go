package redis

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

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

func (i Info) policy() string {
	if i.Evicts {
		return "allkeys-lfu"
	}
	return "noeviction"
}

func (l *Listener) port() int { return l.Addr().(*net.TCPAddr).Port }

func (c *conn) info(args [][]byte) error {
	asked := func(names ...string) bool {
		return slices.ContainsFunc(args[1:], func(arg []byte) bool {
			return slices.ContainsFunc(names, func(name string) bool { return isWord(arg, name) })
		})
	}
	var sections []string
	section := func(title string, fields ...field) {
		if len(args) == 1 || asked(strings.ToLower(title), "default", "all", "everything") {
			sections = append(sections, "# "+title+"\r\n"+report(fields...))
		}
	}
	l, info := c.listener, c.listener.grid.Info()
	l.mu.Lock()
	connected, accepted, rejected := len(l.conns), l.accepted, l.rejected
	l.mu.Unlock()
	clusterEnabled := 0
	if l.cfg.Cluster {
		clusterEnabled = 1
	}

	section("Server", field{"redis_version", redisVersion}, field{"server_name", "pushgrid"},
		field{"pushgrid_version", info.Version}, field{"redis_mode", c.mode()}, field{"server_mode", c.mode()},
		number("process_id", os.Getpid()), number("tcp_port", l.port()),
		number("uptime_in_seconds", int64(info.Uptime.Seconds())), number("uptime_in_days", int64(info.Uptime.Hours()/24)))
	section("Clients", number("connected_clients", connected), number("maxclients", l.cfg.MaxClients),
		number("blocked_clients", 0))
	section("Memory", number("used_memory", info.MemoryUsed), field{"used_memory_human", humanize.IBytes(uint64(info.MemoryUsed))},
		number("maxmemory", info.MemoryLimit), field{"maxmemory_policy", info.policy()})
	section("Persistence", number("loading", 0))
	section("Stats", number("total_connections_received", accepted), number("rejected_connections", rejected))
	section("Replication", field{"role", "master"}, number("connected_slaves", 0))
	section("Cluster", number("cluster_enabled", clusterEnabled))
	// Counting asks every segment and can fail, so the INFO that clients send as
	// they connect goes without.
	if asked("keyspace", "all", "everything") {
		count, err := c.countKeys()
		switch {
		case err != nil:
			return err
		case count == 0:
			section("Keyspace")
		default:
			section("Keyspace", field{"db0", fmt.Sprintf("keys=%d", count)})
		}
	}
	c.out.Text(strings.Join(sections, "\r\n"))
	return nil
}

func (c *conn) configGet(args [][]byte) error {
	l, info := c.listener, c.listener.grid.Info()
	clusterEnabled := "no"
	if l.cfg.Cluster {
		clusterEnabled = "yes"
	}
	settings := slices.DeleteFunc([]field{
		{"appendonly", "no"},
		{"cluster-enabled", clusterEnabled},
		{"databases", "1"},
		number("maxclients", l.cfg.MaxClients),
		number("maxmemory", info.MemoryLimit),
		{"maxmemory-policy", info.policy()},
		{"notify-keyspace-events", ""},
		number("port", l.port()),
		number("proto-max-bulk-len", kv.MaxValueSize),
		{"save", ""},
		{"timeout", "0"},
	}, func(f field) bool {
		return !slices.ContainsFunc(args[2:], func(pattern []byte) bool { return kv.Match(bytes.ToLower(pattern), []byte(f.name)) })
	})
	c.out.Map(len(settings))
	for _, f := range settings {
		c.out.String(f.name, f.value)
	}
	return nil
}

func (c *conn) time([][]byte) error {
	now := time.Now()
	c.out.Array(2)
	c.out.String(strconv.FormatInt(now.Unix(), 10), strconv.Itoa(now.Nanosecond()/int(time.Microsecond)))
	return nil
}

func (c *conn) role([][]byte) error {
	c.out.Array(3)
	c.out.String("master")
	c.out.Int(0)
	c.out.Array(0)
	return nil
}

// wait answers at once: a write is on every owner by the time it is acknowledged.
func (c *conn) wait(args [][]byte) error {
	if _, err := intArg(args[1]); err != nil {
		return err
	}
	switch timeout, ok := resolve.ParseInt(args[2]); {
	case !ok:
		return refusal("ERR timeout is not an integer or out of range")
	case timeout < 0:
		return refusal("ERR timeout is negative")
	}
	c.out.Int(int64(c.listener.grid.Info().Replicas))
	return nil
}

// flushScripts succeeds, as there are none. Test harnesses send it to start clean.
func (c *conn) flushScripts(args [][]byte) error {
	if !isFlushMode(args[2:]) {
		return refusef("ERR %s FLUSH only supports SYNC|ASYNC option", bytes.ToUpper(args[0]))
	}
	return c.agree(args)
}

func (c *conn) refuseScript([][]byte) error {
	return refusal("ERR Pushgrid does not support Lua scripts")
}
