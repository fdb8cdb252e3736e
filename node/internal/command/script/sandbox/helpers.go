package sandbox

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// helper is the constant that stands for a function in rewritten code, until it is linked.
// A script that spells one out gains nothing, as helpers check what they are given.
type helper string

const (
	assignHelper     helper = "\x00\xffhelper assign"
	boundHelper      helper = "\x00\xffhelper bound"
	closureHelper    helper = "\x00\xffhelper closure"
	concatHelper     helper = "\x00\xffhelper concat"
	emptyTableHelper helper = "\x00\xffhelper empty table"
	keyHelper        helper = "\x00\xffhelper key"
	lengthHelper     helper = "\x00\xffhelper length"
	tableHelper      helper = "\x00\xffhelper table"
	varargHelper     helper = "\x00\xffhelper vararg"
)

var helpers = map[helper]*lua.LFunction{
	assignHelper:     function("=", assignField),
	boundHelper:      function("for", loopBound),
	closureHelper:    function("function", payForClosure),
	concatHelper:     function("..", concat),
	emptyTableHelper: function("{}", func(c Call) int { return c.Return(c.NewTable(4)) }),
	keyHelper:        function("[]", payForKey),
	lengthHelper:     function("#", length),
	tableHelper:      function("{}", payForTable),
	varargHelper:     function("...", weighArguments),
}

// maxChain is how many metatables an access may pass through.
const maxChain = 100

// assignField is "object[key] = value".
func assignField(c Call) int {
	object, key, value := c.Arg(1), c.Arg(2), c.Arg(3)
	for range maxChain {
		t, isTable := object.(*lua.LTable)
		handler := c.thread.GetMetaField(object, "__newindex")
		switch {
		case isTable && c.readOnly[t]:
			return c.Fail(readOnlyTable)
		case isTable && (handler == lua.LNil || t.RawGet(key) != lua.LNil):
			c.Store(t, key, value)
			return 0
		case handler == lua.LNil:
			return c.Fail("attempt to index a %s value", object.Type())
		case handler.Type() == lua.LTFunction:
			c.invoke(handler, object, key, value)
			return 0
		}
		object = handler
	}
	return c.Fail("loop in settable")
}

func loopBound(c Call) int {
	n, ok := c.ToNumber(c.Arg(1))
	if !ok {
		return c.Fail("'for' %s must be a number", c.String(2))
	}
	return c.Return(lua.LNumber(n))
}

const closureSize, upvalueSize = 64, 64

func payForClosure(c Call) int {
	c.Allocate(closureSize + upvalueSize*len(c.function(1).Upvalues))
	return 1
}

// payForKey comes before a constructor uses a key that may stretch the table's array.
func payForKey(c Call) int {
	c.checkKey(c.Arg(1))
	if i, ok := inArray(c.Arg(1)); ok {
		c.Spend(i / 4)
		c.holes += i - 1
	}
	return 1
}

func payForTable(c Call) int {
	t := c.table()
	size := tableSize + arrayField(t).Cap()*itemSize
	if fields := orderField(t).Len(); fields > 0 {
		size += indexSize + fields*fieldSize
	}
	c.Allocate(size)
	return 1
}

// argumentWeight is the length of a string that takes as long to compare as an argument does to pass on.
const argumentWeight = 16

func weighArguments(c Call) int {
	c.weigh(c.Args() * argumentWeight)
	return 0
}

func length(c Call) int {
	switch value := c.Arg(1).(type) {
	case lua.LString:
		return c.Return(lua.LNumber(len(value)))
	case *lua.LTable:
		return c.Return(lua.LNumber(c.Length(value)))
	default:
		return c.Fail("attempt to get length of a %s value", value.Type())
	}
}

// concat joins its arguments from the right, in runs of strings and numbers.
func concat(c Call) int {
	var buffer [maxOperands + 1]string
	right := c.Arg(c.Args())
	for last := c.Args() - 1; last >= 1; {
		first := last + 1
		for first > 1 && lua.LVCanConvToString(right) && lua.LVCanConvToString(c.Arg(first-1)) {
			first--
		}
		if first > last {
			right, last = c.concatObjects(c.Arg(last), right), last-1
			continue
		}
		parts := buffer[:0]
		for n := first; n <= last; n++ {
			parts = append(parts, c.String(n))
		}
		end, _ := c.ToString(right)
		right, last = c.join(append(parts, end)), first-1
	}
	return c.Return(right)
}

func (c Call) concatObjects(left, right lua.LValue) lua.LValue {
	if handler := c.handler("__concat", left, right); handler != lua.LNil {
		return c.invoke(handler, left, right)
	}
	if lua.LVCanConvToString(left) {
		left = right
	}
	c.Fail("attempt to concatenate a %s value", left.Type())
	return nil
}

// handler returns the metamethod of the first operand that is a table and has one.
func (c Call) handler(event string, operands ...lua.LValue) lua.LValue {
	for _, operand := range operands {
		if h := c.thread.GetMetaField(operand, event); h != lua.LNil && operand.Type() == lua.LTTable {
			return h
		}
	}
	return lua.LNil
}

// joiner keeps the buffers of the latest long concatenations, so that "s = s .. more" in a
// loop goes on in place. Otherwise its garbage would soon use up a script's memory.
type joiner struct {
	recent [4]*Buffer
	oldest int
}

func (m *Machine) join(parts []string) lua.LValue {
	const long = 256
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if len(parts[0]) < long {
		m.AllocateString(size)
		return lua.LString(strings.Join(parts, ""))
	}
	var b *Buffer
	for _, recent := range m.joiner.recent {
		if recent != nil && recent.text.String() == parts[0] {
			b, parts, size = recent, parts[1:], size-len(parts[0])
			break
		}
	}
	if b == nil {
		b = m.NewBuffer()
		m.joiner.recent[m.joiner.oldest], m.joiner.oldest = b, (m.joiner.oldest+1)%len(m.joiner.recent)
	}
	b.grow(size)
	for _, part := range parts {
		b.Add(part)
	}
	return b.Value()
}

// stringArithmetic returns the metamethods by which strings count as numbers. Without
// them gopher-lua would read "010" as 8, and "1_0" as 10.
func stringArithmetic() map[string]Func {
	methods := map[string]Func{}
	for event, operate := range map[string]func(a, b float64) float64{
		"__add": func(a, b float64) float64 { return a + b },
		"__sub": func(a, b float64) float64 { return a - b },
		"__mul": func(a, b float64) float64 { return a * b },
		"__div": func(a, b float64) float64 { return a / b },
		"__mod": func(a, b float64) float64 { return a - float64(math.Floor(a/b)*b) },
		"__pow": math.Pow,
		"__unm": func(a, _ float64) float64 { return -a },
	} {
		methods[event] = func(c Call) int {
			left, right := c.Arg(1), c.Arg(c.Args())
			a, leftOK := c.ToNumber(left)
			b, rightOK := c.ToNumber(right)
			if leftOK && rightOK {
				return c.Return(lua.LNumber(operate(a, b)))
			}
			if handler := c.handler(event, right); handler != lua.LNil {
				return c.Return(c.invoke(handler, left, right))
			}
			if leftOK {
				left = right
			}
			return c.Fail("attempt to perform arithmetic on a %s value", left.Type())
		}
	}
	return methods
}
