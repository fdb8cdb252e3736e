package link

import (
	"slices"
	"time"
)

const (
	// queueTarget is how long a push may make others wait where the path is narrowest.
	queueTarget = 2 * time.Millisecond

	smallestWindow, firstWindow = 4 << 10, 8 << 10
	// LargestWindow fills 1 Gbit/s with a round trip of 130 ms.
	LargestWindow = 16 << 20
	// While nothing queues, the window is searchGain times what the path has carried.
	searchGain = 2
	// A rate is remembered for so many rounds. A round is one round trip.
	remembered = 8
	// The base is measured afresh once it has not been seen for trusted rounds, since
	// the path may have grown longer, or others may keep it full. Our own share of the
	// queue is drained for that, which takes draining rounds.
	trusted, draining = 32, 2
	// The base does not rise above longestBase, lest pushers that share a very thin
	// path take each other's queue for its length.
	longestBase = 100 * time.Millisecond
	// forgetAfter is how long the measurements of an unused path hold.
	forgetAfter = time.Second
)

// window follows a path's rate and delay. Its size is what the path delivers in an
// empty round trip and queueTarget more, so that the path is full and its queue short.
// Lanes that share a path see one queue, and so keep it short together.
type window struct {
	size int
	// base is the round trip of the empty path.
	base time.Duration
	// rates holds the highest rate of each recent round, in bytes a second, newest first.
	rates [remembered]float64

	// The present round began at began, and its shortest round trip so far is least.
	began, least time.Duration
	// clear counts the rounds in a row that had no queue, and queued those that had one.
	clear, queued int
}

func newWindow() *window { return &window{size: firstWindow, clear: remembered} }

// measure takes the prompt acknowledgement of a frame. With the frame, so many bytes
// were in flight when it was sent, and the path has delivered them all since.
func (w *window) measure(sent, now time.Duration, flying int) {
	trip := max(now-sent, time.Microsecond)
	if w.base == 0 {
		w.base, w.least = trip, trip
	}
	w.base, w.least = min(w.base, trip), min(w.least, trip)
	if sent >= w.began {
		w.endRound()
		w.began, w.least = now, trip
	}
	w.rates[0] = max(w.rates[0], float64(flying)/trip.Seconds())

	span := w.base + queueTarget
	switch {
	case w.clear >= remembered:
		span = max(span, searchGain*w.base)
	case w.queued >= trusted:
		span = w.base * 3 / 4
	}
	w.size = min(max(w.carries(span), smallestWindow), LargestWindow)
}

// endRound judges the queue by the round's shortest trip, which no burst has lengthened.
func (w *window) endRound() {
	copy(w.rates[1:], w.rates[:])
	w.rates[0] = 0
	switch {
	case w.least-w.base < queueTarget/2:
		w.clear, w.queued = w.clear+1, 0
	case w.queued < trusted+draining-1:
		w.clear, w.queued = 0, w.queued+1
	default:
		w.base, w.queued = max(w.base, min(w.least, longestBase)), 0
	}
}

// carries returns the bytes that the path delivers in a span of time.
func (w *window) carries(span time.Duration) int {
	return int(slices.Max(w.rates[:]) * span.Seconds())
}

// stride is the most bytes between two requests for an acknowledgement. Each
// acknowledgement releases a burst of that size, which must be short beside queueTarget.
func (w *window) stride() int { return min(w.carries(queueTarget/2), w.size/2) }
