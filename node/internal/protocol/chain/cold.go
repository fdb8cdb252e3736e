package chain

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// preparedRecords is how many waiting records share one fetch.
const preparedRecords = 64

// resolveAtHand runs the operations of c, unless they need cold pages. It then has those
// fetched, and c is to wait. It reports false too if c meets a lock.
func (r *Replica) resolveAtHand(c *call) (out resolve.Outcome, ok bool) {
	s := r.set
	if op := &s.ops[0]; resolve.Walks(r.Copy, op) {
		if c.long = true; s.putsOff(c) || !r.readAhead(op.Cursor, s.runBytes()) {
			return out, false
		}
	}
	if resolve.Samples(&s.ops[0]) && !r.AtHand(0, 0) {
		c.fetch = r.beginFetch(r.Fetch())
		c.fetch.AddRun(0, 0)
		return out, false
	}
	var source resolve.Source = r.Copy
	resumes := c.fetch.holdsPages() && c.fetch.replica == r
	if resumes {
		if g, ok := c.fetch.Fetch.(*gathering); ok {
			source = g
		}
	}
	if c.steps = (steps{}); c.transacts || len(r.table.Locks()) > 0 || len(r.order.unshown) > 0 && s.seesSeveralSlots(c) {
		out, ok = r.resolveGuarded(c, source)
	} else {
		out, ok = r.resolve(source, s.ops), true
	}
	if !ok || len(out.Cold) == 0 {
		return out, ok
	}
	switch {
	case resumes:
		c.fetch.resume()
	case len(out.Cold) > s.gatherAbove() && !kv.Writes(s.ops):
		c.fetch = r.beginFetch(r.gather(s.ops))
		return out, false
	default:
		c.fetch = r.beginFetch(r.Fetch())
	}
	for _, at := range out.Cold {
		c.fetch.Add(at)
	}
	return out, false
}

// Prepare reports whether the record in the first of some messages can be
// applied without the disk. If not, it has the pages of the first few fetched, and is to
// be asked again.
func (r *Replica) Prepare(records []wire.Message) (ready bool) {
	if !r.set.durable {
		return true
	}
	positions, cold := r.positionsOf(nil, records[0].Body)
	if cold && !r.incoming.underWay() {
		for _, m := range records[1:min(len(records), preparedRecords)] {
			if m.Verb == records[0].Verb {
				positions, _ = r.positionsOf(positions, m.Body)
			}
		}
	}
	return r.bringToHand(positions, cold)
}

// positionsOf appends those of a record's changes, and reports whether any is cold. A
// malformed record has none, and is refused when it is applied.
func (r *Replica) positionsOf(positions []kv.Position, record []byte) (_ []kv.Position, cold bool) {
	if rec, err := wire.ReadRecord(record); err == nil {
		for c := range rec.Changes() {
			at, isCold := r.Cold(c.Space, c.Key)
			positions, cold = append(positions, at), cold || isCold
		}
	}
	return positions, cold
}

// PrepareAt is Prepare for the pages at some positions.
func (r *Replica) PrepareAt(positions []kv.Position) (ready bool) {
	return r.bringToHand(positions, slices.ContainsFunc(positions, func(at kv.Position) bool { return !r.AtHand(at, 0) }))
}

// bringToHand fetches all the positions if any is cold, since the others could otherwise
// become cold meanwhile.
func (r *Replica) bringToHand(positions []kv.Position, cold bool) (ready bool) {
	if r.incoming.finish(); cold && !r.incoming.underWay() {
		r.incoming = r.beginFetch(r.Fetch())
		r.incoming.then = r.followEarly
		for _, at := range positions {
			r.incoming.Add(at)
		}
	}
	return !cold
}
