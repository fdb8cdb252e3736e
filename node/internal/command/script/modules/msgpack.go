package modules

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// MessagePack's tags. One that takes a number of 1, 2, 4 or 8 bytes is followed by those for the wider ones.
const (
	tagFixMap   = 0x80
	tagFixArray = 0x90
	tagFixStr   = 0xa0
	tagNil      = 0xc0
	tagFalse    = 0xc2
	tagTrue     = 0xc3
	tagFloat32  = 0xca
	tagFloat64  = 0xcb
	tagUint8    = 0xcc
	tagInt8     = 0xd0
	tagStr8     = 0xd9
	tagArray16  = 0xdc
	tagMap16    = 0xde
	tagNegative = 0xe0
)

const (
	// Tables that lie deeper than maxPackDepth are packed as nil, which ends a cycle.
	maxPackDepth   = 16
	maxUnpackDepth = 4000
)

func installMessagePack(m *sandbox.Machine) {
	m.SetGlobal("cmsgpack", m.Library(map[string]sandbox.Func{
		"pack":         pack,
		"unpack":       func(c sandbox.Call) int { return unpack(c, 0, 0) },
		"unpack_one":   func(c sandbox.Call) int { return unpack(c, 1, c.OptInt(2, 0)) },
		"unpack_limit": func(c sandbox.Call) int { return unpack(c, c.Int(2), c.OptInt(3, 0)) },
	}, map[string]lua.LValue{"_NAME": lua.LString("cmsgpack"), "_VERSION": lua.LString("lua-cmsgpack 0.4.0")}))
}

type packer struct {
	sandbox.Call
	out *sandbox.Buffer
}

func pack(c sandbox.Call) int {
	if c.Args() == 0 {
		return c.BadArg(0, "MessagePack pack needs input.")
	}
	p := packer{c, c.NewBuffer()}
	for n := 1; n <= c.Args(); n++ {
		p.value(c.Arg(n), 0)
	}
	return c.Return(p.out.Value())
}

func (p packer) value(value lua.LValue, depth int) {
	p.Spend(2)
	switch v := value.(type) {
	case lua.LBool:
		if v {
			p.out.AddBytes(tagTrue)
		} else {
			p.out.AddBytes(tagFalse)
		}
	case lua.LNumber:
		p.number(float64(v))
	case lua.LString:
		p.header(len(v), tagFixStr, 32, tagStr8, 1)
		p.out.Add(string(v))
	case *lua.LTable:
		p.table(v, depth)
	default:
		p.out.AddBytes(tagNil)
	}
}

func (p packer) tagged(tag byte, word uint64, width int) {
	p.out.AddBytes(tag)
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		p.out.AddBytes(byte(word >> shift))
	}
}

// header writes a count within the fixed tag if it is below limit, or else in the fewest bytes from width up.
func (p packer) header(count int, fixed byte, limit int, tag byte, width int) {
	if count < limit {
		p.out.AddBytes(fixed | byte(count))
		return
	}
	for ; width < 8 && count>>(8*width) != 0; width *= 2 {
		tag++
	}
	p.tagged(tag, uint64(count), width)
}

func (p packer) number(n float64) {
	switch whole := sandbox.Truncate(n); {
	case float64(whole) != n && float64(float32(n)) == n:
		p.tagged(tagFloat32, uint64(math.Float32bits(float32(n))), 4)
	case float64(whole) != n:
		p.tagged(tagFloat64, math.Float64bits(n), 8)
	case whole >= 0:
		p.header(int(whole), 0, 128, tagUint8, 1)
	case whole >= -32:
		p.out.AddBytes(byte(whole))
	default:
		tag, width := byte(tagInt8), 1
		for ; whole>>(8*width-1) != -1; width *= 2 {
			tag++
		}
		p.tagged(tag, uint64(whole), width)
	}
}

func (p packer) table(t *lua.LTable, depth int) {
	if depth == maxPackDepth {
		p.out.AddBytes(tagNil)
		return
	}
	count, last, indexed := survey(p.Call, t)
	if indexed && last == count {
		p.header(count, tagFixArray, 16, tagArray16, 2)
		for i := 1; i <= count; i++ {
			p.value(sandbox.Item(t, i), depth+1)
		}
		return
	}
	p.header(count, tagFixMap, 16, tagMap16, 2)
	for key, value := range p.Pairs(t) {
		p.value(key, depth+1)
		p.value(value, depth+1)
	}
}

// survey counts a table's keys, and says whether all are indexes, and which is the last.
func survey(c sandbox.Call, t *lua.LTable) (count, last int, indexed bool) {
	indexed = true
	for key := range c.Pairs(t) {
		n, _ := key.(lua.LNumber)
		if count++; n >= 1 && n <= math.MaxInt32 && n == lua.LNumber(int(n)) {
			last = max(last, int(n))
		} else {
			indexed = false
		}
	}
	return count, last, indexed
}

type unpacker struct {
	sandbox.Call
	rest string
}

// unpack returns all values if limit and offset are 0. Otherwise it returns the offset at
// which to go on, or -1 at the end, and then up to limit values.
func unpack(c sandbox.Call, limit, offset int) int {
	data := c.String(1)
	switch {
	case offset < 0 || limit < 0:
		return c.Fail("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	case offset > len(data):
		return c.Fail("Start offset %d greater than input length %d.", offset, len(data))
	}
	all := limit == 0 && offset == 0
	u, values := unpacker{c, data[offset:]}, []lua.LValue{lua.LNumber(-1)}
	for u.rest != "" && (all || len(values) <= limit) {
		c.Allocate(valueSize)
		values = append(values, u.value(0))
	}
	if all {
		return c.Return(values[1:]...)
	}
	if u.rest != "" {
		values[0] = lua.LNumber(len(data) - len(u.rest))
	}
	return c.Return(values...)
}

func (u *unpacker) take(size uint64) (taken string) {
	if size > uint64(len(u.rest)) {
		u.Fail("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:size], u.rest[size:]
	return taken
}

func (u *unpacker) word(width uint64) (word uint64) {
	for _, b := range []byte(u.take(width)) {
		word = word<<8 | uint64(b)
	}
	return word
}

func (u *unpacker) value(depth int) lua.LValue {
	if u.Spend(2); depth > maxUnpackDepth {
		u.Abort(sandbox.ErrStack)
	}
	switch tag := u.word(1); {
	case tag < tagFixMap || tag >= tagNegative:
		return lua.LNumber(int8(tag))
	case tag < tagFixArray:
		return u.pairs(tag-tagFixMap, depth)
	case tag < tagFixStr:
		return u.items(tag-tagFixArray, depth)
	case tag < tagNil:
		return u.NewString(u.take(tag - tagFixStr))
	case tag == tagNil:
		return lua.LNil
	case tag == tagFalse || tag == tagTrue:
		return lua.LBool(tag == tagTrue)
	case tag == tagFloat32:
		return lua.LNumber(math.Float32frombits(uint32(u.word(4))))
	case tag == tagFloat64:
		return lua.LNumber(math.Float64frombits(u.word(8)))
	case tag-tagUint8 < 3:
		return lua.LNumber(u.word(1 << (tag - tagUint8)))
	case tag == tagUint8+3: // Lua's module reads this one as signed.
		return lua.LNumber(int64(u.word(8)))
	case tag-tagInt8 < 4:
		width := uint64(1) << (tag - tagInt8)
		return lua.LNumber(int64(u.word(width)<<(64-8*width)) >> (64 - 8*width))
	case tag-tagStr8 < 3:
		return u.NewString(u.take(u.word(1 << (tag - tagStr8))))
	case tag-tagArray16 < 2:
		return u.items(u.word(2<<(tag-tagArray16)), depth)
	case tag-tagMap16 < 2:
		return u.pairs(u.word(2<<(tag-tagMap16)), depth)
	}
	u.Fail("Bad data format in input.")
	return nil
}

func (u *unpacker) items(count uint64, depth int) lua.LValue {
	t := u.NewTable(int(min(count, 4)))
	for i := range int(count) {
		u.SetItem(t, i+1, u.value(depth+1))
	}
	return t
}

func (u *unpacker) pairs(count uint64, depth int) lua.LValue {
	t := u.NewTable(0)
	for range count {
		key := u.value(depth + 1)
		u.Store(t, key, u.value(depth+1))
	}
	return t
}
