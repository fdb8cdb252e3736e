package modules

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

type jsonEncoder struct {
	sandbox.Call
	*jsonSettings
	out *sandbox.Buffer
}

func (s *jsonSettings) encode(c sandbox.Call) int {
	if c.Args() != 1 {
		return c.BadArg(1, "expected 1 argument")
	}
	e := jsonEncoder{c, s, c.NewBuffer()}
	e.value(c.Arg(1), 1)
	return c.Return(e.out.Value())
}

func (e *jsonEncoder) refuse(value lua.LValue, why string) {
	e.Fail("Cannot serialise %s: %s", value.Type(), why)
}

func (e *jsonEncoder) value(value lua.LValue, depth int) {
	switch v := value.(type) {
	case *lua.LNilType, *lua.LUserData:
		e.out.Add("null")
	case lua.LBool:
		e.out.Add(v.String())
	case lua.LNumber:
		e.number(v)
	case lua.LString:
		e.text(string(v))
	case *lua.LTable:
		e.table(v, depth)
	default:
		e.refuse(v, "type not supported")
	}
}

func (e *jsonEncoder) number(n lua.LNumber) {
	e.Spend(4)
	switch finite := !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0); {
	case finite || e.encodeInvalid == "on":
		e.out.Add(sandbox.FormatNumber(float64(n), e.precision))
	case e.encodeInvalid == "null":
		e.out.Add("null")
	default:
		e.refuse(n, "must not be NaN or Inf")
	}
}

// The characters that have short escapes, and the letters of those.
const escaped, escapeLetters = "\"\\/\b\f\n\r\t", `"\/bfnrt`

var escapes = func() (escapes [256]string) {
	for c := range escapes {
		if c < ' ' || c == 0x7f {
			escapes[c] = fmt.Sprintf(`\u%04x`, c)
		}
	}
	for i := range len(escaped) {
		escapes[escaped[i]] = `\` + escapeLetters[i:i+1]
	}
	return escapes
}()

func (e *jsonEncoder) text(s string) {
	e.Scan(len(s))
	e.out.AddBytes('"')
	copied := 0
	for i := range len(s) {
		if escape := escapes[s[i]]; escape != "" {
			e.out.Add(s[copied:i])
			e.out.Add(escape)
			copied = i + 1
		}
	}
	e.out.Add(s[copied:])
	e.out.AddBytes('"')
}

func (e *jsonEncoder) table(t *lua.LTable, depth int) {
	if depth > min(e.encodeDepth, maxJSONDepth) {
		e.Fail("Cannot serialise, excessive nesting (%d)", depth)
	}
	count, last, indexed := survey(e.Call, t)
	sparse := indexed && e.sparseRatio > 0 && last > count*e.sparseRatio && last > e.sparseSafe
	if sparse && e.sparseConvert == "off" {
		e.refuse(t, "excessively sparse array")
	}
	if !indexed || sparse || count == 0 {
		e.object(t, depth)
		return
	}
	separator := byte('[')
	for i := 1; i <= last; i++ {
		e.out.AddBytes(separator)
		e.value(sandbox.Item(t, i), depth+1)
		separator = ','
	}
	e.out.AddBytes(']')
}

func (e *jsonEncoder) object(t *lua.LTable, depth int) {
	e.out.AddBytes('{')
	separator := ""
	for key, value := range e.Pairs(t) {
		e.out.Add(separator)
		switch k := key.(type) {
		case lua.LString:
			e.text(string(k))
		case lua.LNumber:
			e.out.AddBytes('"')
			e.number(k)
			e.out.AddBytes('"')
		default:
			e.refuse(k, "table key must be a number or string")
		}
		e.out.AddBytes(':')
		e.value(value, depth+1)
		separator = ","
	}
	e.out.AddBytes('}')
}
