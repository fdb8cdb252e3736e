package sandbox

import (
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox/pattern"
)

// search is a pattern at work on a subject, for a function of the string library.
type search struct {
	*pattern.Matcher
	subject string
}

func (c Call) newSearch(anchors bool) search {
	const size = 640
	c.Spend(size / bytesPerStep)
	subject := c.String(1)
	return search{pattern.New(subject, c.String(2), anchors, c.Machine), subject}
}

// find looks for the first match at or after an offset.
func (c Call) find(s search, from int) bool {
	found, err := s.Find(from)
	if err != nil {
		c.Fail("%v", err)
	}
	return found
}

// capture returns the nth from 0. A pattern without captures has the whole match as its first.
func (c Call) capture(s search, n int) lua.LValue {
	switch captures := s.Captures(); {
	case n == 0 && len(captures) == 0:
		return c.part(s.subject[s.Start:s.End])
	case n >= len(captures):
		c.Fail("invalid capture index")
		return nil
	case captures[n].IsPosition():
		return lua.LNumber(captures[n].Start + 1)
	default:
		return c.part(s.subject[captures[n].Start:captures[n].End])
	}
}

// pushCaptures pushes all of them, and at least so many.
func (c Call) pushCaptures(s search, least int) int {
	count := max(len(s.Captures()), least)
	for n := range count {
		c.Push(c.capture(s, n))
	}
	return count
}

func (c Call) searchStart(subject string) int {
	return min(max(position(c.OptInt(3, 1), subject)-1, 0), len(subject))
}

func stringFind(c Call) int {
	subject, wanted := c.String(1), c.String(2)
	from := c.searchStart(subject)
	if c.Scan(len(wanted)); lua.LVAsBool(c.Arg(4)) || !strings.ContainsAny(wanted, pattern.Specials) {
		at := strings.Index(subject[from:], wanted)
		if at < 0 {
			c.Scan(len(subject) - from)
			return c.Return(lua.LNil)
		}
		c.Scan(at)
		return c.Return(lua.LNumber(from+at+1), lua.LNumber(from+at+len(wanted)))
	}
	s := c.newSearch(true)
	if !c.find(s, from) {
		return c.Return(lua.LNil)
	}
	return c.Return(lua.LNumber(s.Start+1), lua.LNumber(s.End)) + c.pushCaptures(s, 0)
}

func stringMatch(c Call) int {
	s := c.newSearch(true)
	if !c.find(s, c.searchStart(s.subject)) {
		return c.Return(lua.LNil)
	}
	return c.pushCaptures(s, 1)
}

func stringGMatch(c Call) int {
	const size = 1 << 10
	c.Allocate(size)
	s, from := c.newSearch(false), 0
	return c.Return(function("gmatch", func(c Call) int {
		if !c.find(s, from) {
			return 0
		}
		from = max(s.End, s.Start+1)
		return c.pushCaptures(s, 1)
	}))
}

func stringGSub(c Call) int {
	s := c.newSearch(true)
	replacement, most := c.Arg(3), c.OptInt(4, len(s.subject)+1)
	if kind := replacement.Type(); !lua.LVCanConvToString(replacement) && kind != lua.LTTable && kind != lua.LTFunction {
		return c.BadArg(3, "string/function/table expected")
	}
	if s.Anchored() {
		most = min(most, 1)
	}
	out, copied, count := c.NewBuffer(), 0, 0
	for from := 0; count < most && c.find(s, from); count++ {
		out.Add(s.subject[copied:s.Start])
		c.replace(s, replacement, out)
		copied, from = s.End, max(s.End, s.Start+1)
	}
	out.Add(s.subject[copied:])
	return c.Return(out.Value(), lua.LNumber(count))
}

// replace adds what is to stand for the latest match.
func (c Call) replace(s search, replacement lua.LValue, out *Buffer) {
	var value lua.LValue
	switch replacement.Type() {
	case lua.LTTable:
		c.Spend(c.chain + (s.End-s.Start)/bytesPerStep)
		value = c.thread.GetTable(replacement, c.capture(s, 0))
	case lua.LTFunction:
		c.Push(replacement)
		c.thread.Call(c.pushCaptures(s, 1), 1)
		value = c.thread.Get(-1)
		c.thread.Pop(1)
	default:
		c.expand(s, c.String(3), out)
		return
	}
	switch text, ok := c.ToString(value); {
	case ok:
		out.Add(text)
	case lua.LVIsFalse(value):
		out.Add(s.subject[s.Start:s.End])
	default:
		c.Fail("invalid replacement value (a %s)", value.Type())
	}
}

// expand adds a template, with the captures in place of %0 to %9.
func (c Call) expand(s search, template string, out *Buffer) {
	for {
		plain, rest, escaped := strings.Cut(template, "%")
		switch out.Add(plain); {
		case !escaped:
			return
		case rest == "":
			out.AddBytes(0) // Lua takes the string's terminator for the escaped character.
			return
		case rest[0] == '0':
			out.Add(s.subject[s.Start:s.End])
		case rest[0] >= '1' && rest[0] <= '9':
			text, _ := c.ToString(c.capture(s, int(rest[0]-'1')))
			out.Add(text)
		default:
			out.AddBytes(rest[0])
		}
		template = rest[1:]
	}
}
