package redis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/ring"
)

// clustered limits a command to cluster mode.
func clustered(run func(*conn, [][]byte) error) func(*conn, [][]byte) error {
	return func(c *conn, args [][]byte) error {
		if c.routes == nil {
			return errNoCluster
		}
		return run(c, args)
	}
}

// clusterSlots lists heads only, since no other owner answers from its own copy.
func (c *conn) clusterSlots([][]byte) error {
	type served struct {
		slotRange
		by *shard
	}
	var all []served
	for _, s := range c.routes.shards {
		for _, slots := range s.slots {
			all = append(all, served{slots, s})
		}
	}
	slices.SortFunc(all, func(a, b served) int { return cmp.Compare(a.first, b.first) })
	w := c.out
	w.Array(len(all))
	for _, slots := range all {
		w.Array(3)
		w.Int(int64(slots.first))
		w.Int(int64(slots.last))
		w.Array(4)
		w.String(slots.by.host)
		w.Int(slots.by.port)
		w.String(nodeID(slots.by.ID))
		w.Map(0)
	}
	return nil
}

func (c *conn) clusterShards([][]byte) error {
	port := "port"
	if c.tls != nil {
		port = "tls-port"
	}
	w := c.out
	w.Array(len(c.routes.shards))
	for _, s := range c.routes.shards {
		w.Map(2)
		w.String("slots")
		w.Array(2 * len(s.slots))
		for _, slots := range s.slots {
			w.Int(int64(slots.first))
			w.Int(int64(slots.last))
		}
		w.String("nodes")
		w.Array(1)
		w.Map(7)
		w.String("id", nodeID(s.ID), port)
		w.Int(s.port)
		w.String("ip", s.host, "endpoint", s.host, "role", "master", "replication-offset")
		w.Int(0)
		w.String("health", "online")
	}
	return nil
}

func (c *conn) clusterNodes([][]byte) error {
	var text strings.Builder
	for _, s := range c.routes.shards {
		flags := "master"
		if s == c.routes.self {
			flags = "myself,master"
		}
		fmt.Fprintf(&text, "%s %s:%d@0 %s - 0 0 %d connected", nodeID(s.ID), s.host, s.port, flags, c.routes.layout.Epoch)
		for _, slots := range s.slots {
			if fmt.Fprintf(&text, " %d", slots.first); slots.last > slots.first {
				fmt.Fprintf(&text, "-%d", slots.last)
			}
		}
		text.WriteByte('\n')
	}
	c.out.Text(text.String())
	return nil
}

// clusterInfo says "ok" even if some segment is unavailable. The others are still
// served, and on "fail" some clients stop sending anything.
func (c *conn) clusterInfo([][]byte) error {
	state, assigned, size := "fail", 0, 0
	for _, s := range c.routes.shards {
		if len(s.slots) > 0 {
			state, assigned, size = "ok", ring.Slots, size+1
		}
	}
	epoch := c.routes.layout.Epoch
	c.out.Text(report(field{"cluster_state", state},
		number("cluster_slots_assigned", assigned), number("cluster_slots_ok", assigned),
		number("cluster_slots_pfail", 0), number("cluster_slots_fail", 0),
		number("cluster_known_nodes", len(c.routes.shards)), number("cluster_size", size),
		number("cluster_current_epoch", epoch), number("cluster_my_epoch", epoch)))
	return nil
}

func (c *conn) clusterMyID([][]byte) error {
	c.out.String(nodeID(c.routes.layout.Self))
	return nil
}

func (c *conn) clusterKeySlot(args [][]byte) error {
	c.out.Int(int64(ring.Slot(args[2])))
	return nil
}
