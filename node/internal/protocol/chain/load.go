package chain

import (
	"time"

	"github.com/pushgrid/pushgrid/bus/flow"
	"github.com/pushgrid/pushgrid/ring"
)

// stuckAfter is how long a chain may make no headway with what is large before the
// other chains stop waiting for it.
const stuckAfter = time.Second

// load is the bytes that a head has under way on one chain: calls that are arriving in
// pieces, uncommitted records, and the answers that wait for those. Limits go by chain,
// so that one that is stuck holds up only itself. What is large counts apart, so that
// it holds up nothing small.
type load struct {
	// long is the part of small that is made of things longer than a piece.
	small, long, large int
	// moved is when something large last began, advanced or ended.
	moved time.Duration
	// awaited says that a call waits for small to fall.
	awaited bool
}

// charge is a part of a load. The zero value is nothing.
type charge struct {
	load  *load
	bytes int
}

// loads has the loads of the chains that a member leads.
type loads struct {
	byChain map[string]*load
	// held is the large answers that callers are fetching.
	held load
	// aside is the large calls that have arrived, and wait for other calls.
	aside load
	total load
}

// loadOf returns the load of a chain that this member leads.
func (s *Set) loadOf(chain ring.Owners) *load {
	key := chain.Key()
	if s.loads.byChain[key] == nil {
		if s.loads.byChain == nil || len(s.loads.byChain) > 2*len(s.replicas) {
			s.forgetFormerChains()
		}
		s.loads.byChain[key] = new(load)
	}
	return s.loads.byChain[key]
}

func (s *Set) forgetFormerChains() {
	s.loads.byChain = map[string]*load{}
	for _, r := range s.replicas {
		if r != nil && r.chainLoad != nil {
			s.loads.byChain[r.chain.Key()] = r.chainLoad
		}
	}
}

// charge adds bytes to l, unless that is nil.
func (s *Set) charge(l *load, bytes int) charge {
	c := charge{l, bytes}
	s.book(c, bytes)
	return c
}

func (s *Set) refund(c charge) { s.book(c, -c.bytes) }

func (s *Set) book(c charge, change int) {
	switch l, total := c.load, &s.loads.total; {
	case l == nil:
	case c.bytes > s.Limits.Whole:
		l.large, total.large, l.moved = l.large+change, total.large+change, s.host.Now()
		s.woken = s.woken || change < 0
	default:
		l.small, total.small = l.small+change, total.small+change
		if c.bytes > s.Limits.Piece {
			l.long += change
		}
		if change < 0 && l.awaited {
			l.awaited, s.woken = false, true
		}
	}
}

// admits reports whether l can take something that is not large. If not, the calls
// that wait are woken when it may.
func (s *Set) admits(l *load) bool {
	ok := flow.Admits(l.small, s.loads.total.small, s.Limits.Uncommitted)
	l.awaited = l.awaited || !ok
	return ok
}

// admitsLong reports whether l can take something longer than a piece. A chain takes
// little more of such than its lane carries at once: short records queue behind them.
func (s *Set) admitsLong(c charge) bool {
	switch l := c.load; {
	case c.bytes <= s.Limits.Whole:
		l.awaited = l.awaited || l.long >= s.Limits.Ahead*3/2
		return l.long < s.Limits.Ahead*3/2
	case l != &s.loads.held && l.large >= 4*s.Limits.Ahead:
		return false
	}
	moving := s.loads.total.large
	if moving < s.Limits.Large {
		return true
	}
	for _, other := range s.loads.byChain {
		moving -= s.stuck(other)
	}
	return moving-s.stuck(&s.loads.aside) < s.Limits.Large
}

// stuck returns the large bytes of l if they make no headway.
func (s *Set) stuck(l *load) int {
	if s.host.Now()-l.moved > stuckAfter {
		return l.large
	}
	return 0
}
