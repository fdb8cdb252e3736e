package blocking

import "bytes"

// Habit is what a client's last command has shown of its queue. It changes no outcome, and spares
// a worker the calls that would likely be in vain. The zero value knows nothing.
type Habit struct {
	// served says that the command got an element, and spare that it seemed not to be the last.
	served, spare bool
	// key is the index of the key that had it.
	key int
}

// Follow has a new waiter begin as a habit suggests, and bring that up to date.
func (w *Waiter) Follow(h *Habit) {
	if !w.takes() {
		return
	}
	w.habit, w.busy, w.spare = h, h.served, true
	switch {
	case h.served && !h.spare:
		w.step = BriefPoll
	case h.served && h.key < len(w.keys):
		w.turn = h.key
	}
	*h = Habit{}
}

// noteServed follows a try that has taken an element.
func (w *Waiter) noteServed() {
	if w.habit == nil {
		return
	}
	*w.habit = Habit{served: true, spare: w.spare}
	for i, key := range w.keys {
		if len(w.reply.Items) > 0 && bytes.Equal(key, w.reply.Items[0].Bytes) {
			w.habit.key = i
			return
		}
	}
}
