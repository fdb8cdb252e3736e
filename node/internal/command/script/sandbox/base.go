package sandbox

import (
	"errors"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// maxResults is how many values unpack and its like may return, as in Lua.
const maxResults = 8000

func (m *Machine) openBase() {
	nextPair, nextItem := function("next", next), function("ipairs", nextItem)
	m.fill(m.globals, map[string]Func{
		"assert":         assert,
		"collectgarbage": collectGarbage,
		"error":          raise,
		"gcinfo":         func(c Call) int { return c.Return(lua.LNumber(c.allocated >> 10)) },
		"getmetatable":   getMetatable,
		"ipairs":         func(c Call) int { return c.Return(nextItem, c.table(), lua.LNumber(0)) },
		"load":           load,
		"loadstring":     func(c Call) int { return c.load(c.String(1), c.optString(2, c.String(1))) },
		"pairs":          func(c Call) int { return c.Return(nextPair, c.table(), lua.LNil) },
		"pcall":          pcall,
		"rawequal":       func(c Call) int { return c.Return(lua.LBool(c.Any(1) == c.Any(2))) },
		"rawget":         func(c Call) int { return c.Return(c.table().RawGet(c.Any(2))) },
		"rawset":         rawSet,
		"select":         selectArguments,
		"setmetatable":   setMetatable,
		"tonumber":       toNumber,
		"tostring":       toString,
		"type":           func(c Call) int { return c.Return(lua.LString(c.Any(1).Type().String())) },
		"unpack":         unpack,
		"xpcall":         xpcall,
	}, map[string]lua.LValue{"next": nextPair, "_G": m.globals, "_VERSION": lua.LString(lua.LuaVersion)})

	// The clock is the run's own, which its steps drive.
	const secondsPerStep = 25e-9
	m.SetGlobal("os", m.Library(map[string]Func{
		"clock": func(c Call) int { return c.Return(lua.LNumber(float64(c.spent) * secondsPerStep)) },
	}, nil))
}

func assert(c Call) int {
	if lua.LVIsFalse(c.Any(1)) {
		return c.Fail("%s", c.optString(2, "assertion failed!"))
	}
	return c.Args()
}

func collectGarbage(c Call) int {
	switch option := c.optString(1, "collect"); option {
	case "count":
		return c.Return(lua.LNumber(c.allocated) / 1024)
	case "step":
		return c.Return(lua.LTrue)
	case "collect", "stop", "restart", "setpause", "setstepmul":
		return c.Return(lua.LNumber(0))
	default:
		return c.BadArg(1, "invalid option '"+option+"'")
	}
}

func raise(c Call) int {
	if level := c.OptInt(2, 1); level > 0 && lua.LVCanConvToString(c.Arg(1)) {
		return c.failAt(level, c.String(1))
	}
	return c.Raise(c.Arg(1))
}

// pcall gives an error of the form {err = text} as its text, as in Valkey.
func pcall(c Call) int {
	c.Any(1)
	results, raised := c.try(c.Args())
	if t, ok := raised.(*lua.LTable); ok && t.RawGetString("err").Type() == lua.LTString {
		raised = t.RawGetString("err")
	}
	if raised != nil {
		return c.Return(lua.LFalse, raised)
	}
	return results
}

func xpcall(c Call) int {
	handler := c.Any(2)
	results, raised := c.try(1)
	if raised == nil {
		return results
	}
	if c.protect(func(thread *lua.LState) { raised = Call{c.Machine, thread, c.name}.invoke(handler, raised) }) != nil {
		raised = lua.LString("error in error handling")
	}
	return c.Return(lua.LFalse, raised)
}

// try calls the first of so many arguments with the others, and pushes true and its results.
func (c Call) try(args int) (pushed int, raised lua.LValue) {
	raised = c.protect(func(thread *lua.LState) {
		c.Spend(args)
		for n := 1; n <= args; n++ {
			thread.Push(c.Arg(n))
		}
		thread.Call(args-1, lua.MultRet)
		pushed = c.Return(lua.LTrue) + thread.GetTop()
		thread.XMoveTo(c.thread, thread.GetTop())
	})
	return pushed, raised
}

func getMetatable(c Call) int { return c.Return(c.thread.GetMetatable(c.Any(1))) }

func setMetatable(c Call) int {
	t, meta := c.writable(), c.Arg(2)
	switch {
	case c.Args() < 2 || meta != lua.LNil && meta.Type() != lua.LTTable:
		return c.BadArg(2, "nil or table expected")
	case c.thread.GetMetaField(t, "__metatable") != lua.LNil:
		return c.Fail("cannot change a protected metatable")
	}
	t.Metatable, c.chain = meta, min(c.chain+1, maxChain)
	return c.Return(t)
}

func rawSet(c Call) int {
	t := c.writable()
	c.Store(t, c.Any(2), c.Any(3))
	return c.Return(t)
}

func next(c Call) int {
	key, value := c.next(c.table(), c.Arg(2))
	if key == lua.LNil {
		return c.Return(lua.LNil)
	}
	return c.Return(key, value)
}

func nextItem(c Call) int {
	i := c.Int(2) + 1
	if value := Item(c.table(), i); value != lua.LNil {
		return c.Return(lua.LNumber(i), value)
	}
	return 0
}

func selectArguments(c Call) int {
	count := c.Args() - 1
	if c.Arg(1) == lua.LString("#") {
		return c.Return(lua.LNumber(count))
	}
	first := c.Int(1)
	if first < 0 {
		first += count + 1
	}
	if first < 1 {
		return c.BadArg(1, "index out of range")
	}
	return max(count-first+1, 0)
}

func unpack(c Call) int {
	t := c.table()
	first, last := c.OptInt(2, 1), c.OptInt(3, c.Length(t))
	if last-first >= maxResults {
		return c.Fail("too many results to unpack")
	}
	for i := first; i <= last; i++ {
		c.Push(Item(t, i))
	}
	return max(last-first+1, 0)
}

func toNumber(c Call) int {
	base := c.OptInt(2, 10)
	if base == 10 {
		if n, ok := c.ToNumber(c.Any(1)); ok {
			return c.Return(lua.LNumber(n))
		}
		return c.Return(lua.LNil)
	}
	digits := strings.ToLower(strings.Trim(c.String(1), spaces))
	if c.Scan(len(digits)); base < 2 || base > 36 {
		return c.BadArg(2, "base out of range")
	}
	if base == 16 {
		digits = strings.TrimPrefix(digits, "0x")
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return c.Return(lua.LNil)
	}
	return c.Return(lua.LNumber(n))
}

func toString(c Call) int {
	value := c.Any(1)
	if handler := c.handler("__tostring", value); handler != lua.LNil {
		return c.Return(c.invoke(handler, value))
	}
	if value.Type() == lua.LTString {
		return c.Return(value)
	}
	return c.Return(c.NewString(c.Describe(value)))
}

func load(c Call) int {
	reader, source := c.function(1), c.NewBuffer()
	for {
		piece := c.invoke(reader)
		if piece == lua.LNil || piece == lua.LString("") {
			return c.load(source.text.String(), c.optString(2, "=(load)"))
		}
		text, ok := c.ToString(piece)
		if !ok {
			return c.Return(lua.LNil, lua.LString("reader function must return a string"))
		}
		source.Add(text)
	}
}

func (c Call) load(source, name string) int {
	// Compiling cannot be interrupted, so it gets no more than a script does at a time.
	const most, longestName, workingSize = 1 << 20, 43, 8 * CompiledSize
	c.Allocate(32<<10 + len(source)*workingSize)
	name, _, cut := strings.Cut(name, "\n")
	switch {
	case strings.HasPrefix(name, "=") || strings.HasPrefix(name, "@"):
		name = name[1:min(len(name), longestName)]
	case cut || len(name) > longestName:
		name = `[string "` + name[:min(len(name), longestName)] + `..."]`
	default:
		name = `[string "` + name + `"]`
	}
	c.Spend(errorSteps + len(source)*CompileSteps)
	chunk, err := Compile(name, source, most)
	switch {
	case errors.Is(err, ErrSteps):
		c.Spend(most)
		return c.Return(lua.LNil, lua.LString("the chunk is too large"))
	case err != nil:
		return c.Return(lua.LNil, c.NewString(err.Error()))
	}
	c.Spend(chunk.Steps)
	return c.Return(c.instantiate(chunk))
}
