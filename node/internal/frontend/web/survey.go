package web

import (
	"context"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// answerTimeout is how long a silent member may hold the page up.
	answerTimeout = 700 * time.Millisecond
	// rateWindow is long enough to smooth out a push that proceeds in bursts.
	rateWindow = 4 * time.Second
)

// survey is what the members said of themselves at one moment.
type survey struct {
	at       time.Time
	statuses map[ring.ID]admin.Status
}

// takeSurvey asks the live members for their status. This node's own is all there is
// to show while NATS is out of reach.
func takeSurvey(node Node) survey {
	self, state := node.Status(), node.State()
	s := survey{at: time.Now(), statuses: map[ring.ID]admin.Status{self.ID: self}}
	if !state.Live(self.ID) || !slices.ContainsFunc(state.Members, s.awaits) {
		return s
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerTimeout)
	defer cancel()
	// Whatever goes wrong, the page shows the members that have answered.
	_, _ = bus.Gather(ctx, node.Conn(), node.Subjects().Status(), nil, func(answers []admin.Status) bool {
		if latest := answers[len(answers)-1]; state.Live(latest.ID) {
			s.statuses[latest.ID] = latest
		}
		return !slices.ContainsFunc(state.Members, s.awaits)
	})
	return s
}

func (s survey) awaits(m events.Member) bool {
	_, answered := s.statuses[m.ID]
	return !m.Down && !answered
}

// history holds the surveys of the last rateWindow, oldest first.
type history []survey

func (h history) with(latest survey) history {
	h = slices.DeleteFunc(h, func(s survey) bool { return latest.at.Sub(s.at) > rateWindow })
	return append(h, latest)
}

// rate returns how fast one of a member's counts has risen lately, per second. It looks
// back no further than the last time that the count was not running, or started again.
func (h history) rate(id ring.ID, count func(admin.Status) (value float64, running bool)) float64 {
	var rise, later float64
	var from, until time.Time
	for _, s := range slices.Backward(h) {
		status, answered := s.statuses[id]
		if !answered {
			continue
		}
		value, running := count(status)
		if until.IsZero() {
			until, later = s.at, value
		}
		if !running || value > later {
			break
		}
		rise += later - value
		from, later = s.at, value
	}
	if rise == 0 {
		return 0
	}
	return rise / until.Sub(from).Seconds()
}
