package sandbox

import (
	"sort"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openTable() {
	m.SetGlobal("table", m.Library(map[string]Func{
		"concat":   tableConcat,
		"foreach":  tableForEach,
		"foreachi": tableForEachItem,
		"getn":     func(c Call) int { return c.Return(lua.LNumber(c.Length(c.table()))) },
		"insert":   tableInsert,
		"maxn":     tableMaxN,
		"remove":   tableRemove,
		"setn":     func(c Call) int { return c.Fail("'setn' is obsolete") },
		"sort":     tableSort,
	}, nil))
}

func tableConcat(c Call) int {
	t, separator, joined := c.table(), c.optString(2, ""), c.NewBuffer()
	for i, last := c.OptInt(3, 1), c.OptInt(4, c.Length(t)); i <= last; i++ {
		item, ok := c.ToString(Item(t, i))
		if !ok {
			return c.Fail("invalid value (%s) at index %d in table for 'concat'", Item(t, i).Type(), i)
		}
		if joined.Add(item); i < last {
			joined.Add(separator)
		}
	}
	return c.Return(joined.Value())
}

func tableForEach(c Call) int {
	t, visit := c.table(), c.function(2)
	for key, value := range c.Pairs(t) {
		if result := c.invoke(visit, key, value); result != lua.LNil {
			return c.Return(result)
		}
	}
	return 0
}

func tableForEachItem(c Call) int {
	t, visit := c.table(), c.function(2)
	for i := range c.Length(t) {
		if result := c.invoke(visit, lua.LNumber(i+1), Item(t, i+1)); result != lua.LNil {
			return c.Return(result)
		}
	}
	return 0
}

func tableInsert(c Call) int {
	t := c.writable()
	at := c.Length(t) + 1
	switch c.Args() {
	case 2:
	case 3:
		wanted := c.Int(2)
		for ; at > wanted; at-- {
			c.SetItem(t, at, Item(t, at-1))
		}
		at = wanted
	default:
		return c.Fail("wrong number of arguments to 'insert'")
	}
	c.SetItem(t, at, c.Arg(c.Args()))
	return 0
}

func tableRemove(c Call) int {
	t := c.writable()
	last := c.Length(t)
	at := c.OptInt(2, last)
	if at < 1 || at > last {
		return 0
	}
	removed := Item(t, at)
	for ; at < last; at++ {
		c.SetItem(t, at, Item(t, at+1))
	}
	c.SetItem(t, last, lua.LNil)
	return c.Return(removed)
}

func tableMaxN(c Call) int {
	var greatest lua.LNumber
	for key := range c.Pairs(c.table()) {
		if n, ok := key.(lua.LNumber); ok {
			greatest = max(greatest, n)
		}
	}
	return c.Return(greatest)
}

func tableSort(c Call) int {
	t := c.writable()
	less := c.thread.LessThan
	if c.Arg(2) != lua.LNil {
		compare := c.function(2)
		less = func(a, b lua.LValue) bool { return lua.LVAsBool(c.invoke(compare, a, b)) }
	}
	count := c.Length(t)
	c.Allocate(count * itemSize)
	items := make([]lua.LValue, count)
	for i := range items {
		items[i] = Item(t, i+1)
	}
	sort.Slice(items, func(i, j int) bool {
		c.Spend(1 + c.longest/bytesPerStep)
		return less(items[i], items[j])
	})
	for i, item := range items {
		c.SetItem(t, i+1, item)
	}
	return 0
}
