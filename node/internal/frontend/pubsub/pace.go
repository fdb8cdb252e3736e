package pubsub

import "time"

// Waking a subscriber costs a system call, however many messages it then writes. So once a crowd
// has been woken, further messages gather for several times as long as those calls take. Otherwise
// a busy channel would take all of the processors, for one call a message and subscriber.
// Since they are to wait there, they also gather for relayPause before they go over NATS.
const (
	crowd                        = 16
	pausePerMember, longestPause = 60 * time.Microsecond, 20 * time.Millisecond
	relayPause                   = time.Millisecond
)

// pace keeps a pause between the times that something is done. The hub's mu guards it.
type pace struct {
	next time.Time
	// due says that a timer will do it.
	due bool
}

// mayGo reports whether it may be done now. If not, late is soon called, with mu.
func (h *Hub) mayGo(p *pace, pause time.Duration, late func()) bool {
	if p.due {
		return false
	}
	now := time.Now()
	if p.due = now.Before(p.next); !p.due {
		p.next = now.Add(pause)
		return true
	}
	time.AfterFunc(p.next.Sub(now), func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		p.due, p.next = false, time.Now().Add(pause)
		late()
	})
	return false
}

// mayWake reports whether g is to be woken for a message now.
func (h *Hub) mayWake(g *group) bool {
	if g.due || len(g.members) < crowd {
		return !g.due
	}
	return h.mayGo(&g.pace, min(time.Duration(len(g.members))*pausePerMember, longestPause), func() {
		for s := range g.members {
			s.mu.Lock()
			s.wakeLocked()
			s.mu.Unlock()
		}
	})
}

// sendPublished has what is queued go over NATS, once a message for so many receivers is.
func (h *Hub) sendPublished(receivers int) {
	if receivers < crowd || !h.relayPace.due && h.mayGo(&h.relayPace, relayPause, h.sendQueued) {
		h.sendQueued()
	}
}

func (h *Hub) sendQueued() {
	signal(h.flushDue)
	signal(h.copies.due)
}
