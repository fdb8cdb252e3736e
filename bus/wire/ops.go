package wire

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Most operations and results use few of their fields. These flags say whether
// the rare ones follow.
const (
	opIsFull byte = 1 << iota
	// opIfString comes with opIsFull. Release 0.1.0, which has only strings, passes over it.
	opIfString
	opIsCompressed
	opHasSpaces
)

const (
	resultFound byte = 1 << iota
	resultApplied
	resultIsFull
	resultHasTraits
)

// AppendOps appends the operations of one call.
func AppendOps(dst []byte, ops []kv.Op) []byte {
	for i := range ops {
		op := &ops[i]
		dst = AppendBytes(AppendBytes(append(dst, byte(op.Kind)), op.Key), op.Value)
		spaces := op.Space|op.ToSpace != kv.MainSpace
		full := op.If != 0 || op.Number != 0 || op.Version != 0 || len(op.Expect) > 0 || op.Expiry != (kv.Expiry{}) || op.Kind.OnSegment()
		dst = append(dst, bit(full, opIsFull)|bit(op.If&kv.IfString != 0, opIfString)|bit(op.Compressed, opIsCompressed)|bit(spaces, opHasSpaces))
		if spaces {
			dst = append(dst, byte(op.Space), byte(op.ToSpace))
		}
		if !full {
			continue
		}
		dst = append(dst, byte(op.If), byte(op.Expiry.Mode))
		dst = AppendInt(AppendInt(dst, op.Expiry.Millis), op.Number)
		dst = AppendUint(AppendBytes(dst, op.Expect), op.Version)
		dst = AppendUint(AppendUint(dst, uint64(op.Segment)), uint64(op.Cursor))
	}
	return dst
}

// ReadOps appends to ops those in data. They are yet to be checked by kv.Locate.
func ReadOps(ops []kv.Op, data []byte) ([]kv.Op, error) {
	r := NewReader(data)
	for r.More() && len(ops) <= kv.MaxCallOps {
		ops = append(doubledIfFull(ops), kv.Op{})
		r.op(&ops[len(ops)-1])
	}
	return ops, r.Err()
}

// FirstOp returns as much of the first operation in data as can be read.
func FirstOp(data []byte) (op kv.Op) {
	r := NewReader(data)
	r.op(&op)
	return op
}

// op fills in an operation that is zero.
func (r *Reader) op(op *kv.Op) {
	op.Kind, op.Key, op.Value = kv.Kind(r.Byte()), r.Bytes(), r.Bytes()
	flags := r.Byte()
	if flags&opHasSpaces != 0 {
		op.Space, op.ToSpace = kv.Space(r.Byte()), kv.Space(r.Byte())
	}
	if op.Compressed = flags&opIsCompressed != 0; flags&opIsFull != 0 {
		op.If, op.Expiry.Mode = kv.Condition(r.Byte()), kv.ExpiryMode(r.Byte())
		if flags&opIfString != 0 {
			op.If |= kv.IfString
		}
		op.Expiry.Millis, op.Number = r.Int(), r.Int()
		op.Expect, op.Version = r.Bytes(), r.Uint()
		op.Segment, op.Cursor = r.Index(), kv.Position(r.Uint())
	}
}

// AppendResults appends the results of one call.
func AppendResults(dst []byte, results []kv.Result) []byte {
	for i := range results {
		res := &results[i]
		traits := kv.Traits{Type: res.Type, Compressed: res.Compressed}
		full := res.Code != kv.OK || res.Number != 0 || res.Cursor != 0 || len(res.Entries) > 0
		dst = append(dst, bit(res.Found, resultFound)|bit(res.Applied, resultApplied)|bit(full, resultIsFull)|
			bit(traits != kv.Traits{}, resultHasTraits))
		dst = AppendInt(AppendUint(AppendBytes(dst, res.Value), res.Version), res.Deadline)
		if traits != (kv.Traits{}) {
			dst = traits.AppendTraits(dst)
		}
		if !full {
			continue
		}
		dst = AppendUint(AppendInt(append(dst, byte(res.Code)), res.Number), uint64(res.Cursor))
		dst = AppendUint(dst, uint64(len(res.Entries)))
		for _, e := range res.Entries {
			dst = AppendEntry(dst, e)
		}
	}
	return dst
}

// ReadResults appends to results those in data.
func ReadResults(results []kv.Result, data []byte) ([]kv.Result, error) {
	r := NewReader(data)
	for r.More() && len(results) <= kv.MaxCallOps {
		flags := r.Byte()
		res := kv.Result{
			Found: flags&resultFound != 0, Applied: flags&resultApplied != 0,
			Value: r.Bytes(), Version: r.Uint(), Deadline: r.Int(),
		}
		if flags&resultHasTraits != 0 {
			traits := r.traits()
			res.Type, res.Compressed = traits.Type, traits.Compressed
		}
		if flags&resultIsFull != 0 {
			res.Code, res.Number, res.Cursor = r.Code(), r.Int(), kv.Position(r.Uint())
			n := r.Uint()
			res.Entries = slices.Grow(res.Entries, int(min(n, uint64(len(r.rest)/smallestEntry))))
			for ; n > 0 && !r.failed; n-- {
				res.Entries = append(res.Entries, kv.Entry{})
				r.entry(&res.Entries[len(res.Entries)-1])
			}
		}
		results = append(doubledIfFull(results), res)
	}
	return results, r.Err()
}

// smallestEntry is the size of an empty entry.
const smallestEntry = 4

// withTraits stands in the place of a key's length if the entry's traits come first.
const withTraits = kv.MaxKeySize + 1

// AppendEntry appends e.
func AppendEntry(dst []byte, e kv.Entry) []byte {
	if e.Traits != (kv.Traits{}) {
		dst = e.AppendTraits(AppendUint(dst, withTraits))
	}
	return AppendInt(AppendUint(AppendBytes(AppendBytes(dst, e.Key), e.Value), e.Version), e.Deadline)
}

// Entry reads what AppendEntry wrote.
func (r *Reader) Entry() (e kv.Entry) {
	r.entry(&e)
	return e
}

// entry fills in one that is zero.
func (r *Reader) entry(e *kv.Entry) {
	keySize := r.Uint()
	if keySize == withTraits {
		e.Traits, keySize = r.traits(), r.Uint()
	}
	e.Key, e.Value, e.Version, e.Deadline = r.take(keySize), r.Bytes(), r.Uint(), r.Int()
	if len(e.Key) > kv.MaxKeySize || len(e.Value) > kv.MaxValueSize {
		r.fail()
	}
}

func (r *Reader) traits() kv.Traits {
	traits, known := kv.ReadTraits([...]byte{r.Byte(), r.Byte()})
	if !known {
		r.fail()
		return kv.Traits{}
	}
	return traits
}

// Code reads a kv.Code from one byte. It need not be one that this version knows.
func (r *Reader) Code() kv.Code { return kv.Code(r.Byte()) }

// doubledIfFull spares a long list most of its moves: append would add only a quarter.
func doubledIfFull[T any](list []T) []T {
	if len(list) < cap(list) {
		return list
	}
	return slices.Grow(list, len(list)+1)
}
