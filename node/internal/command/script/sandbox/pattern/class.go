package pattern

// classAt returns the part of the pattern at p that stands for one character.
func (m *Matcher) classAt(p int) string {
	rest := m.pattern[p:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			m.fail("malformed pattern (ends with '%')")
			return rest
		}
		return rest[:2]
	case '[':
		first := 1
		if len(rest) > 1 && rest[1] == '^' {
			first = 2
		}
		for i := first; i < len(rest); i++ {
			if m.work(1); rest[i] == '%' {
				i++
			} else if rest[i] == ']' && i > first {
				return rest[:i+1]
			}
		}
		m.fail("malformed pattern (missing ']')")
		return rest
	}
	return rest[:1]
}

// accepts reports whether the subject has a character of the class at s.
func (m *Matcher) accepts(class string, s int) bool {
	if m.work(len(class)); s >= len(m.subject) {
		return false
	}
	switch c := m.subject[s]; class[0] {
	case '.':
		return true
	case '%':
		return inNamed(class[1], c)
	case '[':
		return inSet(class, c)
	default:
		return class[0] == c
	}
}

func inSet(set string, c byte) bool {
	items, wanted := set[1:len(set)-1], true
	if items[0] == '^' {
		items, wanted = items[1:], false
	}
	for items != "" {
		size, has := 1, items[0] == c
		switch {
		case items[0] == '%' && len(items) > 1:
			size, has = 2, inNamed(items[1], c)
		case len(items) > 2 && items[1] == '-':
			size, has = 3, items[0] <= c && c <= items[2]
		}
		if has {
			return wanted
		}
		items = items[size:]
	}
	return !wanted
}

// inNamed tests the class that is written as % and name. A capital names the complement.
func inNamed(name, c byte) bool {
	const lowerCase = 'a' - 'A'
	if !isLetter(name) {
		return name == c
	}
	var has bool
	switch name | lowerCase {
	case 'a':
		has = isLetter(c)
	case 'c':
		has = c < ' ' || c == 0x7f
	case 'd':
		has = isDigit(c)
	case 'l':
		has = c-'a' < 26
	case 'p':
		has = c > ' ' && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		has = c == ' ' || c >= '\t' && c <= '\r'
	case 'u':
		has = c-'A' < 26
	case 'w':
		has = isLetter(c) || isDigit(c)
	case 'x':
		has = isDigit(c) || (c|lowerCase)-'a' < 6
	case 'z':
		has = c == 0
	default:
		return name == c
	}
	return has == (name&lowerCase != 0)
}

func isLetter(c byte) bool { return c-'a' < 26 || c-'A' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }
