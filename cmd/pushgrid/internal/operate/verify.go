package operate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/events"
)

const (
	// auditsAtOnce is small because an owner of release 0.1.0 serves nothing while it
	// takes a digest.
	auditsAtOnce = 4
	// A segment that moves between its audit and the comparison is tried again.
	verifyRounds = 8
	verifyPause  = 250 * time.Millisecond
)

// Verdict is the outcome of comparing every segment's copies.
type Verdict struct {
	// Equal counts the segments whose copies agree, and Alone those that have only one.
	Equal int `json:"equal"`
	Alone int `json:"alone"`
	// Different lists the segments whose copies do not agree.
	Different []Difference `json:"different"`
	// Unavailable segments have no live owner. Unverified ones kept moving, or have
	// an owner that did not answer.
	Unavailable []int `json:"unavailable"`
	Unverified  []int `json:"unverified"`
}

// Difference is a segment's copies, by their owners' names.
type Difference struct {
	Segment int                   `json:"segment"`
	Copies  map[string]admin.Copy `json:"copies"`
}

// Verify has the owners of each segment take a digest at one point in its history,
// and compares them. Writes may go on. It reports how many segments it has audited.
func (g Grid) Verify(ctx context.Context, ex kv.Executor, progress func(done, total int)) (Verdict, error) {
	_, state, err := g.State(ctx)
	if err != nil {
		return Verdict{}, err
	}
	v := Verdict{Different: []Difference{}, Unavailable: []int{}, Unverified: []int{}}
	for i := range state.Segments {
		if state.Available(&state.Segments[i]) {
			v.Unverified = append(v.Unverified, i)
		} else {
			v.Unavailable = append(v.Unavailable, i)
		}
	}
	for round := 0; round < verifyRounds && len(v.Unverified) > 0; round++ {
		if err := pause(ctx, time.Duration(round)*verifyPause); err != nil {
			return v, err
		}
		total := len(state.Segments)
		audits, err := audit(ctx, ex, v.Unverified, func(done int) { progress(total-len(v.Unverified)+done, total) })
		if err != nil {
			return v, err
		}
		state, held, err := g.awaitDigests(ctx, audits)
		if err != nil {
			return v, err
		}
		v.compare(state, audits, held)
	}
	slices.SortFunc(v.Different, func(a, b Difference) int { return cmp.Compare(a.Segment, b.Segment) })
	return v, nil
}

// audit returns the version of each segment's audit.
func audit(ctx context.Context, ex kv.Executor, segments []int, progress func(done int)) (map[int]uint64, error) {
	versions := map[int]uint64{}
	for some := range slices.Chunk(segments, auditsAtOnce) {
		calls := make([]kv.Call, len(some))
		for i, segment := range some {
			calls[i].Ops = []kv.Op{{Kind: kv.Audit, Segment: segment}}
		}
		ex.Do(ctx, calls)
		for i, call := range calls {
			if call.Err != nil {
				return nil, call.Err
			}
			versions[some[i]] = call.Results[0].Version
		}
		progress(len(versions))
	}
	return versions, nil
}

// awaitDigests returns the grid's state and its members' copies, once none is still
// taking the digest of one of these audits.
func (g Grid) awaitDigests(ctx context.Context, audits map[int]uint64) (*events.State, map[string]map[int]admin.Copy, error) {
	for {
		_, state, err := g.State(ctx)
		if err != nil {
			return nil, nil, err
		}
		held, err := g.copies(ctx, liveNames(state))
		if err != nil || !auditing(held, audits) {
			return state, held, err
		}
		if err := pause(ctx, verifyPause); err != nil {
			return nil, nil, err
		}
	}
}

func auditing(held map[string]map[int]admin.Copy, audits map[int]uint64) bool {
	for _, copies := range held {
		for segment, c := range copies {
			if c.Auditing != 0 && c.Auditing == audits[segment] {
				return true
			}
		}
	}
	return false
}

// compare settles each unverified segment whose live owners all have its audit.
func (v *Verdict) compare(s *events.State, audits map[int]uint64, held map[string]map[int]admin.Copy) {
	v.Unverified = slices.DeleteFunc(v.Unverified, func(segment int) bool {
		copies, digests := map[string]admin.Copy{}, map[events.Digest]bool{}
		for _, name := range Names(s, s.Survivors(s.Segments[segment].Chain)) {
			c := held[name][segment]
			if c.Audit != audits[segment] {
				return false
			}
			copies[name], digests[c.Digest] = c, true
		}
		switch {
		case len(copies) == 0:
			v.Unavailable = append(v.Unavailable, segment)
		case len(copies) == 1:
			v.Alone++
		case len(digests) == 1:
			v.Equal++
		default:
			v.Different = append(v.Different, Difference{segment, copies})
		}
		return true
	})
}
