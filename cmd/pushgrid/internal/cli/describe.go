package cli

import (
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

// describe puts an entry of the log into words.
func describe(u observer.Update) string {
	switch text := describeEvent(u); {
	case u.Event == nil:
		return "not an event"
	case !u.Applied:
		return "(ignored) " + text
	case u.Before.Exists() && !u.Before.Settled() && u.State.Settled():
		return text + "; settled"
	default:
		return text
	}
}

func describeEvent(u observer.Update) string {
	who := func(ids ...ring.ID) string { return list(operate.Names(u.Before, ids), ", ") }
	// Some of the segments that a decision names may have moved on before it landed.
	changed := func(named []events.At) string {
		n := 0
		for i := range u.Before.Segments {
			if u.Before.Segments[i].Epoch != u.State.Segments[i].Epoch {
				n++
			}
		}
		if !u.Applied {
			n = len(named)
		}
		return counted(n, "segment")
	}
	switch e := u.Event.(type) {
	case *events.Created:
		return fmt.Sprintf("%s, %s each, eviction %s", counted(e.Segments, "segment"), counted(e.Owners, "owner"), quoted(string(e.Eviction)))
	case *events.Join:
		return fmt.Sprintf("%s joins with weight %g%s", quoted(e.Name), e.Weight, whereabouts(e))
	case *events.Leave:
		return who(e.Member) + " is leaving"
	case *events.Down:
		if len(e.Members) == 1 && e.Members[0] == e.By {
			return who(e.By) + " has stopped"
		}
		return fmt.Sprintf("%s declared down by %s", who(e.Members...), who(e.By))
	case *events.Probe:
		return who(e.By) + " checks that it can reach the log"
	case *events.Reweigh:
		return fmt.Sprintf("%s takes weight %g", who(e.Member), e.Weight)
	case *events.Hold:
		return fmt.Sprintf("%s is to restart within %v", who(e.Member), time.Duration(e.Seconds*float64(time.Second)))
	case *events.Release:
		return "a restart hold has run out"
	case *events.View:
		return fmt.Sprintf("view %d of %s: %s to move", e.Number, who(e.Members...), counted(admin.SegmentsOf(u.State).Moving, "segment"))
	case *events.Handover:
		return fmt.Sprintf("%s hands over %s, %d to go", who(e.By), changed(e.Segments), admin.SegmentsOf(u.State).Moving)
	case *events.Shrink:
		return fmt.Sprintf("%s drops down owners from %s", who(e.By), changed(e.Segments))
	case *events.Resume:
		return fmt.Sprintf("%s resumes %s from its copy", who(e.By), changed(e.Segments))
	case *events.Lost:
		return "the data of " + changed(e.Segments) + " is lost"
	case *events.Checkpoint:
		return fmt.Sprintf("the whole state, at view %d of era %d", u.State.View, u.State.Era)
	}
	return ""
}

func whereabouts(e *events.Join) (text string) {
	for _, label := range [][2]string{{"site", e.Site}, {"rack", e.Rack}, {"machine", e.Machine}} {
		if label[1] != "" {
			text += ", " + label[0] + " " + quoted(label[1])
		}
	}
	if len(e.OldCopies) > 0 {
		text += ", with old copies of " + counted(len(e.OldCopies), "segment")
	}
	return text
}
