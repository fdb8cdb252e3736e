package fitness

import "time"

// Burst is how many bytes a member sends to itself to measure its link's capacity. A
// thin link looks like any other until it is given something to carry.
const Burst = 256 << 10

const (
	// A link is congested if calls wait for minQueue, and it carries at least minTraffic.
	minQueue   = 5 * time.Millisecond
	minTraffic = 32 << 10
	// A link rests for restPerBurst times as long as a burst takes, but no longer than
	// longestRest. It rests for at least politeRest if only another member wants to know.
	restPerBurst            = 20
	politeRest, longestRest = 5 * time.Second, 30 * time.Second
	// capacityLife is how long a capacity counts after the next was due.
	capacityLife = 3 * time.Second
	// A link that was too thin has been mended when it is so many times as wide.
	mendedAt = 4
	// A burst is too short to tell links apart that are wider than 1 Gbit/s.
	widest = 125_000_000
)

// link is what a member knows of its link to NATS.
type link struct {
	// idleRoundTrip is the shortest that has been seen.
	idleRoundTrip time.Duration
	// capacity was measured at measuredAt, and is due again after rest.
	capacity         int64
	measuredAt, rest time.Duration
	measuring        bool
	// tooThin, unless 0, is the better capacity of the last two readings that found the
	// link too thin, and lastThin that of the last.
	tooThin, lastThin int64
}

// complete adds the link's part to the symptoms of a reading.
func (l *link) complete(s symptoms, now time.Duration, r Reading, impaired bool) symptoms {
	if r.RoundTrip > 0 && (l.idleRoundTrip == 0 || r.RoundTrip < l.idleRoundTrip) {
		l.idleRoundTrip = r.RoundTrip
	}
	if !l.measuring && now-l.measuredAt > l.rest+capacityLife {
		l.capacity = 0
	}
	s.Capacity = l.capacity
	if impaired {
		s.WantsCapacities = l.tooThin > 0
		s.saturated = s.Capacity < mendedAt*l.tooThin
	} else {
		s.WantsCapacities = r.DataRoundTrip >= l.idleRoundTrip+minQueue && r.Traffic >= minTraffic
		s.saturated = s.WantsCapacities && s.Capacity > 0 && 4*r.Traffic >= s.Capacity
	}
	return s
}

// measureNow reports whether a burst is due, and notes it if so. While the member is
// suspect each reading gets a burst, so that one unlucky measurement takes nobody out.
func (l *link) measureNow(now time.Duration, wanted, asked, suspect bool) bool {
	l.rest = 0
	if l.capacity > 0 && !suspect {
		l.rest = min(restPerBurst*Burst*time.Second/time.Duration(l.capacity), longestRest)
	}
	if l.capacity > 0 && !wanted {
		l.rest = max(l.rest, politeRest)
	}
	if l.measuring || !wanted && !asked || now-l.measuredAt < l.rest {
		return false
	}
	l.measuring = true
	return true
}

func (l *link) measured(now time.Duration, capacity int64) {
	l.capacity, l.measuredAt, l.measuring = min(capacity, widest), now, false
}

// noteThin notes whether a reading has found the link too thin.
func (l *link) noteThin(thin bool) {
	if !thin {
		l.tooThin, l.lastThin = 0, 0
		return
	}
	l.tooThin, l.lastThin = max(l.lastThin, l.capacity), l.capacity
}
