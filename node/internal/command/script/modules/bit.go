package modules

import (
	"fmt"
	"math"
	"math/bits"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

func installBit(m *sandbox.Machine) {
	m.SetGlobal("bit", m.Library(map[string]sandbox.Func{
		"tobit":   onWord(func(w uint32) uint32 { return w }),
		"bnot":    onWord(func(w uint32) uint32 { return ^w }),
		"bswap":   onWord(bits.ReverseBytes32),
		"band":    folding(func(a, b uint32) uint32 { return a & b }),
		"bor":     folding(func(a, b uint32) uint32 { return a | b }),
		"bxor":    folding(func(a, b uint32) uint32 { return a ^ b }),
		"lshift":  shifting(func(w uint32, n int) uint32 { return w << n }),
		"rshift":  shifting(func(w uint32, n int) uint32 { return w >> n }),
		"arshift": shifting(func(w uint32, n int) uint32 { return uint32(int32(w) >> n) }),
		"rol":     shifting(bits.RotateLeft32),
		"ror":     shifting(func(w uint32, n int) uint32 { return bits.RotateLeft32(w, -n) }),
		"tohex":   toHex,
	}, nil))
}

// word rounds an argument and takes its low 32 bits. The sum leaves them at the end of the mantissa.
func word(c sandbox.Call, n int) uint32 {
	return uint32(math.Float64bits(c.Number(n) + (1<<52 + 1<<51)))
}

func returnWord(c sandbox.Call, w uint32) int { return c.Return(lua.LNumber(int32(w))) }

func onWord(f func(uint32) uint32) sandbox.Func {
	return func(c sandbox.Call) int { return returnWord(c, f(word(c, 1))) }
}

func folding(f func(a, b uint32) uint32) sandbox.Func {
	return func(c sandbox.Call) int {
		w := word(c, 1)
		for n := 2; n <= c.Args(); n++ {
			w = f(w, word(c, n))
		}
		return returnWord(c, w)
	}
}

func shifting(f func(w uint32, n int) uint32) sandbox.Func {
	return func(c sandbox.Call) int { return returnWord(c, f(word(c, 1), int(word(c, 2)%32))) }
}

// toHex takes a negative number of digits to ask for capitals.
func toHex(c sandbox.Call) int {
	w, digits, format := word(c, 1), 8, "%08x"
	if c.Args() > 1 {
		digits = int(int32(word(c, 2)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	return c.Return(c.NewString(fmt.Sprintf(format, w)[8-min(digits, 8):]))
}
