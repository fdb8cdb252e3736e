package sandbox

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// NewString pays for a string that has been made already, so its length must be bounded by
// something that has been paid for.
func (m *Machine) NewString(s string) lua.LValue {
	m.AllocateString(len(s))
	return lua.LString(s)
}

// CopyString returns bytes as a string.
func (m *Machine) CopyString(b []byte) lua.LValue {
	m.AllocateString(len(b))
	return lua.LString(b)
}

// Buffer builds a string, and pays for it as it grows.
type Buffer struct {
	machine *Machine
	text    strings.Builder
}

// NewBuffer returns an empty buffer.
func (m *Machine) NewBuffer() *Buffer { return &Buffer{machine: m} }

func (b *Buffer) grow(more int) {
	if more > b.text.Cap()-b.text.Len() {
		b.machine.Allocate(b.text.Cap() + more) // what Grow adds
		b.text.Grow(more)
	}
}

// Add appends s.
func (b *Buffer) Add(s string) {
	b.machine.Spend(1 + len(s)/bytesPerStep)
	b.grow(len(s))
	b.text.WriteString(s)
}

// AddBytes appends bytes.
func (b *Buffer) AddBytes(bytes ...byte) {
	b.grow(len(bytes))
	b.text.Write(bytes)
}

// Len returns the length so far.
func (b *Buffer) Len() int { return b.text.Len() }

// Value returns the string so far, without copying it.
func (b *Buffer) Value() lua.LValue {
	b.machine.weigh(b.Len())
	return lua.LString(b.text.String())
}

// numberSteps is the cost of writing a number or reading one.
const numberSteps = 4

// ToString returns a string as it is, and a number as Lua writes it.
func (m *Machine) ToString(value lua.LValue) (string, bool) {
	switch value := value.(type) {
	case lua.LString:
		return string(value), true
	case lua.LNumber:
		m.Spend(numberSteps)
		return FormatNumber(float64(value), 14), true
	}
	return "", false
}

// FormatNumber is C's %g with so many digits.
func FormatNumber(n float64, digits int) string {
	switch {
	case math.IsNaN(n):
		return "nan"
	case math.IsInf(n, 1):
		return "inf"
	case math.IsInf(n, -1):
		return "-inf"
	}
	return strconv.FormatFloat(n, 'g', digits, 64)
}

// ToNumber returns a number as it is, and the one that a string spells.
func (m *Machine) ToNumber(value lua.LValue) (float64, bool) {
	switch value := value.(type) {
	case lua.LNumber:
		return float64(value), true
	case lua.LString:
		m.Spend(numberSteps + len(value)/2)
		return ParseNumber(strings.Trim(string(value), spaces))
	}
	return 0, false
}

const spaces = " \t\n\v\f\r"

// ParseNumber reads all of s as C's strtod would.
func ParseNumber(s string) (float64, bool) {
	if strings.Contains(s, "_") {
		return 0, false
	}
	if strings.ContainsAny(s, "xX") && !strings.ContainsAny(s, "pP") {
		s += "p0"
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// Truncate converts as C does on x86-64, where Go leaves a number out of range undefined.
func Truncate(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// Describe is tostring without metamethods. Objects go by numbers, not by their addresses.
func (m *Machine) Describe(value lua.LValue) string {
	if s, ok := m.ToString(value); ok {
		return s
	}
	switch value.(type) {
	case *lua.LNilType, lua.LBool:
		return value.String()
	case *lua.LUserData:
		return "userdata: (nil)" // cjson.null is the only one
	}
	if m.numbers == nil {
		m.numbers = map[lua.LValue]int{}
	}
	if m.numbers[value] == 0 {
		m.Allocate(fieldSize)
		m.numbers[value] = len(m.numbers) + 1
	}
	return fmt.Sprintf("%s: 0x%012x", value.Type(), m.numbers[value])
}
