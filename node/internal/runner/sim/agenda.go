package sim

import "time"

// happening is something that is due.
type happening struct {
	at time.Duration
	do func()
}

// agenda is a list of happenings, with the next one last. Ties go in the order of
// planning. It is short, and most happenings are due at once, so a heap is slower.
type agenda []happening

func (a *agenda) add(h happening) {
	list := append(*a, h)
	i := len(list) - 1
	for i > 0 && list[i-1].at <= h.at {
		i--
	}
	copy(list[i+1:], list[i:])
	list[i], *a = h, list
}

// take removes the next happening, if it is due by then.
func (a *agenda) take(by time.Duration) (next happening, ok bool) {
	last := len(*a) - 1
	if last < 0 || (*a)[last].at > by {
		return happening{}, false
	}
	next, *a = (*a)[last], (*a)[:last]
	return next, true
}
