package pubsub

import "time"

// Waking a subscriber costs a system call, however many messages it then writes. So once a crowd
// has been woken, further messages gather for a few times as long as those calls take. Otherwise
// a busy channel would take all of the processors, for one call a message and subscriber.
const (
	crowd                        = 16
	pausePerMember, longestPause = 20 * time.Microsecond, 20 * time.Millisecond
)

// pace is when a group may next be woken.
type pace struct {
	next time.Time
	// due says that a timer will do so.
	due bool
}

// mayWake reports whether g is to be woken for a message now. If not, it will be soon. It needs mu.
func (h *Hub) mayWake(g *group) bool {
	if g.due || len(g.members) < crowd {
		return !g.due
	}
	wait := time.Until(g.next)
	if g.due = wait > 0; g.due {
		time.AfterFunc(wait, func() { h.wakeLate(g) })
		return false
	}
	g.beginPause()
	return true
}

func (g *group) beginPause() {
	g.next = time.Now().Add(min(time.Duration(len(g.members))*pausePerMember, longestPause))
}

func (h *Hub) wakeLate(g *group) {
	h.mu.Lock()
	defer h.mu.Unlock()
	g.due = false
	g.beginPause()
	for s := range g.members {
		s.mu.Lock()
		s.wakeLocked()
		s.mu.Unlock()
	}
}
