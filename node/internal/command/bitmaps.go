package command

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// A bitmap is a string, whose first bit is the highest of its first byte.

func bitmapCommands() []Command {
	return []Command{
		{Name: "getbit", Arity: 3, Flags: Reads, Keys: OneKey, Eval: getbit},
		{Name: "setbit", Arity: 4, Flags: Writes, Keys: OneKey, Eval: setbit},
		{Name: "bitcount", Arity: -2, Flags: Reads, Keys: OneKey, Eval: bitcount},
		{Name: "bitpos", Arity: -3, Flags: Reads, Keys: OneKey, Eval: bitpos},
		{Name: "bitop", Arity: -4, Flags: Writes | Indivisible, Keys: KeyRange{first: 2, last: -1, step: 1}, Eval: bitop},
		{Name: "bitfield", Arity: -2, Flags: Writes, Keys: OneKey, Eval: bitfield},
		{Name: "bitfield_ro", Arity: -2, Flags: Reads, Keys: OneKey, Eval: bitfieldRO},
	}
}

const (
	errBitOffset = Refusal("ERR bit offset is not an integer or out of range")
	// bitOffsets is how many Valkey has. Those past the longest string can only be read.
	bitOffsets = 1 << 32
)

// bitOffsetArg reads a number of fields of a width, and returns it in bits.
func bitOffsetArg(arg []byte, width int64) (int64, error) {
	n, ok := resolve.ParseInt(arg)
	if !ok || n < 0 || n >= bitOffsets || n*width >= bitOffsets {
		return 0, errBitOffset
	}
	return n * width, nil
}

func getbit(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	offset, err := bitOffsetArg(args[2], 1)
	if err != nil {
		return reply.Value{}, err
	}
	s, err := k.Bytes(args[1])
	if err != nil {
		return reply.Value{}, err
	}
	return reply.Int(bitField{offset: offset, width: 1}.read(&s)), nil
}

func setbit(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	offset, err := bitOffsetArg(args[2], 1)
	if err != nil {
		return reply.Value{}, err
	}
	bit, ok := resolve.ParseInt(args[3])
	if !ok || bit&^1 != 0 {
		return reply.Value{}, Refusal("ERR bit is not an integer or out of range")
	}
	s, err := k.Bytes(args[1])
	if err != nil {
		return reply.Value{}, err
	}
	f := bitField{offset: offset, width: 1}
	old := f.read(&s)
	if old != bit || s.Len() < f.end() {
		err = f.write(&s, bit)
	}
	return reply.Int(old), err
}

// bitRange is the part of a bitmap that BITCOUNT or BITPOS looks at.
type bitRange struct {
	resolve.Range
	// inBits says that the places are not bytes.
	inBits bool
}

// parseBitRange reads up to three arguments: the first place, the last, and their unit.
func parseBitRange(args [][]byte) (g bitRange, err error) {
	if g.Last = -1; len(args) > 3 {
		return g, ErrSyntax
	}
	if len(args) > 0 {
		if g.First, err = intArg(args[0]); err != nil {
			return g, err
		}
	}
	if len(args) > 2 {
		if g.inBits = IsWord(args[2], "bit"); !g.inBits && !IsWord(args[2], "byte") {
			return g, ErrSyntax
		}
	}
	if len(args) > 1 {
		g.Last, err = intArg(args[1])
	}
	return g, err
}

// bitsOf returns the bits that g comes to in a bitmap, from one up to another.
func (g bitRange) bitsOf(bitmap []byte) (from, to int64) {
	if g.inBits {
		return g.Within(8 * int64(len(bitmap)))
	}
	from, to = g.Within(int64(len(bitmap)))
	return 8 * from, 8 * to
}

// wordAt returns the 64 bits from a multiple of 64 on, each xored with flip's. Those that do not
// lie from one place up to another are 0.
func wordAt(bitmap []byte, at, from, to int64, flip uint64) uint64 {
	if from <= at && at+64 <= to {
		return binary.BigEndian.Uint64(bitmap[at/8:]) ^ flip
	}
	var padded [8]byte
	copy(padded[:], bitmap[at/8:])
	const all = ^uint64(0)
	return (binary.BigEndian.Uint64(padded[:]) ^ flip) & (all >> max(from-at, 0)) & (all << max(at+64-to, 0))
}

func bitcount(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	g, err := parseBitRange(args[2:])
	if err != nil {
		return reply.Value{}, err
	}
	bitmap, err := k.String(args[1])
	if err != nil || g.Backward() {
		return reply.Int(0), err
	}
	from, to := g.bitsOf(bitmap)
	k.Spend(int((to - from) / 8))
	count := 0
	for at := from &^ 63; at < to; at += 64 {
		count += bits.OnesCount64(wordAt(bitmap, at, from, to, 0))
	}
	return reply.Int(int64(count)), nil
}

func bitpos(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	bit, err := intArg(args[2])
	if err != nil {
		return reply.Value{}, err
	}
	if bit&^1 != 0 {
		return reply.Value{}, Refusal("ERR The bit argument must be 1 or 0.")
	}
	g, err := parseBitRange(args[3:])
	if err != nil {
		return reply.Value{}, err
	}
	s, err := k.Bytes(args[1])
	if err != nil || !s.Exists() { // An absent key is zeros without end.
		return reply.Int(-bit), err
	}
	bitmap := s.All()
	from, to := g.bitsOf(bitmap)
	for at := from &^ 63; at < to; at += 64 {
		if word := wordAt(bitmap, at, from, to, uint64(bit-1)); word != 0 {
			k.Spend(int(max(at-from, 0) / 8))
			return reply.Int(at + int64(bits.LeadingZeros64(word))), nil
		}
	}
	k.Spend(int((to - from) / 8))
	if open := len(args) < 5; open && bit == 0 && from < to { // Zeros follow a string's end.
		return reply.Int(to), nil
	}
	return reply.Int(-1), nil
}

// A combiner joins a bitmap to a result that is at least as long.
type combiner func(result, bitmap []byte)

func bitop(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	var combine combiner
	not := IsWord(args[1], "not")
	switch {
	case IsWord(args[1], "and"):
		combine = andBytes
	case IsWord(args[1], "or"):
		combine = orBytes
	case IsWord(args[1], "xor"):
		combine = func(result, bitmap []byte) { subtle.XORBytes(result, result, bitmap) }
	case !not:
		return reply.Value{}, ErrSyntax
	case len(args) != 4:
		return reply.Value{}, Refusal("ERR BITOP NOT must be called with a single source key.")
	}
	k.Type(args[2]) // All the keys are then fetched at once.
	sources, size := make([]resolve.Bytes, len(args)-3), 0
	for i, key := range args[3:] {
		var err error
		if sources[i], err = k.Bytes(key); err != nil {
			return reply.Value{}, err
		}
		size = max(size, sources[i].Len())
	}
	if size == 0 {
		k.Remove(args[2])
		return reply.Int(0), nil
	}
	k.Spend(size * len(sources))
	result := make([]byte, size)
	copy(result, sources[0].All())
	for _, s := range sources[1:] {
		combine(result, s.All())
	}
	if not {
		eachWord(result, result, func(word, _ uint64) uint64 { return ^word })
	}
	k.PutString(args[2], result)
	return reply.Int(int64(size)), nil
}

func andBytes(result, bitmap []byte) {
	eachWord(result, bitmap, func(a, b uint64) uint64 { return a & b })
	clear(result[len(bitmap):])
}

func orBytes(result, bitmap []byte) {
	eachWord(result, bitmap, func(a, b uint64) uint64 { return a | b })
}

// eachWord applies a bitwise operator to as much of result as bitmap covers.
func eachWord(result, bitmap []byte, operator func(a, b uint64) uint64) {
	order := binary.NativeEndian
	for ; len(bitmap) >= 8; result, bitmap = result[8:], bitmap[8:] {
		order.PutUint64(result, operator(order.Uint64(result), order.Uint64(bitmap)))
	}
	for i, b := range bitmap {
		result[i] = byte(operator(uint64(result[i]), uint64(b)))
	}
}
