package rehash

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/wire"
)

// A receiver with a disk store does not wait for it. A message that needs cold pages
// waits while they are fetched, and the later ones of its segment wait behind it.

// prepare reports whether the first of some messages can be taken now.
func (t *stage) prepare(messages []wire.Message) bool {
	switch m := messages[0]; {
	case m.Verb == wire.Forward:
		return t.replica.Prepare(messages)
	case m.Verb == wire.Delta && t.phase == stageFilling:
		return t.prepareDelta(m.Body)
	}
	return true
}

func (r *Receiver) delay(t *stage, m wire.Message) {
	if len(t.waiting) == 0 {
		r.delayed = append(r.delayed, t)
	}
	t.waiting, r.bytesWaiting = append(t.waiting, m), r.bytesWaiting+int64(len(m.Body))
}

// takeWaiting takes a turn's worth of messages, and reports whether more may be ready.
func (r *Receiver) takeWaiting() (more bool) {
	budget := r.limits.Turn
	r.delayed = slices.DeleteFunc(r.delayed, func(t *stage) bool {
		for len(t.waiting) > 0 && (t.phase == stageVoid || budget > 0 && t.prepare(t.waiting)) {
			m := t.waiting[0]
			t.waiting, r.bytesWaiting = t.waiting[1:], r.bytesWaiting-int64(len(m.Body))
			if t.phase != stageVoid {
				cursor := t.cursor
				_ = r.take(t, m) // The pusher is told of an error.
				if budget -= len(m.Body); t.cursor > cursor {
					budget -= r.limits.Chunk // A delta stands for a chunk.
				}
			}
		}
		return len(t.waiting) == 0
	})
	return budget <= 0
}

// BytesWaiting returns the size of the messages that wait for cold pages.
func (r *Receiver) BytesWaiting() int64 { return r.bytesWaiting }
