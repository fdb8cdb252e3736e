package modules

import (
	"fmt"
	"math"
	"slices"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

func installStruct(m *sandbox.Machine) {
	m.SetGlobal("struct", m.Library(map[string]sandbox.Func{"pack": structPack, "unpack": structUnpack, "size": structSize}, nil))
}

// layout reads a format, with the sizes that C's types have on a 64-bit machine.
type layout struct {
	sandbox.Call
	rest      string
	bigEndian bool
	alignment int

	// option and size are those of the present field.
	option byte
	size   int
}

func newLayout(c sandbox.Call) *layout { return &layout{Call: c, rest: c.String(1), alignment: 1} }

var fieldSizes = [256]int{'x': 1, 'b': 1, 'B': 1, 'h': 2, 'H': 2, 'f': 4, 'l': 8, 'L': 8, 'T': 8, 'd': 8}

// next moves to the next field, and reports whether there is one.
func (l *layout) next() bool {
	const widestInteger = 32
	for l.rest != "" {
		l.Spend(2)
		l.option, l.rest = l.rest[0], l.rest[1:]
		switch l.size = fieldSizes[l.option]; l.option {
		case ' ':
		case '<', '=', '>':
			l.bigEndian = l.option == '>'
		case '!':
			if l.alignment = l.number(8); l.alignment == 0 || l.alignment&(l.alignment-1) != 0 {
				l.Fail("alignment %d is not a power of 2", l.alignment)
			}
		case 'i', 'I':
			if l.size = l.number(4); l.size > widestInteger {
				l.Fail("integral size %d is larger than limit of %d", l.size, widestInteger)
			}
			return true
		case 'c':
			l.size = l.number(1)
			return true
		default:
			if l.size == 0 && l.option != 's' {
				l.BadArg(1, fmt.Sprintf("invalid format option '%c'", l.option))
			}
			return true
		}
	}
	return false
}

func (l *layout) number(otherwise int) int {
	n, before := 0, len(l.rest)
	for ; l.rest != "" && l.rest[0]-'0' < 10; l.rest = l.rest[1:] {
		l.Spend(1)
		if n = 10*n + int(l.rest[0]-'0'); n > math.MaxInt32 {
			l.Fail("integral size overflow")
		}
	}
	if len(l.rest) == before {
		return otherwise
	}
	return n
}

// padding returns how many bytes come between an offset and the present field.
func (l *layout) padding(offset int) int {
	if l.size == 0 || l.option == 'c' {
		return 0
	}
	mask := min(l.size, l.alignment) - 1
	return (mask + 1 - offset&mask) & mask
}

func structPack(c sandbox.Call) int {
	out, arg := c.NewBuffer(), 1
	for l := newLayout(c); l.next(); {
		out.AddBytes(make([]byte, l.padding(out.Len()))...)
		if l.option == 'x' {
			out.AddBytes(0)
			continue
		}
		switch arg++; l.option {
		case 's':
			out.Add(c.String(arg))
			out.AddBytes(0)
		case 'c':
			s := c.String(arg)
			if len(s) < l.size {
				return c.BadArg(arg+1, "string too short") // Lua's module too blames the next one.
			}
			if l.size > 0 {
				s = s[:l.size]
			}
			out.Add(s)
		default:
			out.AddBytes(l.encode(c.Number(arg))...)
		}
	}
	return c.Return(out.Value())
}

func (l *layout) encode(n float64) []byte {
	word := uint64(sandbox.Truncate(n))
	switch {
	case l.option == 'f':
		word = uint64(math.Float32bits(float32(n)))
	case l.option == 'd':
		word = math.Float64bits(n)
	case n >= 1<<63 && n < 1<<64:
		word = uint64(n)
	}
	bytes := make([]byte, l.size)
	for i := range bytes {
		bytes[i] = byte(word >> (8 * i))
	}
	if l.bigEndian {
		slices.Reverse(bytes)
	}
	return bytes
}

func (l *layout) decode(bytes string) lua.LNumber {
	var word uint64
	for i := range len(bytes) {
		if l.bigEndian {
			word = word<<8 | uint64(bytes[i])
		} else {
			word |= uint64(bytes[i]) << (8 * i)
		}
	}
	switch unused := 64 - 8*min(l.size, 8); {
	case l.option == 'f':
		return lua.LNumber(math.Float32frombits(uint32(word)))
	case l.option == 'd':
		return lua.LNumber(math.Float64frombits(word))
	case l.option >= 'a':
		return lua.LNumber(int64(word<<unused) >> unused)
	}
	return lua.LNumber(word)
}

func structUnpack(c sandbox.Call) int {
	l, data, offset := newLayout(c), c.String(2), c.OptInt(3, 1)-1
	if offset < 0 {
		return c.BadArg(3, "offset must be 1 or greater")
	}
	var values []lua.LValue
	for l.next() {
		if offset += l.padding(offset); l.option == 'c' && l.size == 0 {
			l.size, values = takeLength(c, values)
		}
		if offset+l.size > len(data) {
			return c.BadArg(2, "data string too short")
		}
		switch field := data[offset : offset+l.size]; l.option {
		case 'x':
		case 'c':
			values = append(values, c.NewString(field))
		case 's':
			text, _, ended := strings.Cut(data[offset:], "\x00")
			if !ended {
				return c.Fail("unfinished string in data")
			}
			values, l.size = append(values, c.NewString(text)), len(text)+1
		default:
			values = append(values, l.decode(field))
		}
		c.Allocate(valueSize)
		offset += l.size
	}
	return c.Return(append(values, lua.LNumber(offset+1))...)
}

// valueSize is what a value takes in a list that grows.
const valueSize = 48

// takeLength removes the last value, which is the length of a field "c0".
func takeLength(c sandbox.Call, values []lua.LValue) (int, []lua.LValue) {
	if last := len(values) - 1; last >= 0 {
		if n, ok := c.ToNumber(values[last]); ok && n >= 0 && n <= math.MaxInt32 {
			return int(n), values[:last]
		} else if ok {
			c.BadArg(2, "data string too short")
		}
	}
	return c.Fail("format 'c0' needs a previous size"), nil
}

func structSize(c sandbox.Call) int {
	size := 0
	for l := newLayout(c); l.next(); size += l.padding(size) + l.size {
		if l.option == 's' {
			return c.BadArg(1, "option 's' has no fixed size")
		}
		if l.option == 'c' && l.size == 0 {
			return c.BadArg(1, "option 'c0' has no fixed size")
		}
	}
	return c.Return(lua.LNumber(size))
}
