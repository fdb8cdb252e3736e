package chain

// All else on a node waits for the step under way, so work is counted, as the bytes that
// could be copied in the same time. Between two flushes, long calls, retries and audits
// each stop once they have done Config.StepWork. A call is atomic, and may exceed that.
// Short calls never wait for a step of their own.

const (
	// entryWork is the work of visiting an entry, and callWork that of trying a call.
	entryWork, callWork = 32, 256
	// A call is long if its operations are, or if running it has turned out to be.
	longOps, longWork = 16 << 10, 64 << 10
	// opSize is about that of a small operation.
	opSize = 16
	// The room for more waiting calls than mostSpareCalls is not kept once they have gone.
	mostSpareCalls = 256
)

func (s *Set) workedEnough() bool { return s.work >= s.StepWork }

func (c *call) isLong() bool { return c.long || len(c.Ops) > longOps }

// putsOff reports whether c has to wait for its pages, or for another step. The first long
// call of a step runs in any case, or retries of others could use up one step after another.
func (s *Set) putsOff(c *call) bool {
	if c.fetch.underWay() {
		return true
	}
	if c.isLong() && s.ranLong && s.workedEnough() {
		s.woken = true
		return true
	}
	return false
}

// retry tries the waiting calls again, as far as one step allows.
func (s *Set) retry() {
	if len(s.retrying) == 0 {
		s.retrying, s.waiting, s.spare = s.waiting, s.spare, nil
		if cap(s.retrying) <= mostSpareCalls {
			s.spare = s.retrying[:0]
		}
		s.woken, s.released = false, false
	}
	done := 0
	for ; done < len(s.retrying) && !s.workedEnough(); done++ {
		c := &s.retrying[done]
		s.waitingBytes -= s.keepBytes(c)
		if c.fetch.underWay() || (c.behind != nil && !s.admits(c.behind) || c.awaitsLocks()) && s.leads(c.Segment) {
			s.work += entryWork
			s.keepWaiting(c)
		} else {
			s.work += callWork
			s.serve(c)
		}
	}
	if s.retrying = dropFirst(s.retrying, done); len(s.retrying) == 0 {
		s.retrying = nil
	}
	s.work = 0
	s.advanceLarge()
}
