package kv

// Match reports whether key matches a pattern. To test many keys, use a Glob.
func Match(pattern, key []byte) bool { return NewGlob(pattern).Match(key) }

// Glob is a Redis pattern: * is any run of bytes, ? is any one byte, [abc], [a-c] and
// [^abc] are sets, and \ takes the next byte as it is. No pattern is malformed.
//
// It follows all the ways to match at once, one bit for each, and so reads a key only
// once. Trying them in turn can take the product of the two lengths. A Glob is not safe
// for concurrent use.
type Glob struct {
	// elements counts the parts of the pattern that match one byte each.
	elements int
	// These are sets of numbers from 0 to elements. Number i is in stars if a star comes
	// after i elements, and in reached if the key so far can have matched i elements.
	stars, reached bitSet
	// accepts has such a set for each byte, of the elements that match it.
	accepts bitSet
}

type bitSet []uint64

func (s bitSet) add(i int)      { s[i/64] |= 1 << (i % 64) }
func (s bitSet) has(i int) bool { return s[i/64]>>(i%64)&1 != 0 }

// NewGlob prepares a pattern, and keeps none of its bytes.
func NewGlob(pattern []byte) *Glob {
	words := len(pattern)/64 + 1
	g := &Glob{stars: make(bitSet, words), reached: make(bitSet, words), accepts: make(bitSet, 256*words)}
	for len(pattern) > 0 {
		rest := pattern[1:]
		switch c := pattern[0]; c {
		case '*':
			g.stars.add(g.elements)
			pattern = rest
			continue
		case '?', '[', '\\':
			for c := range 256 {
				var ok bool
				if rest, ok = matchByte(pattern, byte(c)); ok {
					g.accepting(byte(c)).add(g.elements)
				}
			}
		default:
			g.accepting(c).add(g.elements)
		}
		pattern, g.elements = rest, g.elements+1
	}
	return g
}

func (g *Glob) accepting(c byte) bitSet { return g.accepts[int(c)*len(g.stars):][:len(g.stars)] }

// Steps returns the most steps that Match takes for key, each of a few instructions.
func (g *Glob) Steps(key []byte) int {
	if len(key) < g.elements {
		return 0
	}
	return len(key) * (g.elements/64 + 1)
}

// Match reports whether key matches.
func (g *Glob) Match(key []byte) bool {
	if len(key) < g.elements {
		return false
	}
	reached, endsInStar := g.reached[:g.elements/64+1], g.stars.has(g.elements)
	clear(reached)
	reached.add(0)
	for i, c := range key {
		if endsInStar && reached.has(g.elements) {
			return true
		}
		var carry, all uint64
		accepts := g.accepting(c)
		for w, bits := range reached[:min((i+1)/64+1, len(reached))] {
			advanced := bits & accepts[w]
			reached[w], carry = advanced<<1|carry|bits&g.stars[w], advanced>>63
			all |= reached[w]
		}
		if all == 0 {
			return false
		}
	}
	return reached.has(g.elements)
}

// matchByte tests c against the first element of pattern, and returns the others.
func matchByte(pattern []byte, c byte) (rest []byte, ok bool) {
	switch {
	case len(pattern) == 0:
		return nil, false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchSet(pattern[1:], c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == c
	}
	return pattern[1:], pattern[0] == c
}

// matchSet tests c against a set, which runs to its bracket or the pattern's end.
func matchSet(set []byte, c byte) (rest []byte, ok bool) {
	negated := len(set) > 0 && set[0] == '^'
	if negated {
		set = set[1:]
	}
	for len(set) > 0 {
		switch {
		case set[0] == ']':
			return set[1:], ok != negated
		case set[0] == '\\' && len(set) > 1:
			ok, set = ok || set[1] == c, set[2:]
		case len(set) > 2 && set[1] == '-':
			ok, set = ok || min(set[0], set[2]) <= c && c <= max(set[0], set[2]), set[3:]
		default:
			ok, set = ok || set[0] == c, set[1:]
		}
	}
	return nil, ok != negated
}
