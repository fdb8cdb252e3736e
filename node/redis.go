package node

import (
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/follow"
	"github.com/pushgrid/pushgrid/node/internal/frontend/pubsub"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
	"github.com/pushgrid/pushgrid/ring"
)

// redisGrid shows the grid to the Redis listener.
type redisGrid struct {
	kv.Executor
	node interface {
		State() *events.State
		Status() admin.Status
	}
	hub     *pubsub.Hub
	changes follow.Source
	process uuid.UUID
	started time.Time
	latest  atomic.Pointer[stateLayout]
}

// stateLayout is a layout, and the state that it was made from.
type stateLayout struct {
	state  *events.State
	layout redis.Layout
}

// Hub implements redis.Grid.
func (g *redisGrid) Hub() *pubsub.Hub { return g.hub }

// Changes implements redis.Grid.
func (g *redisGrid) Changes() follow.Source { return g.changes }

// Layout implements redis.Grid.
func (g *redisGrid) Layout() *redis.Layout {
	state, latest := g.node.State(), g.latest.Load()
	if latest == nil || latest.state != state {
		latest = &stateLayout{state, layoutOf(state, g.process)}
		g.latest.Store(latest)
	}
	return &latest.layout
}

func layoutOf(state *events.State, process uuid.UUID) redis.Layout {
	layout := redis.Layout{Epoch: state.Position, Heads: make([]ring.ID, len(state.Segments)), Transacts: state.Grid.Format >= 2}
	for _, m := range state.Members {
		if m.Down {
			continue
		}
		layout.Members = append(layout.Members, redis.Member{ID: m.ID, Name: m.Name, Addr: m.RESP})
		if m.Process == process {
			layout.Self = m.ID
		}
	}
	for i, segment := range state.Segments {
		layout.Heads[i] = segment.Chain.Head()
		if !state.Available(&segment) {
			if layout.Unavailable == nil {
				layout.Unavailable = make([]bool, len(state.Segments))
			}
			layout.Unavailable[i] = true
		}
	}
	return layout
}

// Info implements redis.Grid.
func (g *redisGrid) Info() command.Node {
	state, status := g.node.State(), g.node.Status()
	shortest := state.Grid.Owners
	for _, segment := range state.Segments {
		shortest = min(shortest, len(state.Survivors(segment.Chain)))
	}
	return command.Node{
		Version: status.Version, Uptime: time.Since(g.started),
		MemoryUsed: status.Memory.Used, MemoryLimit: status.Memory.Limit,
		Evicts: state.Grid.Eviction == events.EvictLFU, Replicas: max(shortest-1, 0),
		Expired: status.Counters.Expired, Evicted: status.Counters.Evicted,
	}
}
