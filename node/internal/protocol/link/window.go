package link

import (
	"slices"
	"time"
)

const (
	smallestWindow, firstWindow = 4 << 10, 8 << 10
	// LargestWindow fills 1 Gbit/s with a round trip of 130 ms.
	LargestWindow = 16 << 20

	// shortestQueue is how long a push may make others wait on a short path. Less would
	// shorten the slowest write, but make a join up to 40% longer.
	shortestQueue = 2 * time.Millisecond
	// Busy machines delay frames too, by up to about jitter, whatever is in flight. So
	// that this cannot starve a push, a window of up to smallWindow may queue for as long.
	jitter, smallWindow = 10 * time.Millisecond, 128 << 10

	// A round is one round trip. A rate is remembered for so many.
	remembered = 8
	// A search doubles the window each round. It ends once the rate has not risen by a
	// quarter for so many.
	searchRounds = 3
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
// empty round trip and a little more, so that the path is full and its queue short.
// Lanes that share a path see one queue, and so keep it short together.
type window struct {
	size int
	// base is the round trip of the empty path.
	base time.Duration
	// rates holds the highest rate of each recent round, in bytes a second, newest first.
	rates [remembered]float64

	// The present round began at began, with formerBase, and its shortest trip so far is least.
	began, formerBase, least time.Duration
	// clear counts the rounds in a row that had no queue, and queued those that had one.
	clear, queued int
	// search is the rounds for which a search goes on, unless the rate rises well above found.
	search int
	found  float64
}

func newWindow() *window { return &window{size: firstWindow, search: searchRounds} }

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
		w.began, w.formerBase, w.least = now, w.base, trip
	}
	w.rates[0] = max(w.rates[0], float64(flying)/trip.Seconds())
	w.size = min(max(w.wanted(), smallestWindow), LargestWindow)
}

func (w *window) wanted() int {
	if w.queued >= trusted {
		return w.carries(w.base * 3 / 4)
	}
	span := w.base + w.target()
	if w.search > 0 {
		span = max(span, 2*w.base)
	}
	return max(w.carries(span), min(w.carries(w.base+jitter), smallWindow))
}

// endRound judges the queue by the round's shortest trip, which no burst has lengthened.
func (w *window) endRound() {
	switch rate := slices.Max(w.rates[:]); {
	case w.search > 0 && rate > w.found*5/4, w.clear >= remembered:
		w.search, w.found, w.clear = searchRounds, rate, 0
	case w.search > 0:
		w.search--
	}
	copy(w.rates[1:], w.rates[:])
	w.rates[0] = 0

	switch {
	case w.queued >= trusted && w.formerBase-w.base > w.target()/2:
		w.queued = trusted // The base was too long, and may still be.
	case w.least-w.base < w.target()/2:
		w.clear, w.queued = w.clear+1, 0
	case w.queued < trusted+draining-1:
		w.clear, w.queued = 0, w.queued+1
	default:
		// Some of what is left may be the queue of other pushers, which is not to add up.
		w.base, w.queued = max(w.base, min(w.least-w.target()/3, longestBase)), 0
	}
}

// target is the queue to keep where the path is narrowest. It is also what lets the
// window grow outside a search, which on a long path would otherwise take many rounds.
func (w *window) target() time.Duration { return max(shortestQueue, w.base/8) }

// carries returns the bytes that the path delivers in a span of time.
func (w *window) carries(span time.Duration) int {
	return int(slices.Max(w.rates[:]) * span.Seconds())
}

// stride is the most bytes between two requests for an acknowledgement. Each
// acknowledgement releases a burst of that size, which must be short beside the target.
func (w *window) stride() int { return min(w.carries(shortestQueue/2), w.size/2) }

// largestPayload is what one frame may carry, so that it is no long queue by itself.
func (w *window) largestPayload() int { return max(w.carries(shortestQueue), smallestWindow/2) }
