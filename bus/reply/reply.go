// Package reply has the values that commands answer with. They belong to no
// encoding: each front end gives them its own.
package reply

// Kind says what a Value is, and so which of its fields count.
type Kind uint8

// The kinds of values. Their numbers are part of the results of operations.
const (
	// KindNull is the absence of a string, and KindNullArray that of an array.
	KindNull Kind = iota
	KindNullArray
	// KindInt has Int.
	KindInt
	// KindBulk has any Bytes, and KindText a report that is to be shown as it is.
	KindBulk
	KindText
	// KindStatus and KindError have one line in Bytes. An error's first word is its code.
	KindStatus
	KindError
	// KindArray and KindSet have Items. In KindMap they are keys and values in turn.
	KindArray
	KindSet
	KindMap
	// KindBool has 0 or 1 in Int. KindDouble and KindBigNumber have a number's text in Bytes,
	// and KindVerbatim has three letters of format, a colon and the text.
	KindBool
	KindDouble
	KindBigNumber
	KindVerbatim
	// KindPairs and KindNamed have the halves of pairs in turn in Items. How they look
	// depends on the version of the protocol: see Value.In.
	KindPairs
	KindNamed
)

// HasItems reports whether a value of kind k is made of others.
func (k Kind) HasItems() bool {
	return k == KindArray || k == KindSet || k == KindMap || k == KindPairs || k == KindNamed
}

// Value is a reply. Its bytes may be those of a command's arguments or results, so
// they last no longer than these and are not to be changed.
type Value struct {
	Kind  Kind
	Int   int64
	Bytes []byte
	Items []Value
}

// Replies that never vary.
var (
	OK        = Status("OK")
	Null      = Value{Kind: KindNull}
	NullArray = Value{Kind: KindNullArray}
)

// Int returns an integer.
func Int[N int | int64](n N) Value { return Value{Kind: KindInt, Int: int64(n)} }

// Bool returns the integer 1 or 0.
func Bool(b bool) Value {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Bulk returns a string of any bytes, which it does not copy.
func Bulk(b []byte) Value { return Value{Kind: KindBulk, Bytes: b} }

// String is Bulk for text.
func String(s string) Value { return Bulk([]byte(s)) }

// Text returns a report.
func Text(s string) Value { return Value{Kind: KindText, Bytes: []byte(s)} }

// Status returns a simple string.
func Status(s string) Value { return Value{Kind: KindStatus, Bytes: []byte(s)} }

// Error returns an error.
func Error(s string) Value { return Value{Kind: KindError, Bytes: []byte(s)} }

// Array returns a list of items.
func Array(items ...Value) Value { return Value{Kind: KindArray, Items: items} }

// Set returns items whose order means nothing.
func Set(items ...Value) Value { return Value{Kind: KindSet, Items: items} }

// Map returns pairs of a key and a value.
func Map(pairs ...Value) Value { return Value{Kind: KindMap, Items: pairs} }

// Pairs returns pairs whose order counts, such as members with their scores.
func Pairs(halves ...Value) Value { return Value{Kind: KindPairs, Items: halves} }

// Named returns pairs of a name and what it stands for, such as streams with their entries.
func Named(halves ...Value) Value { return Value{Kind: KindNamed, Items: halves} }

// In returns v in the shape that it has in a version of the protocol, 2 or 3:
//
//	         2                 3
//	Pairs    [a b c d]         [[a b] [c d]]
//	Named    [[a b] [c d]]     {a: b, c: d}
//
// Other kinds, and the items of these, stay as they are.
func (v Value) In(protocol int) Value {
	switch {
	case v.Kind != KindPairs && v.Kind != KindNamed:
		return v
	case v.Kind == KindPairs && protocol == 2:
		return Array(v.Items...)
	case v.Kind == KindNamed && protocol != 2:
		return Map(v.Items...)
	}
	pairs := make([]Value, len(v.Items)/2)
	for i := range pairs {
		pairs[i] = Array(v.Items[2*i : 2*i+2]...)
	}
	return Array(pairs...)
}

// Each returns the reply that as gives for each of list.
func Each[T any](list []T, as func(T) Value) []Value {
	items := make([]Value, len(list))
	for i := range list {
		items[i] = as(list[i])
	}
	return items
}
