package sandbox

import (
	"iter"
	"math"
	"reflect"

	lua "github.com/yuin/gopher-lua"
)

// gopher-lua keeps every index below MaxArrayIndex in an array, which it fills up to that
// index. Greater ones are hashed, so that a table indexed by ids stays small.
const maxArrayIndex = 1 << 14

func init() { lua.MaxArrayIndex = maxArrayIndex }

// What the parts of a table take, with their share of the room to grow.
const (
	tableSize = 144
	itemSize  = 48
	fieldSize = 192
	// A table that was made without an array, or without a map of names, gets a large one.
	lateArraySize = 512
	lateNamesSize = 1536
	// indexSize is for the order of a table's fields, and comes with the first.
	indexSize = 512
)

// A table does not say what it has allocated.
var arrayField, namesField, orderField = tableField("array"), tableField("strdict"), tableField("keys")

func tableField(name string) func(*lua.LTable) reflect.Value {
	field, _ := reflect.TypeFor[lua.LTable]().FieldByName(name)
	index := field.Index[0]
	return func(t *lua.LTable) reflect.Value { return reflect.ValueOf(t).Elem().Field(index) }
}

func inArray(key lua.LValue) (int, bool) {
	n, ok := key.(lua.LNumber)
	return int(n), ok && n >= 1 && n < maxArrayIndex && n == lua.LNumber(int(n))
}

// NewTable returns a table with room for so many items.
func (m *Machine) NewTable(items int) *lua.LTable {
	m.Allocate(tableSize)
	return m.origin.CreateTable(min(items, maxArrayIndex), 1)
}

// Item returns t[i], without metamethods.
func Item(t *lua.LTable, i int) lua.LValue {
	if i >= 1 && i < maxArrayIndex {
		return t.RawGetInt(i)
	}
	return t.RawGetH(lua.LNumber(i))
}

// SetItem is Set for an index.
func (m *Machine) SetItem(t *lua.LTable, i int, value lua.LValue) {
	if i < 1 || i >= maxArrayIndex {
		m.Set(t, lua.LNumber(i), value)
		return
	}
	m.Spend(1)
	switch array := arrayField(t); {
	case i <= array.Len():
		if value == lua.LNil {
			m.holes++
		}
	case value == lua.LNil:
		return
	case array.IsNil():
		m.Allocate(lateArraySize)
		fallthrough
	default:
		m.Allocate((i - array.Len()) * itemSize)
		m.holes += i - array.Len() - 1
	}
	t.RawSetInt(i, value)
}

// Set assigns to t[key] without metamethods. The key must be neither nil nor NaN.
func (m *Machine) Set(t *lua.LTable, key, value lua.LValue) {
	if i, ok := inArray(key); ok {
		m.SetItem(t, i, value)
		return
	}
	m.Spend(2)
	switch present := t.RawGetH(key) != lua.LNil; {
	case present && value == lua.LNil:
		m.holes++
	case value == lua.LNil:
		return
	case !present:
		size := fieldSize
		if orderField(t).IsNil() {
			size += indexSize
		}
		if key.Type() == lua.LTString && namesField(t).IsNil() {
			size += lateNamesSize
		}
		m.Allocate(size)
	}
	t.RawSetH(key, value)
}

// Store is Set for a key that may be invalid.
func (c Call) Store(t *lua.LTable, key, value lua.LValue) {
	c.checkKey(key)
	c.Set(t, key, value)
}

func (c Call) checkKey(key lua.LValue) {
	if key == lua.LNil {
		c.Fail("table index is nil")
	}
	if n, ok := key.(lua.LNumber); ok && math.IsNaN(float64(n)) {
		c.Fail("table index is NaN")
	}
}

// writable returns the first argument, which must be a table that the script may change.
func (c Call) writable() *lua.LTable {
	t := c.table()
	if c.readOnly[t] {
		c.Raise(lua.LString(readOnlyTable))
	}
	return t
}

// Length is the # of a table: an index that is in use while the next is not, or 0.
func (m *Machine) Length(t *lua.LTable) int {
	used, free := 0, arrayField(t).Len()
	if free == 0 || Item(t, free) != lua.LNil {
		if free < maxArrayIndex-1 {
			return free
		}
		for used, free = free, free+1; Item(t, free) != lua.LNil && free < math.MaxInt32/2; {
			used, free = free, 2*free
		}
	}
	for free-used > 1 {
		m.Spend(1)
		if middle := (used + free) / 2; Item(t, middle) == lua.LNil {
			free = middle
		} else {
			used = middle
		}
	}
	return used
}

func (m *Machine) next(t *lua.LTable, key lua.LValue) (_, _ lua.LValue) {
	m.Spend(2 + m.holes/4 + m.longest/bytesPerStep*min(m.holes, 1<<10))
	return t.Next(key)
}

// Pairs returns a table's items in order, and then its fields as they were added.
func (m *Machine) Pairs(t *lua.LTable) iter.Seq2[lua.LValue, lua.LValue] {
	return func(yield func(key, value lua.LValue) bool) {
		for key, value := m.next(t, lua.LNil); key != lua.LNil && yield(key, value); {
			key, value = m.next(t, key)
		}
	}
}
