package redis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/ring"
)

// clusterSlots lists heads only. A client would send reads to any other owner that it listed,
// and those answer from their own copies only while a segment is settled and has no store.
func (c *conn) clusterSlots([][]byte) (reply.Value, error) {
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
	return reply.Array(reply.Each(all, func(slots served) reply.Value {
		node := reply.Array(reply.String(slots.by.host), reply.Int(slots.by.port), reply.String(nodeID(slots.by.ID)), reply.Map())
		return reply.Array(reply.Int(slots.first), reply.Int(slots.last), node)
	})...), nil
}

func (c *conn) clusterShards([][]byte) (reply.Value, error) {
	port := "port"
	if c.tls != nil {
		port = "tls-port"
	}
	return reply.Array(reply.Each(c.routes.shards, func(s *shard) reply.Value {
		var bounds []reply.Value
		for _, slots := range s.slots {
			bounds = append(bounds, reply.Int(slots.first), reply.Int(slots.last))
		}
		node := reply.Map(
			reply.String("id"), reply.String(nodeID(s.ID)),
			reply.String(port), reply.Int(s.port),
			reply.String("ip"), reply.String(s.host),
			reply.String("endpoint"), reply.String(s.host),
			reply.String("role"), reply.String("master"),
			reply.String("replication-offset"), reply.Int(0),
			reply.String("health"), reply.String("online"))
		return reply.Map(reply.String("slots"), reply.Array(bounds...), reply.String("nodes"), reply.Array(node))
	})...), nil
}

func (c *conn) clusterNodes([][]byte) (reply.Value, error) {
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
	return reply.Text(text.String()), nil
}

// clusterInfo says "ok" even if some segment is unavailable. The others are still
// served, and on "fail" some clients stop sending anything.
func (c *conn) clusterInfo([][]byte) (reply.Value, error) {
	state, assigned, size := "fail", 0, 0
	for _, s := range c.routes.shards {
		if len(s.slots) > 0 {
			state, assigned, size = "ok", ring.Slots, size+1
		}
	}
	const report = "cluster_state:%s\r\ncluster_slots_assigned:%d\r\ncluster_slots_ok:%[2]d\r\n" +
		"cluster_slots_pfail:0\r\ncluster_slots_fail:0\r\ncluster_known_nodes:%d\r\ncluster_size:%d\r\n" +
		"cluster_current_epoch:%d\r\ncluster_my_epoch:%[5]d\r\n"
	return reply.Text(fmt.Sprintf(report, state, assigned, len(c.routes.shards), size, c.routes.layout.Epoch)), nil
}

func (c *conn) clusterMyID([][]byte) (reply.Value, error) {
	return reply.String(nodeID(c.routes.layout.Self)), nil
}

func (c *conn) clusterKeySlot(args [][]byte) (reply.Value, error) {
	return reply.Int(ring.Slot(args[2])), nil
}
