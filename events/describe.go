package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pushgrid/pushgrid/ring"
)

// Describe returns one readable line about e, given the state before it. It does not
// say whether e takes effect, and it leaves the names in it unescaped.
func Describe(e Event, before *State) string {
	name := func(ids ...ring.ID) string {
		names := make([]string, len(ids))
		for i, id := range ids {
			names[i] = before.Name(id)
		}
		return strings.Join(names, ", ")
	}
	switch e := e.(type) {
	case *Created:
		return fmt.Sprintf("grid created with %s, %s each, and eviction %s", segments(e.Segments), owners(e.Owners), e.Eviction)
	case *Join:
		return describeJoin(e)
	case *Leave:
		return name(e.Member) + " is leaving"
	case *Recover:
		return name(e.Member) + " is well again"
	case *Down:
		if e.Reason != "" {
			return fmt.Sprintf("%s takes itself out: %s", name(e.By), e.Reason)
		}
		if len(e.Members) == 1 && e.Members[0] == e.By {
			if m := before.Member(e.By); m != nil && m.Leaving {
				return m.Name + " has left"
			}
			return name(e.By) + " has stopped"
		}
		return fmt.Sprintf("%s declares %s down", name(e.By), name(e.Members...))
	case *Witness:
		return name(e.By) + " says how far it knows the stores to have come"
	case *Probe:
		return name(e.By) + " hears no majority, and checks that it can reach the log"
	case *Reweigh:
		return fmt.Sprintf("%s takes weight %g", name(e.Member), e.Weight)
	case *Hold:
		return fmt.Sprintf("%s is to restart within %v", name(e.Member), time.Duration(e.Seconds*float64(time.Second)))
	case *Release:
		return "a restart hold has run out"
	case *Owners:
		return "each segment is to have " + owners(e.Owners)
	case *View:
		if e.Reason.Rebalances() {
			return fmt.Sprintf("view %d: %s; %s to move", e.Number, e.Reason, segments(e.moves(before)))
		}
		return fmt.Sprintf("view %d of %s: %s to move", e.Number, name(e.Members...), segments(e.moves(before)))
	case *Handover:
		return fmt.Sprintf("%s hands over %s, %d to go", name(e.By), before.decided(e.Segments), before.CountMoving()-before.CountCurrent(e.Segments))
	case *Shrink:
		return fmt.Sprintf("%s carries on with %s, without the owners that are down", name(e.By), before.decided(e.Segments))
	case *Resume:
		return fmt.Sprintf("%s resumes %s from its own copies%s", name(e.By), before.decided(e.Segments), e.Resumption(before).risks())
	case *Restore:
		return fmt.Sprintf("%s restores %s from the copies that it had set aside", name(e.By), before.decided(e.Segments))
	case *Lost:
		return fmt.Sprintf("%s declares %s lost, to start again empty", name(e.By), before.decided(e.Segments))
	case *Checkpoint:
		return describeCheckpoint(e, before)
	}
	return "a message that is no event"
}

func describeJoin(e *Join) string {
	text := fmt.Sprintf("%s joins with weight %g", e.Name, e.Weight)
	for _, label := range [][2]string{{"site", e.Site}, {"rack", e.Rack}, {"machine", e.Machine}} {
		if label[1] != "" {
			text += ", " + label[0] + " " + label[1]
		}
	}
	if len(e.OldCopies) > 0 {
		text += ", with old copies of " + segments(len(e.OldCopies))
	}
	if len(e.Replaces) > 0 {
		text += ", replacing its former incarnation"
	}
	if e.Impaired != "" {
		text += ", but stays out: " + e.Impaired
	}
	return text
}

// risks words what a RESUME may have lost.
func (r *Resumption) risks() (text string) {
	if r != nil && len(r.Without) > 0 {
		text += ", without comparing those of " + strings.Join(r.Without, ", ")
	}
	if r != nil && r.Behind {
		text += ", although its store is behind"
	}
	return text
}

func describeCheckpoint(e *Checkpoint, before *State) string {
	switch {
	case e.State == nil || !before.Exists():
	case e.State.Era > before.Era:
		return "checkpoint of a reseeded log"
	case e.State.Grid.Format > before.Grid.Format:
		return fmt.Sprintf("checkpoint that raises the grid's format to %d", e.State.Grid.Format)
	}
	return "checkpoint"
}

// Name returns what to call id: its member's name if that is still known.
func (s *State) Name(id ring.ID) string {
	if m := s.Member(id); m != nil {
		return m.Name
	}
	if id == (ring.ID{}) {
		return "an operator"
	}
	return id.String()[:8]
}

// moves counts the segments that have owners, and other ones in the view.
func (e *View) moves(before *State) (n int) {
	target, _ := fromIndexes(e.Target, e.Members, len(before.Segments), MaxOwners) // An impossible view moves nothing.
	for i, owners := range target {
		if g := (Segment{Chain: before.Segments[i].Chain, Target: owners}); before.Available(&g) && g.Moving() {
			n++
		}
	}
	return n
}

// CountMoving counts the available segments that have other owners to go to.
func (s *State) CountMoving() (n int) {
	for i := range s.Segments {
		if g := &s.Segments[i]; g.Moving() && s.Available(g) {
			n++
		}
	}
	return n
}

// CountCurrent counts the segments of a decision that have not moved on since it was made.
func (s *State) CountCurrent(named []At) int {
	return len(slices.DeleteFunc(slices.Clone(named), func(at At) bool { return s.at(at) == nil }))
}

// decided words the segments that a decision changes or, if it has lapsed, names.
func (s *State) decided(named []At) string {
	return segments(cmp.Or(s.CountCurrent(named), len(named)))
}

func segments(n int) string { return english.Plural(n, "segment", "") }

func owners(n int) string { return english.Plural(n, "owner", "") }
