package redis

import (
	"context"
	"encoding/hex"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// settleTime is how long a node serves a segment that has just changed heads,
	// rather than redirect. Nodes learn of a handover at slightly different times,
	// and two that disagree would send a client back and forth until it gave up.
	settleTime = 200 * time.Millisecond
	// A stopping node keeps redirecting until no client has needed it for lingerQuiet,
	// but for lingerLimit at most. A client that is redirected reloads its map of the
	// slots; one that finds the port closed may report an error first.
	lingerQuiet = 500 * time.Millisecond
	lingerLimit = 3 * time.Second
)

// router decides, in cluster mode, which commands are sent to another node.
type router struct {
	updating sync.Mutex
	latest   atomic.Pointer[routes]
	// strays counts the commands that came for another node's segments.
	strays atomic.Int64
}

// routes is a Layout as cluster clients need it: every segment at some listener.
type routes struct {
	layout *Layout
	shards []*shard
	// self is nil while this node is not a member with a listener.
	self *shard
	// bySegment is all nil if there are no shards.
	bySegment []*shard
	// moved says when each segment was first seen at its shard, if it was seen elsewhere.
	moved []time.Time
}

// shard is a member with a listener, and the slots that it answers for.
type shard struct {
	Member
	host  string
	port  int64
	slots []slotRange
}

type slotRange struct{ first, last int }

// nodeID returns id as the 40 hexadecimal digits that Redis names a node by.
func nodeID(id ring.ID) string { return hex.EncodeToString(append(id[:], 0, 0, 0, 0)) }

func newRoutes(layout *Layout, before *routes) *routes {
	segments := len(layout.Heads)
	r := &routes{layout: layout, bySegment: make([]*shard, segments), moved: make([]time.Time, segments)}
	byID := map[ring.ID]*shard{}
	for _, member := range layout.Members {
		host, portText, _ := net.SplitHostPort(member.Addr)
		if port, err := strconv.ParseInt(portText, 10, 64); err == nil {
			byID[member.ID] = &shard{Member: member, host: host, port: port}
			r.shards = append(r.shards, byID[member.ID])
		}
	}
	if r.self = byID[layout.Self]; len(r.shards) == 0 {
		return r
	}
	now := time.Now()
	for segment, head := range layout.Heads {
		s, ok := byID[head]
		if !ok {
			// Clients refuse a map with holes. Any node can forward to the head, or
			// say that there is none, and all nodes pick the same one for that.
			s = r.shards[0]
		}
		r.bySegment[segment] = s
		s.add(slotRange{ring.FirstSlot(segment, segments), ring.FirstSlot(segment+1, segments) - 1})
		if before != nil && len(before.bySegment) == segments {
			r.moved[segment] = before.moved[segment]
			if was := before.bySegment[segment]; was == nil || was.ID != s.ID {
				r.moved[segment] = now
			}
		}
	}
	return r
}

func (s *shard) add(slots slotRange) {
	if n := len(s.slots); n > 0 && s.slots[n-1].last+1 == slots.first {
		s.slots[n-1].last = slots.last
	} else {
		s.slots = append(s.slots, slots)
	}
}

// isOwn reports whether this node answers for segment, as it must if no other can.
func (r *routes) isOwn(segment int) bool { return len(r.shards) == 0 || r.bySegment[segment] == r.self }

// current returns the routes for layout.
func (rt *router) current(layout *Layout) *routes {
	if r := rt.latest.Load(); r != nil && r.layout == layout {
		return r
	}
	rt.updating.Lock()
	defer rt.updating.Unlock()
	r := rt.latest.Load()
	if r == nil || r.layout != layout {
		r = newRoutes(layout, r)
		rt.latest.Store(r)
	}
	return r
}

// redirect returns the MOVED reply for slot, or nil if this node is to serve it. A script
// without keys has a slot of -1.
func (rt *router) redirect(r *routes, slot int, now time.Time) error {
	if slot < 0 {
		return nil
	}
	segment := ring.SegmentOf(slot, len(r.bySegment))
	if r.isOwn(segment) {
		return nil
	}
	rt.strays.Add(1)
	if now.Sub(r.moved[segment]) < settleTime {
		return nil
	}
	s := r.bySegment[segment]
	return command.Refusef("MOVED %d %s:%d", slot, s.host, s.port)
}

// linger waits while clients still come here for segments that are elsewhere.
func (rt *router) linger(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lingerLimit)
	defer cancel()
	for seen := int64(-1); rt.strays.Load() != seen; {
		seen = rt.strays.Load()
		select {
		case <-time.After(lingerQuiet):
		case <-ctx.Done():
			return
		}
	}
}
