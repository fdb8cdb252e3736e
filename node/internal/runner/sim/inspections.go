package sim

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
)

// unusedSpace is a database in which a scenario has no keys.
const unusedSpace kv.Space = 1

// inspect makes calls on whole segments, which meet locks, runs and cold pages. None may
// change a key that is in a history.
func (s *scenario) inspect() {
	if s.calm {
		return
	}
	op := pick(s.World, kv.Op{Kind: kv.Audit}, kv.Op{Kind: kv.Scan, Number: 4}, kv.Op{Kind: kv.Clear, Space: unusedSpace})
	op.Segment = s.rand.IntN(s.Segments)
	s.Submit(pick(s.World, s.Nodes...), []kv.Op{op}, func(call *kv.Call) {
		if op.Kind == kv.Audit && call.Err == nil {
			s.After(s.upTo(time.Second), func() { s.compareDigests(op.Segment, call.Results[0].Version) })
		}
	})
	s.After(s.upTo(pickMillis(s.World, 50, 1500)), s.inspect)
}

// compareDigests requires the owners that have finished an audit to agree.
func (s *scenario) compareDigests(segment int, audit uint64) {
	state := &s.Log.State
	var first *admin.Copy
	for _, n := range s.Nodes {
		m := n.Machine()
		if m == nil || n.rolledBack[segment] || !state.Names(&state.Segments[segment], &events.Node{Process: n.process.id}) {
			continue
		}
		for _, c := range m.Copies() {
			switch {
			case c.Segment != segment || c.Audit != audit:
			case first == nil:
				first = &c
			case c.Digest != first.Digest:
				s.fail("the digests of segment %d at record %d differ", segment, audit)
			default:
				s.tracef("the digests of segment %d agree", segment)
			}
		}
	}
}
