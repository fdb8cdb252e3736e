package sim

import (
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
)

const (
	// A slow member may harm the others for recoveryTime. Their calls then take at most promptly.
	recoveryTime = 10 * time.Second
	promptly     = 100 * time.Millisecond
	// thinLink is 10 Mbit/s.
	thinLink = 1_250_000
)

func (s *scenario) slowness() Slowness {
	return pick(s.World,
		Slowness{Delay: pickMillis(s.World, 200, 400)},
		Slowness{Stopped: pickMillis(s.World, 500, 1000)},
		Slowness{BytesPerSecond: thinLink},
		Slowness{DataDown: true})
}

// slowDown is a fault of the storm. It may last long enough to take n out.
func (s *scenario) slowDown(n *Node) {
	n.Slowness = s.slowness()
	s.tracef("%s is slow: %+v", n.Name, n.Slowness)
	s.After(2*time.Second+s.upTo(5*time.Second), func() { n.Slowness = Slowness{} })
}

// requireProgress makes one head slow in fair weather. It has to be out in time, alone
// and for as long as it is slow, and the others have to serve promptly without it.
func (s *scenario) requireProgress() {
	state, cold := &s.Log.State, kv.Op{Kind: kv.Get, Key: key(hotKeys)}
	segment, _ := kv.Locate([]kv.Op{cold}, s.Segments)
	n := s.Nodes[slices.IndexFunc(s.Nodes, func(n *Node) bool { return n.Machine().Incarnation() == state.Segments[segment].Chain.Head() })]
	n.Slowness = s.slowness()
	s.tracef("%s is slow, and the grid has to go on: %+v", n.Name, n.Slowness)
	out := func() bool { return n.Machine().Impaired() != "" }
	for range 4 {
		s.keepCalling(s.clients[0], cold, out)
	}
	if s.Run(recoveryTime); !out() {
		s.fail("%s is slow, but has not taken itself out", n.Name)
	}
	// Segments that it alone has must cross its link, and find room.
	if s.Owners == 1 && (n.DataDown || s.Eviction == events.EvictLFU) {
		n.Slowness = Slowness{}
		s.Settle()
		return
	}
	if s.Owners == 1 && !s.Until(time.Minute, func() bool { return !state.Owns(n.Machine().Incarnation()) }) {
		s.fail("%s is out, but does not hand over: %s", n.Name, describeSegments(state))
	}
	s.Run(time.Second)
	for range 10 {
		s.requirePromptReads(n)
		if s.Run(time.Second); !out() {
			s.fail("%s has returned while it is slow", n.Name)
		}
	}
	n.Slowness = Slowness{}
	s.Settle()
	for _, other := range s.Nodes {
		if rejoins := other.Machine().Status().Counters.Rejoins; rejoins > 1 || rejoins > 0 && other != n {
			s.fail("%s was out %d times because %s was slow", other.Name, rejoins, n.Name)
		}
	}
}

func (s *scenario) keepCalling(c Caller, op kv.Op, done func() bool) {
	if s.failure == nil && !done() {
		c.Call(op, func(*kv.Call) { s.After(latency, func() { s.keepCalling(c, op, done) }) })
	}
}

func (s *scenario) requirePromptReads(slow *Node) {
	for _, n := range s.Nodes {
		if n == slow {
			continue
		}
		k, began := key(hotKeys+s.rand.IntN(coldKeys)), s.now
		n.Call(kv.Op{Kind: kv.Get, Key: k}, func(call *kv.Call) {
			if took := s.now - began; call.Err != nil || took > promptly {
				s.fail("while %s is out, %s takes %v to read %s: %v", slow.Name, n.Name, took, k, call.Err)
			}
		})
	}
}
