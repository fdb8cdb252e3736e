package sandbox

import (
	"math"

	lua "github.com/yuin/gopher-lua"
)

func (m *Machine) openMath() {
	functions := map[string]Func{
		"max":   extreme(func(n, best float64) bool { return n > best }),
		"min":   extreme(func(n, best float64) bool { return n < best }),
		"ldexp": func(c Call) int { return c.Return(lua.LNumber(math.Ldexp(c.Number(1), c.Int(2)))) },
		"frexp": func(c Call) int {
			fraction, exponent := math.Frexp(c.Number(1))
			return c.Return(lua.LNumber(fraction), lua.LNumber(exponent))
		},
		"modf": func(c Call) int {
			whole, fraction := math.Modf(c.Number(1))
			return c.Return(lua.LNumber(whole), lua.LNumber(fraction))
		},
		"random": random,
		"randomseed": func(c Call) int {
			c.random.Seed(math.Float64bits(math.Trunc(c.Number(1))), 0)
			return 0
		},
	}
	for name, f := range map[string]func(float64) float64{
		"abs": math.Abs, "ceil": math.Ceil, "floor": math.Floor, "sqrt": math.Sqrt,
		"exp": math.Exp, "log": math.Log, "log10": log10,
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"deg": func(n float64) float64 { return n / (math.Pi / 180) },
		"rad": func(n float64) float64 { return n * (math.Pi / 180) },
	} {
		functions[name] = func(c Call) int { return c.Return(lua.LNumber(f(c.Number(1)))) }
	}
	for name, f := range map[string]func(a, b float64) float64{
		"atan2": math.Atan2, "fmod": math.Mod, "mod": math.Mod, "pow": math.Pow,
	} {
		functions[name] = func(c Call) int { return c.Return(lua.LNumber(f(c.Number(1), c.Number(2)))) }
	}
	m.SetGlobal("math", m.Library(functions, map[string]lua.LValue{"huge": lua.LNumber(math.Inf(1)), "pi": lua.LNumber(math.Pi)}))
}

// log10 is exact for powers of ten, as C's is and Go's is not. Scripts count digits with it.
func log10(n float64) float64 {
	log := math.Log10(n)
	if whole := math.Round(log); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == n {
		return whole
	}
	return log
}

func extreme(better func(n, best float64) bool) Func {
	return func(c Call) int {
		best := c.Number(1)
		for i := 2; i <= c.Args(); i++ {
			if n := c.Number(i); better(n, best) {
				best = n
			}
		}
		return c.Return(lua.LNumber(best))
	}
}

func random(c Call) int {
	fraction := float64(c.random.Uint64()>>11) / (1 << 53)
	low := 1
	switch c.Args() {
	case 0:
		return c.Return(lua.LNumber(fraction))
	case 1:
	case 2:
		low = c.Int(1)
	default:
		return c.Fail("wrong number of arguments")
	}
	high := c.Int(c.Args())
	if low > high {
		return c.BadArg(c.Args(), "interval is empty")
	}
	return c.Return(lua.LNumber(low + int(fraction*float64(high-low+1))))
}
