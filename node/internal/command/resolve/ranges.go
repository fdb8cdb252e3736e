package resolve

import (
	"bytes"
	"encoding/binary"
	"weak"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Range is the places from First to Last. Negative ones count from the end.
type Range struct{ First, Last int64 }

// Within returns the places that g comes to among so many, from one up to another.
func (g Range) Within(size int64) (from, to int64) {
	if g.First < 0 {
		g.First = max(size+g.First, 0)
	}
	if g.Last < 0 {
		g.Last = max(size+g.Last, 0)
	}
	if g.Last = min(g.Last, size-1); g.First > g.Last {
		return 0, 0
	}
	return g.First, g.Last + 1
}

// Backward reports whether g counts from the end, and ends before it begins. For most
// commands it is then empty, even if both places lie before the first.
func (g Range) Backward() bool { return g.Last < g.First && g.First < 0 }

// Of returns the bytes of value in g.
func (g Range) Of(value []byte) []byte {
	if g.Backward() {
		return nil
	}
	from, to := g.Within(int64(len(value)))
	return value[from:to]
}

// Encode returns g as the Value of a kv.Get.
func (g Range) Encode() []byte { return binary.AppendVarint(binary.AppendVarint(nil, g.First), g.Last) }

// get does a kv.Get.
func (e *Resolver) get(op *kv.Op, d *draft, r *kv.Result) {
	if r.Value, r.Compressed = d.Value, d.Compressed; len(op.Value) > 0 {
		first, n := binary.Varint(op.Value)
		last, m := binary.Varint(op.Value[max(n, 0):])
		plain, ok := e.expanded(d)
		switch r.Value, r.Compressed = nil, false; {
		case n <= 0 || m <= 0:
			r.Code = kv.ErrInvalid
		case !ok:
			r.Code = kv.ErrDamaged
		default:
			r.Value, r.Applied = Range{first, last}.Of(plain), true
		}
	}
	if op.Number > 0 && int64(kv.PlainSize(r.Value, r.Compressed)) > op.Number {
		e.out.Code = kv.ErrCallTooLarge
	}
}

// expansion is a compressed value with its plain bytes.
type expansion struct{ compressed, plain []byte }

// expanded is draft.plain for bytes that will not be changed. A value of which one part is
// read is likely to have others read, so the last is kept until the collector runs.
func (e *Resolver) expanded(d *draft) (plain []byte, ok bool) {
	if !d.Compressed {
		return d.Value, true
	}
	e.work += len(d.Value)
	if last := e.lastExpansion.Value(); last != nil && bytes.Equal(last.compressed, d.Value) {
		return last.plain, true
	}
	if plain, ok = d.plain(); ok {
		e.lastExpansion = weak.Make(&expansion{bytes.Clone(d.Value), plain})
	}
	return plain, ok
}
