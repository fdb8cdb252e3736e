package events

import (
	"fmt"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/ring"
)

// Stamped is an entry as it is shown to people.
type Stamped struct {
	Entry
	Time time.Time
	Text string
}

// Describe returns one readable line about e, taking names from the state before it.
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
		return fmt.Sprintf("grid created with %d segments, %d owners and eviction %s", e.Segments, e.Owners, e.Eviction)
	case *Join:
		if len(e.Replaces) > 0 {
			return fmt.Sprintf("%s joins, replacing its former incarnation", e.Name)
		}
		return e.Name + " joins"
	case *Leave:
		return name(e.Member) + " wants to leave"
	case *Down:
		if len(e.Members) == 1 && e.Members[0] == e.By {
			return name(e.By) + " has stopped"
		}
		return fmt.Sprintf("%s declares %s down", name(e.By), name(e.Members...))
	case *Probe:
		return name(e.By) + " hears no majority, and checks that it can reach the log"
	case *Reweigh:
		return fmt.Sprintf("%s now has weight %v", name(e.Member), e.Weight)
	case *Hold:
		return fmt.Sprintf("%s will restart, and is waited for %v s", name(e.Member), e.Seconds)
	case *Release:
		return "the restart hold has run out"
	case *View:
		return fmt.Sprintf("view %d: %s", e.Number, name(e.Members...))
	case *Handover:
		return fmt.Sprintf("%s hands over %s", name(e.By), count(e.Segments))
	case *Shrink:
		return fmt.Sprintf("%s carries on with %s, without the owners that are down", name(e.By), count(e.Segments))
	case *Resume:
		return fmt.Sprintf("%s resumes %s from its own copies", name(e.By), count(e.Segments))
	case *Lost:
		return fmt.Sprintf("%s declares %s lost, to start again empty", name(e.By), count(e.Segments))
	case *Checkpoint:
		if e.State != nil && e.State.Era > before.Era {
			return "checkpoint of a reseeded log"
		}
		return "checkpoint"
	}
	return "a message that is no event"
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

func count(segments []At) string {
	if len(segments) == 1 {
		return "1 segment"
	}
	return fmt.Sprintf("%d segments", len(segments))
}
