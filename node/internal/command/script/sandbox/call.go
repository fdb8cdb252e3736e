package sandbox

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"
)

// Func is a function that scripts can call. It returns how many results it has pushed.
type Func func(c Call) int

// Call is a call of a Func. Its arguments count from 1.
type Call struct {
	*Machine
	thread *lua.LState
	name   string
}

// function returns a value that any machine can use.
func function(name string, f Func) *lua.LFunction {
	return &lua.LFunction{IsG: true, GFunction: func(thread *lua.LState) int {
		m := thread.Context().(*meter).machine
		m.Spend(2)
		return f(Call{m, thread, name})
	}}
}

// Args returns the number of arguments.
func (c Call) Args() int { return c.thread.GetTop() }

// Arg returns an argument, or nil if there is none.
func (c Call) Arg(n int) lua.LValue { return c.thread.Get(n) }

// Any returns an argument that must have been given.
func (c Call) Any(n int) lua.LValue {
	if n > c.Args() {
		c.BadArg(n, "value expected")
	}
	return c.Arg(n)
}

// String returns an argument that must be a string or a number.
func (c Call) String(n int) string {
	s, ok := c.ToString(c.Arg(n))
	if !ok {
		c.wrongType(n, "string")
	}
	return s
}

// Number returns an argument that must be a number, or a string that spells one.
func (c Call) Number(n int) float64 {
	number, ok := c.ToNumber(c.Arg(n))
	if !ok {
		c.wrongType(n, "number")
	}
	return number
}

// Int is Number without the fraction, and held within 32 bits so that sums cannot overflow.
func (c Call) Int(n int) int {
	number := c.Number(n)
	if math.IsNaN(number) {
		return 0
	}
	return int(max(min(number, math.MaxInt32), math.MinInt32))
}

// OptInt is Int for an argument that may be nil.
func (c Call) OptInt(n, otherwise int) int {
	if c.Arg(n) == lua.LNil {
		return otherwise
	}
	return c.Int(n)
}

func (c Call) optString(n int, otherwise string) string {
	if c.Arg(n) == lua.LNil {
		return otherwise
	}
	return c.String(n)
}

// table returns the first argument, which must be a table.
func (c Call) table() *lua.LTable {
	t, ok := c.Arg(1).(*lua.LTable)
	if !ok {
		c.wrongType(1, "table")
	}
	return t
}

func (c Call) function(n int) *lua.LFunction {
	f, ok := c.Arg(n).(*lua.LFunction)
	if !ok {
		c.wrongType(n, "function")
	}
	return f
}

// Push adds a result.
func (c Call) Push(value lua.LValue) {
	c.Spend(1)
	c.thread.Push(value)
}

// Return pushes results, and returns their number.
func (c Call) Return(values ...lua.LValue) int {
	for _, value := range values {
		c.thread.Push(value)
	}
	return len(values)
}

// invoke calls a function of the script's, and returns its first result.
func (c Call) invoke(f lua.LValue, args ...lua.LValue) lua.LValue {
	c.Spend(2)
	c.thread.Push(f)
	c.thread.Call(c.Return(args...), 1)
	result := c.thread.Get(-1)
	c.thread.Pop(1)
	return result
}

// Raise raises any value as an error. Like Fail and BadArg, it does not return.
func (c Call) Raise(value lua.LValue) int {
	c.worded = true
	c.thread.Error(value, 0)
	return 0
}

// Fail raises a message that begins with the caller's place.
func (c Call) Fail(format string, args ...any) int { return c.failAt(1, fmt.Sprintf(format, args...)) }

func (c Call) failAt(level int, message string) int {
	if where := place(c.thread, level); where != "" {
		message = where + " " + message
	}
	return c.Raise(c.NewString(message))
}

// BadArg fails for an argument.
func (c Call) BadArg(n int, why string) int {
	return c.Fail("bad argument #%d to '%s' (%s)", n, c.name, why)
}

func (c Call) wrongType(n int, expected string) {
	got := "no value"
	if n <= c.Args() {
		got = c.Arg(n).Type().String()
	}
	c.BadArg(n, expected+" expected, got "+got)
}
