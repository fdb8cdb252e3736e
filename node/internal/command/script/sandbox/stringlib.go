package sandbox

import (
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openString() {
	library := m.Library(map[string]Func{
		"byte":    stringByte,
		"char":    stringChar,
		"dump":    func(c Call) int { return c.Fail("unable to dump given function") },
		"find":    stringFind,
		"format":  stringFormat,
		"gfind":   stringGMatch,
		"gmatch":  stringGMatch,
		"gsub":    stringGSub,
		"len":     func(c Call) int { return c.Return(lua.LNumber(len(c.String(1)))) },
		"lower":   edited(shiftLetters('A', 'a')),
		"match":   stringMatch,
		"rep":     stringRep,
		"reverse": edited(slices.Reverse[[]byte]),
		"sub":     stringSub,
		"upper":   edited(shiftLetters('a', 'A')),
	}, nil)
	m.SetGlobal("string", library)
	m.origin.SetMetatable(lua.LString(""), m.Library(stringArithmetic(), map[string]lua.LValue{"__index": library}))
}

// position turns one that counts from the end into one that counts from 1.
func position(at int, s string) int {
	if at < 0 {
		return max(len(s)+at+1, 0)
	}
	return at
}

func substring(s string, first, last int) string {
	first, last = max(position(first, s), 1), min(position(last, s), len(s))
	if first > last {
		return ""
	}
	return s[first-1 : last]
}

// part returns a piece of a string that has been paid for, and shares its bytes.
func (m *Machine) part(s string) lua.LValue {
	m.AllocateString(0)
	return lua.LString(s)
}

func stringSub(c Call) int {
	return c.Return(c.part(substring(c.String(1), c.Int(2), c.OptInt(3, -1))))
}

func stringByte(c Call) int {
	s, first := c.String(1), c.OptInt(2, 1)
	s = substring(s, first, c.OptInt(3, first))
	if len(s) > maxResults {
		return c.Fail("stack overflow (string slice too long)")
	}
	for i := range len(s) {
		c.Push(lua.LNumber(s[i]))
	}
	return len(s)
}

func stringChar(c Call) int {
	c.Spend(c.Args())
	bytes := make([]byte, c.Args())
	for i := range bytes {
		code := c.Int(i + 1)
		if code < 0 || code > 255 {
			return c.BadArg(i+1, "invalid value")
		}
		bytes[i] = byte(code)
	}
	return c.Return(c.CopyString(bytes))
}

func stringRep(c Call) int {
	s, times := c.String(1), max(c.Int(2), 0)
	c.AllocateString(len(s) * times)
	return c.Return(lua.LString(strings.Repeat(s, times)))
}

// edited returns a function that gives a copy of a string, as edit leaves it.
func edited(edit func([]byte)) Func {
	return func(c Call) int {
		s := c.String(1)
		c.Scan(len(s))
		c.Allocate(len(s))
		bytes := []byte(s)
		edit(bytes)
		return c.Return(c.CopyString(bytes))
	}
}

func shiftLetters(from, to byte) func([]byte) {
	return func(bytes []byte) {
		for i, b := range bytes {
			if b-from < 26 {
				bytes[i] = b - from + to
			}
		}
	}
}
