package sandbox

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// coroutineSize is what a coroutine's stack can grow to.
const coroutineSize = 256 << 10

// coroutines wraps gopher-lua's functions, whose threads would escape the meter.
type coroutines struct{ libraryCreate, libraryResume lua.LGFunction }

func (m *Machine) openCoroutine() {
	scratch := lua.NewState(innerThread)
	lua.OpenCoroutine(scratch)
	library := func(name string) lua.LGFunction {
		return scratch.CheckTable(1).RawGetString(name).(*lua.LFunction).GFunction
	}
	co := coroutines{library("create"), library("resume")}
	m.SetGlobal("coroutine", m.Library(map[string]Func{
		"create":  func(c Call) int { return c.Return(co.create(c)) },
		"resume":  co.resume,
		"wrap":    co.wrap,
		"running": running,
		"status":  func(c Call) int { return c.Return(lua.LString(c.status(c.coroutine(1)))) },
	}, map[string]lua.LValue{"yield": paddedYield(scratch)}))
}

// paddedYield returns coroutine.yield. gopher-lua leaves the results that a resume does not
// supply undefined, so they pass through a function in Lua, whose return makes them nil.
func paddedYield(scratch *lua.LState) lua.LValue {
	wrap, err := scratch.LoadString(`local yield, pass = ..., function(...) return ... end
		return function(...) return pass(yield(...)) end`)
	if err != nil {
		panic(err)
	}
	scratch.Push(wrap)
	scratch.Push(function("yield", yield))
	scratch.Call(1, 1)
	return scratch.Get(-1)
}

func (c Call) coroutine(n int) *lua.LState {
	thread, ok := c.Arg(n).(*lua.LState)
	if !ok {
		c.BadArg(n, "coroutine expected")
	}
	return thread
}

func (co coroutines) create(c Call) *lua.LState {
	if f, ok := c.Arg(1).(*lua.LFunction); !ok || f.IsG {
		c.BadArg(1, "Lua function expected")
	}
	c.Allocate(coroutineSize)
	co.libraryCreate(c.thread)
	thread := c.coroutine(c.Args())
	thread.SetContext(&c.meter)
	return thread
}

func (co coroutines) resume(c Call) int {
	thread := c.coroutine(1)
	if status := c.status(thread); status != "suspended" {
		return c.Return(lua.LFalse, lua.LString("cannot resume "+status+" coroutine"))
	}
	level := c.nest()
	c.coroutines = append(c.coroutines, thread)
	results := co.libraryResume(c.thread)
	if c.aborted != nil { // The library catches everything.
		c.Abort(c.aborted)
	}
	c.nesting, c.coroutines = level, c.coroutines[:len(c.coroutines)-1]
	if c.thread.Get(-results) == lua.LFalse {
		return c.Return(lua.LFalse, c.caught(c.thread.Get(-1)))
	}
	return results
}

func (co coroutines) wrap(c Call) int {
	thread := co.create(c)
	return c.Return(function("wrap", func(c Call) int {
		c.thread.Insert(thread, 1)
		results := co.resume(c)
		if c.thread.Get(-results) == lua.LFalse {
			return c.Raise(c.thread.Get(-1))
		}
		return results - 1
	}))
}

func yield(c Call) int {
	if c.thread.Parent == nil {
		return c.Raise(lua.LString("attempt to yield across metamethod/C-call boundary"))
	}
	return -1
}

func running(c Call) int {
	if len(c.coroutines) == 0 {
		return c.Return(lua.LNil)
	}
	return c.Return(c.coroutines[len(c.coroutines)-1])
}

func (m *Machine) status(thread *lua.LState) string {
	switch at := slices.Index(m.coroutines, thread); {
	case thread.Dead:
		return "dead"
	case at < 0:
		return "suspended"
	case at == len(m.coroutines)-1:
		return "running"
	}
	return "normal"
}
