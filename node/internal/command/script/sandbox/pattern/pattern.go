// Package pattern matches Lua 5.1's patterns. It pays for its work as it goes, so that a
// pattern that would backtrack for years can be stopped, as gopher-lua's cannot.
package pattern

import (
	"errors"
	"strings"
)

// Specials are the characters without which a pattern is plain text.
const Specials = "^$*+?.([%-"

const (
	maxCaptures = 32
	// maxDepth bounds the recursion, which goes one level down for each item that may be tried again.
	maxDepth = 1000
	// A step pays for so many comparisons, and they are paid for so many steps at a time.
	workPerStep, stepsPerPayment = 3, 64
)

// Meter is paid for the work. It stops a match by panicking.
type Meter interface{ Spend(steps int) }

// Capture is a run of the subject.
type Capture struct{ Start, End int }

// The End of a capture that is no run.
const (
	unfinished = -1
	position   = -2
)

// IsPosition reports whether the capture is (), which has only a Start.
func (c Capture) IsPosition() bool { return c.End == position }

// Matcher finds one pattern in one subject.
type Matcher struct {
	// Start and End are the offsets of the latest match.
	Start, End int

	subject, pattern string
	anchored         bool
	captures         []Capture
	meter            Meter
	unpaid, depth    int
	err              error
}

// New returns a matcher. Unless anchors is set, a ^ at the start is an ordinary character.
func New(subject, pattern string, anchors bool, meter Meter) *Matcher {
	m := &Matcher{subject: subject, pattern: pattern, meter: meter}
	if anchors {
		m.pattern, m.anchored = strings.CutPrefix(pattern, "^")
	}
	return m
}

// Anchored reports whether the pattern matches only where a search begins.
func (m *Matcher) Anchored() bool { return m.anchored }

// Captures returns those of the latest match.
func (m *Matcher) Captures() []Capture { return m.captures }

// Find looks for the first match at or after an offset. A fault in the pattern is found
// only if the search gets that far.
func (m *Matcher) Find(from int) (found bool, err error) {
	for m.Start = from; m.Start <= len(m.subject); m.Start++ {
		m.captures = m.captures[:0]
		if found = m.match(m.Start, 0); found || m.anchored || m.err != nil {
			break
		}
	}
	for _, c := range m.captures {
		if found && c.End == unfinished {
			m.fail("unfinished capture")
		}
	}
	m.meter.Spend(m.unpaid / workPerStep)
	m.unpaid = 0
	return found && m.err == nil, m.err
}

func (m *Matcher) work(comparisons int) {
	if m.unpaid += comparisons; m.unpaid >= workPerStep*stepsPerPayment {
		m.meter.Spend(m.unpaid / workPerStep)
		m.unpaid = 0
	}
}

func (m *Matcher) fail(why string) bool {
	if m.err == nil {
		m.err = errors.New(why)
	}
	return false
}

// match reports whether the pattern from p on matches the subject at s, and sets End if so.
func (m *Matcher) match(s, p int) bool {
	if m.depth == maxDepth {
		return m.fail("pattern too complex")
	}
	m.depth++
	matched := m.matchItems(s, p)
	m.depth--
	return matched
}

func (m *Matcher) matchItems(s, p int) bool {
	for s >= 0 && m.err == nil {
		m.work(3)
		switch rest := m.pattern[p:]; {
		case rest == "" || rest == "$":
			m.End = s
			return rest == "" || s == len(m.subject)
		case strings.HasPrefix(rest, "()"):
			return m.open(Capture{s, position}, p+2)
		case rest[0] == '(':
			return m.open(Capture{s, unfinished}, p+1)
		case rest[0] == ')':
			return m.close(s, p+1)
		case strings.HasPrefix(rest, "%b"):
			s, p = m.balanced(s, rest[2:]), p+4
		case strings.HasPrefix(rest, "%f"):
			s, p = m.frontier(s, p+2)
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			s, p = m.repeated(s, int(rest[1])-'1'), p+2
		default:
			class := m.classAt(p)
			if p += len(class); p < len(m.pattern) && strings.IndexByte("?*+-", m.pattern[p]) >= 0 {
				return m.err == nil && m.quantified(s, class, p)
			}
			if m.err != nil || !m.accepts(class, s) {
				return false
			}
			s++
		}
	}
	return false
}

// quantified matches a class with the quantifier at p, and all that follows.
func (m *Matcher) quantified(s int, class string, p int) bool {
	least, most := s, len(m.subject)
	switch m.pattern[p] {
	case '-':
		for ; !m.match(s, p+1); s++ {
			if m.err != nil || !m.accepts(class, s) {
				return false
			}
		}
		return true
	case '+':
		least++
	case '?':
		most = s + 1
	}
	for s < most && m.accepts(class, s) {
		s++
	}
	for ; s >= least && m.err == nil; s-- {
		if m.match(s, p+1) {
			return true
		}
	}
	return false
}

func (m *Matcher) open(c Capture, p int) bool {
	if len(m.captures) == maxCaptures {
		return m.fail("too many captures")
	}
	if m.captures = append(m.captures, c); m.match(c.Start, p) {
		return true
	}
	m.captures = m.captures[:len(m.captures)-1]
	return false
}

func (m *Matcher) close(s, p int) bool {
	for i := len(m.captures) - 1; i >= 0; i-- {
		if m.captures[i].End != unfinished {
			continue
		}
		if m.captures[i].End = s; m.match(s, p) {
			return true
		}
		m.captures[i].End = unfinished
		return false
	}
	return m.fail("invalid pattern capture")
}

// balanced matches %b. Like frontier and repeated, it returns where the subject goes on, or -1.
func (m *Matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		m.fail("unbalanced pattern")
		return -1
	}
	if s == len(m.subject) || m.subject[s] != pair[0] {
		return -1
	}
	for depth, i := 1, s+1; i < len(m.subject); i++ {
		switch m.work(1); m.subject[i] {
		case pair[1]:
			if depth--; depth == 0 {
				return i + 1
			}
		case pair[0]:
			depth++
		}
	}
	return -1
}

func (m *Matcher) frontier(s, p int) (_, _ int) {
	if !strings.HasPrefix(m.pattern[p:], "[") {
		m.fail("missing '[' after '%f' in pattern")
		return -1, p
	}
	var before, after byte
	if s > 0 {
		before = m.subject[s-1]
	}
	if s < len(m.subject) {
		after = m.subject[s]
	}
	set := m.classAt(p)
	if m.err != nil || inSet(set, before) || !inSet(set, after) {
		return -1, p
	}
	return s, p + len(set)
}

// repeated matches the text of an earlier capture.
func (m *Matcher) repeated(s, n int) int {
	if n < 0 || n >= len(m.captures) || m.captures[n].End == unfinished {
		m.fail("invalid capture index")
		return -1
	}
	c := m.captures[n]
	if c.IsPosition() {
		return -1
	}
	if m.work((c.End - c.Start) / 16); !strings.HasPrefix(m.subject[s:], m.subject[c.Start:c.End]) {
		return -1
	}
	return s + c.End - c.Start
}
