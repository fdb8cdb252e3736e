package kv

// Match reports whether key matches a Redis glob: * is any run of bytes, ? is any
// one byte, [abc], [a-c] and [^abc] are sets, and \ takes the next byte as it is.
// No pattern is malformed. The time is at worst the product of the two lengths.
func Match(pattern, key []byte) bool {
	// Only the latest star ever needs to take more: whatever an earlier one could
	// swallow, so can it.
	var afterStar, resume []byte
	starred := false
	for {
		if len(pattern) > 0 && pattern[0] == '*' {
			pattern = pattern[1:]
			afterStar, resume, starred = pattern, key, true
			if len(pattern) == 0 {
				return true
			}
			continue
		}
		if len(key) == 0 {
			return len(pattern) == 0
		}
		if rest, ok := matchByte(pattern, key[0]); ok {
			pattern, key = rest, key[1:]
			continue
		}
		if !starred {
			return false
		}
		resume = resume[1:]
		pattern, key = afterStar, resume
	}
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
