package command

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// bitField is an integer within a bitmap. It has up to 64 bits if it is signed, and else up to 63.
type bitField struct {
	offset, width int64
	signed        bool
}

// fieldBytes is how many a field may lie in.
const fieldBytes = 9

// end returns the length of the shortest bitmap that has all of f.
func (f bitField) end() int { return int((f.offset + f.width + 7) / 8) }

func (f bitField) read(s *resolve.Bytes) int64 {
	var part [fieldBytes]byte
	s.ReadAt(part[:], int(f.offset/8))
	skip := f.offset % 8
	word := binary.BigEndian.Uint64(part[:])<<skip | uint64(part[8])>>(8-skip)
	return f.wrap(int64(word >> (64 - f.width)))
}

func (f bitField) write(s *resolve.Bytes, value int64) error {
	var part [fieldBytes]byte
	first := int(f.offset / 8)
	s.ReadAt(part[:], first)
	skip, mask, word := f.offset%8, ^uint64(0)<<(64-f.width), uint64(value)<<(64-f.width)
	binary.BigEndian.PutUint64(part[:], binary.BigEndian.Uint64(part[:])&^(mask>>skip)|word>>skip)
	part[8] = part[8]&^byte(mask<<(8-skip)) | byte(word<<(8-skip))
	return s.WriteAt(part[:f.end()-first], first)
}

// wrap returns the number that the lowest bits of n are in f.
func (f bitField) wrap(n int64) int64 {
	spare := 64 - f.width
	if f.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

func (f bitField) limits() (least, most int64) {
	if f.signed {
		most = math.MaxInt64 >> (64 - f.width)
		return -most - 1, most
	}
	return 0, math.MaxInt64 >> (63 - f.width)
}

func parseBitField(kind, offset []byte) (f bitField, err error) {
	var ok bool
	if len(kind) > 0 {
		f.width, ok = resolve.ParseInt(kind[1:])
		f.signed = kind[0] == 'i'
	}
	if !ok || f.width < 1 || f.width > 64 || !f.signed && (kind[0] != 'u' || f.width == 64) {
		return f, Refusal("ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is.")
	}
	if len(offset) > 0 && offset[0] == '#' {
		f.offset, err = bitOffsetArg(offset[1:], f.width)
	} else {
		f.offset, err = bitOffsetArg(offset, 1)
	}
	return f, err
}

// overflow says what becomes of a number that its field cannot hold.
type overflow uint8

const (
	wrapAround overflow = iota
	saturate
	leaveAsItIs
)

var overflowNames = []string{wrapAround: "wrap", saturate: "sat", leaveAsItIs: "fail"}

// fieldStep is one GET, SET or INCRBY of a BITFIELD.
type fieldStep struct {
	bitField
	sets, adds bool
	number     int64
	overflow   overflow
}

func parseFieldSteps(args [][]byte) (steps []fieldStep, err error) {
	policy := wrapAround
	for len(args) > 0 {
		step := fieldStep{sets: IsWord(args[0], "set"), adds: IsWord(args[0], "incrby"), overflow: policy}
		switch {
		case IsWord(args[0], "overflow") && len(args) >= 2:
			i := slices.IndexFunc(overflowNames, func(name string) bool { return IsWord(args[1], name) })
			if i < 0 {
				return nil, Refusal("ERR Invalid OVERFLOW type specified")
			}
			policy, args = overflow(i), args[2:]
			continue
		case IsWord(args[0], "get") && len(args) >= 3, step.writes() && len(args) >= 4:
		default:
			return nil, ErrSyntax
		}
		if step.bitField, err = parseBitField(args[1], args[2]); err != nil {
			return nil, err
		}
		if args = args[3:]; step.writes() {
			if step.number, err = intArg(args[0]); err != nil {
				return nil, err
			}
			args = args[1:]
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (step fieldStep) writes() bool { return step.sets || step.adds }

// outcome returns what a step that writes makes of a field's number, or false if it leaves it.
func (step fieldStep) outcome(old int64) (int64, bool) {
	least, most := step.limits()
	n := step.number
	// An unsigned field takes a negative number that it is set to for a very large one.
	above, below := n > most || n < 0 && !step.signed, n < least
	if step.adds {
		above, below = n > 0 && old > most-n, n < 0 && (old+n > old || old+n < least)
		n += old
	}
	switch {
	case !above && !below, step.overflow == wrapAround:
		return step.wrap(n), true
	case step.overflow == leaveAsItIs:
		return old, false
	case above:
		return most, true
	}
	return least, true
}

func (step fieldStep) take(s *resolve.Bytes) (_ reply.Value, err error) {
	old := step.read(s)
	if !step.writes() {
		return reply.Int(old), nil
	}
	n, fits := step.outcome(old)
	if n != old {
		err = step.write(s, n)
	}
	switch {
	case !fits:
		return reply.Null, nil
	case step.sets:
		return reply.Int(old), err
	}
	return reply.Int(n), err
}

func bitfield(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	steps, err := parseFieldSteps(args[2:])
	if err != nil {
		return reply.Value{}, err
	}
	return takeFieldSteps(k, args[1], steps)
}

func bitfieldRO(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	steps, err := parseFieldSteps(args[2:])
	switch {
	case err != nil:
		return reply.Value{}, err
	case slices.ContainsFunc(steps, fieldStep.writes):
		return reply.Value{}, Refusal("ERR BITFIELD_RO only supports the GET subcommand")
	}
	return takeFieldSteps(k, args[1], steps)
}

func takeFieldSteps(k *resolve.Keys, key []byte, steps []fieldStep) (reply.Value, error) {
	s, err := k.Bytes(key)
	if err != nil {
		return reply.Value{}, err
	}
	// The string is padded first, even for a field that is then left as it is.
	size := 0
	for _, step := range steps {
		if step.writes() {
			size = max(size, step.end())
		}
	}
	if size > kv.MaxValueSize {
		return reply.Value{}, kv.ErrValueTooLarge
	}
	if size > s.Len() {
		err = s.WriteAt(nil, size)
	}
	replies := make([]reply.Value, len(steps))
	for i := 0; i < len(steps) && err == nil; i++ {
		replies[i], err = steps[i].take(&s)
	}
	return reply.Array(replies...), err
}
