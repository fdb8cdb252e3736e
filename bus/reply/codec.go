package reply

import "github.com/pushgrid/pushgrid/bus/wire"

// EndOfItems follows the last item of a value. On the bus a value is its Kind, and then a
// number, bytes, or items. Items come after a count of those to expect, which may be too low.
const EndOfItems = 0xff

// MaxDepth is how deep items may be nested.
const MaxDepth = 1000

// Append appends v as the bus carries it.
func (v *Value) Append(dst []byte) []byte {
	dst = append(dst, byte(v.Kind))
	switch {
	case v.Kind == KindNull, v.Kind == KindNullArray:
		return dst
	case v.Kind == KindInt, v.Kind == KindBool:
		return wire.AppendInt(dst, v.Int)
	case !v.Kind.HasItems():
		return wire.AppendBytes(dst, v.Bytes)
	}
	dst = wire.AppendUint(dst, uint64(len(v.Items)))
	for i := range v.Items {
		dst = v.Items[i].Append(dst)
	}
	return append(dst, EndOfItems)
}

// Size returns the bytes of all the strings in v, which Append would copy.
func (v *Value) Size() int {
	size := len(v.Bytes)
	for i := range v.Items {
		size += v.Items[i].Size()
	}
	return size
}

// Read reads a value, whose bytes are r's.
func Read(r *wire.Reader) Value { return read(r, Kind(r.Byte()), 0) }

func read(r *wire.Reader, kind Kind, depth int) Value {
	v := Value{Kind: kind}
	switch {
	case kind == KindNull, kind == KindNullArray:
	case kind == KindInt, kind == KindBool:
		v.Int = r.Int()
	case !kind.HasItems():
		v.Bytes = r.Bytes()
	default:
		v.Items = make([]Value, 0, min(r.Index(), r.Len()>>min(4*depth, 32)+fewItems))
		for kind := r.Byte(); kind != EndOfItems && r.Err() == nil && depth <= MaxDepth; kind = r.Byte() {
			v.Items = append(v.Items, read(r, Kind(kind), depth+1))
		}
	}
	return v
}

// A count is believed only as far as the bytes could bear it out, at every depth together,
// or if it is of fewItems.
const fewItems = 8

// Decode returns the value in the result of a command.
func Decode(encoded []byte) Value {
	r := wire.NewReader(encoded)
	if v := Read(&r); r.Err() == nil {
		return v
	}
	return Error("ERR the command has run, but its reply cannot be read")
}
