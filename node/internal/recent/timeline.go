// Package recent retells the log for people: what has happened lately, and which nodes
// have gone. The folded state forgets both.
package recent

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/pushgrid/pushgrid/events"
)

const (
	keptMoments    = 300
	keptDepartures = 64
)

// Exit is how a node went.
type Exit string

// The ways to go.
const (
	// Crashed means that the others declared it down.
	Crashed Exit = "down"
	// Left means that it stopped after a LEAVE, and Stopped that it did so without one.
	Left    Exit = "left"
	Stopped Exit = "stopped"
)

// Moment is one event, or all the HANDOVERs or SHRINKs that have one cause.
type Moment struct {
	// Position and Time are those of its latest event.
	Position uint64      `json:"position"`
	Time     time.Time   `json:"time"`
	Type     events.Type `json:"type"`
	Text     string      `json:"text"`
	// Exit is set for a DOWN after which its members are gone.
	Exit Exit `json:"exit,omitempty"`
	// Cut says that the events before it are missing.
	Cut bool `json:"cut,omitempty"`

	events, segments int
}

// Departure is a node that has gone, and whose name no live member has taken since.
type Departure struct {
	events.Node
	Exit Exit
	Time time.Time
}

// Timeline has both lists oldest first. The zero value is empty.
type Timeline struct {
	Moments    []Moment
	Departures []Departure
}

// Clone returns a copy that later events do not change.
func (t *Timeline) Clone() Timeline {
	return Timeline{slices.Clone(t.Moments), slices.Clone(t.Departures)}
}

// News is what has to be learnt of an entry before it is folded.
type News struct {
	Moment
	departures []Departure
	// moving counts the segments that are still to be handed over after a HANDOVER.
	moving int
}

// Read describes an entry, given the state before it.
func Read(entry events.Entry, at time.Time, before *events.State) News {
	n := News{Moment: Moment{Position: entry.Position, Time: at, Text: events.Describe(entry.Event, before), events: 1}}
	if entry.Event == nil {
		return n
	}
	switch n.Type = entry.Event.Type(); e := entry.Event.(type) {
	case *events.Handover:
		n.segments = before.CountCurrent(e.Segments)
		n.moving = before.CountMoving() - n.segments
	case *events.Shrink:
		n.segments = before.CountCurrent(e.Segments)
	case *events.Checkpoint:
		n.Cut = !before.Exists() || entry.Position > before.Position+1
	case *events.Down:
		for _, id := range e.Members {
			if m := before.Member(id); m != nil && e.Reason == "" {
				n.Exit = exitOf(m, e)
				n.departures = append(n.departures, Departure{m.Node, n.Exit, at})
			}
		}
	}
	return n
}

func exitOf(m *events.Member, down *events.Down) Exit {
	switch {
	case m.ID != down.By:
		return Crashed
	case m.Leaving:
		return Left
	}
	return Stopped
}

// Add takes the news of an entry that took effect, and the state after it.
func (t *Timeline) Add(n News, after *events.State) {
	for _, d := range n.departures {
		t.Departures = append(slices.DeleteFunc(t.Departures, func(old Departure) bool { return old.Name == d.Name }), d)
	}
	t.Departures = slices.DeleteFunc(t.Departures, func(d Departure) bool { return after.Named(d.Name) != nil })
	t.Departures = t.Departures[max(0, len(t.Departures)-keptDepartures):]

	if n.Type == events.TypeCheckpoint && !n.Cut { // It is only the log's housekeeping.
		return
	}
	if i := t.sameCause(n.Type); i >= 0 {
		n.absorb(t.Moments[i])
		t.Moments = slices.Delete(t.Moments, i, i+1)
	}
	if len(t.Moments) == keptMoments {
		t.Moments = slices.Delete(t.Moments, 0, 1)
		t.Moments[0].Cut = true
	}
	t.Moments = append(t.Moments, n.Moment)
}

// sameCause returns the index of the moment that a new event continues, or -1. Each owner
// appends its own HANDOVERs and SHRINKs, which would bury the event that explains them.
func (t *Timeline) sameCause(kind events.Type) int {
	if kind != events.TypeHandover && kind != events.TypeShrink {
		return -1
	}
	for i, m := range slices.Backward(t.Moments) {
		switch {
		case m.Cut:
			return -1
		case m.Type == kind:
			return i
		case m.Type == events.TypeHandover, m.Type == events.TypeShrink, m.Type == events.TypeView && kind == events.TypeShrink:
		default:
			return -1
		}
	}
	return -1
}

func (n *News) absorb(earlier Moment) {
	n.events, n.segments = n.events+earlier.events, n.segments+earlier.segments
	segments := english.Plural(n.segments, "segment", "")
	if n.Type == events.TypeHandover {
		n.Text = fmt.Sprintf("%s handed over in %d steps, %d to go", segments, n.events, n.moving)
	} else {
		n.Text = segments + " carry on without the owners that are down"
	}
}
