// Package sandbox runs Lua 5.1 that nobody has vetted, on gopher-lua. Code in it reaches
// nothing but what its host installs, pays for all its time and memory, and leaves
// nothing behind. It reads no clock, so a run depends only on its input.
//
// gopher-lua can count instructions and nothing else. So Compile turns whatever allocates
// into calls of this package's helpers, and the standard library is this package's too.
package sandbox

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A thread is a stack of calls. A script has one, and another for each pcall and coroutine.
var (
	outerThread = lua.Options{
		CallStackSize: 4000, RegistrySize: 256, RegistryMaxSize: 64 << 10, RegistryGrowStep: 4 << 10,
		MinimizeStackMemory: true, SkipOpenLibs: true,
	}
	innerThread = lua.Options{
		CallStackSize: 512, RegistrySize: 128, RegistryMaxSize: 16 << 10, RegistryGrowStep: 2 << 10,
		MinimizeStackMemory: true, SkipOpenLibs: true,
	}
)

const (
	// maxNesting bounds the threads that run within each other, and with that Go's stack.
	maxNesting = 100
	// keptThreads is how many outlast a run, and only one that allocated less than tidyRun.
	keptThreads = 3
	tidyRun     = 256 << 10
)

// Machine runs scripts, one at a time.
type Machine struct {
	meter
	// origin runs nothing. It makes threads, and has what they share.
	origin *lua.LState
	// globals is what scripts know as _G. Their code reaches it through environment, which
	// is empty, so that every assignment to a global is seen.
	globals, environment *lua.LTable
	readOnly             map[*lua.LTable]bool
	afterRun             []func()

	// threads has the idle thread, or nil, for each level of nesting.
	threads [maxNesting]*lua.LState
	nesting int
	// coroutines are those that have been resumed and have not yielded, innermost last.
	coroutines []*lua.LState
	// raisedAt is the place of the latest error, and worded says that its text is final.
	raisedAt string
	worded   bool

	random  rand.PCG
	joiner  joiner
	numbers map[lua.LValue]int
}

// New returns a machine with Lua's standard library, less all that reaches outside.
func New() *Machine {
	m := &Machine{origin: lua.NewState(innerThread), readOnly: map[*lua.LTable]bool{}}
	m.origin.G.MainThread = m.origin
	m.globals, m.environment = m.origin.G.Global, m.origin.CreateTable(0, 0)
	m.globals.Metatable = m.Library(map[string]Func{"__index": missingGlobal}, nil)
	m.environment.Metatable = m.Library(
		map[string]Func{"__newindex": func(c Call) int { return c.Fail(readOnlyTable) }},
		map[string]lua.LValue{"__index": m.globals})
	m.origin.Env, m.readOnly[m.globals] = m.environment, true

	m.openBase()
	m.openString()
	m.openTable()
	m.openMath()
	m.openCoroutine()
	return m
}

func missingGlobal(c Call) int {
	return c.Fail("Script attempted to access nonexistent global variable '%s'", c.String(2))
}

// SetGlobal gives scripts a variable that they cannot assign to.
func (m *Machine) SetGlobal(name string, value lua.LValue) { m.globals.RawSetString(name, value) }

// Library returns a table that scripts cannot change, for as long as the machine lasts.
func (m *Machine) Library(functions map[string]Func, values map[string]lua.LValue) *lua.LTable {
	t := m.origin.CreateTable(0, len(functions)+len(values))
	m.fill(t, functions, values)
	m.readOnly[t] = true
	return t
}

// Object is like Library, for a table that a script makes and owns.
func (m *Machine) Object(functions map[string]Func, values map[string]lua.LValue) *lua.LTable {
	m.Allocate((len(functions) + len(values)) * (fieldSize + closureSize))
	t := m.NewTable(0)
	m.fill(t, functions, values)
	return t
}

// fill goes by name, since pairs follows the order of insertion.
func (m *Machine) fill(t *lua.LTable, functions map[string]Func, values map[string]lua.LValue) {
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		t.RawSetString(name, function(name, functions[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		t.RawSetString(name, values[name])
	}
}

// AfterRun has reset called after every run, for a library that has settings.
func (m *Machine) AfterRun(reset func()) { m.afterRun = append(m.afterRun, reset) }

// Run calls body, which may use the machine's other methods, within limits. It returns the
// steps that were spent, and the cause if the run was aborted.
func (m *Machine) Run(limits Limits, seed uint64, body func()) (steps int, err error) {
	m.meter = newMeter(limits, m)
	m.random.Seed(seed, 0)
	defer func() {
		if cause := recover(); cause != nil && m.aborted == nil {
			m.aborted = fmt.Errorf("%w: %v", ErrInterpreter, cause)
		}
		steps, err = m.spent, m.aborted
		m.reset()
	}()
	body()
	return
}

func (m *Machine) reset() {
	if clear(m.threads[keptThreads:]); m.aborted != nil || m.allocated > tidyRun {
		clear(m.threads[:keptThreads])
	}
	m.nesting, m.coroutines, m.numbers, m.joiner, m.worded = 0, nil, nil, joiner{}, false
	m.origin.G.CurrentThread, m.limits = nil, Limits{}
	for _, reset := range m.afterRun {
		reset()
	}
}

// Failure is an error that a script has raised and not caught.
type Failure struct {
	Value lua.LValue
	// Place is like "name:12".
	Place string
}

// Execute runs a chunk, and returns its first result.
func (m *Machine) Execute(chunk *Chunk) (lua.LValue, *Failure) {
	result := lua.LNil
	raised := m.protect(func(thread *lua.LState) {
		thread.Push(m.instantiate(chunk))
		thread.Call(0, 1)
		result = thread.Get(1)
	})
	if raised != nil {
		return lua.LNil, &Failure{Value: raised, Place: strings.TrimSuffix(m.raisedAt, ":")}
	}
	return result, nil
}

func (m *Machine) instantiate(chunk *Chunk) *lua.LFunction {
	m.weigh(chunk.longest)
	return &lua.LFunction{Env: m.environment, Proto: chunk.proto}
}

// protect calls run with an empty thread, and returns the error that it raises, or nil.
//
// gopher-lua's own protected call will not do. An error there cuts all the thread's
// closures off from their variables, even those of functions that go on running.
func (m *Machine) protect(run func(thread *lua.LState)) (raised lua.LValue) {
	level := m.nest()
	thread := m.threads[level]
	if m.threads[level] = nil; thread == nil {
		thread = m.newThread(level)
	}
	defer func() {
		if m.nesting = level; m.aborted != nil {
			return
		}
		switch cause := recover().(type) {
		case nil:
			thread.SetTop(0)
			m.threads[level] = thread
		case *lua.ApiError:
			raised = m.caught(cause.Object)
		default:
			m.caught(lua.LString(fmt.Sprint(cause)))
			m.Abort(fmt.Errorf("%w: %v", ErrInterpreter, cause))
		}
	}()
	run(thread)
	return nil
}

func (m *Machine) nest() (level int) {
	if m.nesting == maxNesting {
		m.Abort(ErrStack)
	}
	m.nesting++
	return m.nesting - 1
}

// newThread is free, or a run would cost more for what the last one has left. Only an error
// ends a thread, and that pays for the next.
func (m *Machine) newThread(level int) *lua.LState {
	if m.origin.Options = innerThread; level == 0 {
		m.origin.Options = outerThread
	}
	thread, _ := m.origin.NewThread() // There is nothing to cancel, as origin has no context.
	thread.Options, thread.Panic = innerThread, m.throw
	thread.SetContext(&m.meter)
	return thread
}

// throw is how a thread raises the value on top of its stack.
func (m *Machine) throw(thread *lua.LState) {
	m.raisedAt = ""
	for level := 0; level < 4 && m.raisedAt == ""; level++ {
		m.raisedAt = place(thread, level)
	}
	panic(&lua.ApiError{Object: thread.Get(-1)})
}

// place returns "name:line:" for a function on the stack, or "" if it is not written in Lua.
func place(thread *lua.LState, level int) string {
	if where := thread.Where(level); where != "[G]:" {
		return where
	}
	return ""
}
