package fitness

import "time"

// minStall is the least lateness that counts. A loaded machine's scheduler causes less.
const minStall = 150 * time.Millisecond

// Stalls adds up the time for which a process did not run, from the lateness of its timers.
type Stalls struct{ total, longest time.Duration }

// Note takes the lateness of one timer.
func (s *Stalls) Note(late time.Duration) {
	if late >= minStall {
		s.total, s.longest = s.total+late, max(s.longest, late)
	}
}

// Complete adds the stalls since its last call to r. A round trip that one of them may
// have stretched says nothing of the network.
func (s *Stalls) Complete(r Reading) Reading {
	r.Stalled, r.RoundTrip = s.total, max(r.RoundTrip-s.longest, 0)
	*s = Stalls{}
	return r
}
