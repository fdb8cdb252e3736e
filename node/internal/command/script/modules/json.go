package modules

import (
	"fmt"
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// null is cjson.null. Scripts cannot change a userdata, so all machines share it.
var null = &lua.LUserData{Metatable: lua.LNil}

// jsonSettings are what a script may change, for itself alone.
type jsonSettings struct {
	// An array is too sparse if its last index is above both sparseSafe and sparseRatio times its count.
	sparseConvert           string
	sparseRatio, sparseSafe int

	encodeDepth, decodeDepth int
	precision                int
	// These are "on" or "off", and encodeInvalid may be "null".
	encodeInvalid, decodeInvalid, keepBuffer string
}

var defaultJSON = jsonSettings{
	sparseConvert: "off", sparseRatio: 2, sparseSafe: 10, encodeDepth: 1000, decodeDepth: 1000, precision: 14,
	encodeInvalid: "off", decodeInvalid: "on", keepBuffer: "on",
}

// maxJSONDepth holds whatever the settings say.
const maxJSONDepth = 10_000

func installJSON(m *sandbox.Machine) {
	s := defaultJSON
	m.AfterRun(func() { s = defaultJSON })
	m.SetGlobal("cjson", m.Library(s.members()))
}

func (s *jsonSettings) members() (map[string]sandbox.Func, map[string]lua.LValue) {
	number := func(setting *int, most int) sandbox.Func {
		return func(c sandbox.Call) int { return c.Return(numberSetting(c, 1, setting, 1, most)) }
	}
	flag := func(setting *string, third string) sandbox.Func {
		return func(c sandbox.Call) int { return c.Return(switchSetting(c, setting, third)) }
	}
	return map[string]sandbox.Func{
		"encode":                  s.encode,
		"decode":                  s.decode,
		"encode_max_depth":        number(&s.encodeDepth, math.MaxInt32),
		"decode_max_depth":        number(&s.decodeDepth, math.MaxInt32),
		"encode_number_precision": number(&s.precision, 14),
		"encode_invalid_numbers":  flag(&s.encodeInvalid, "null"),
		"decode_invalid_numbers":  flag(&s.decodeInvalid, "on"),
		"encode_keep_buffer":      flag(&s.keepBuffer, "on"),
		"encode_sparse_array": func(c sandbox.Call) int {
			return c.Return(switchSetting(c, &s.sparseConvert, "on"),
				numberSetting(c, 2, &s.sparseRatio, 0, math.MaxInt32), numberSetting(c, 3, &s.sparseSafe, 0, math.MaxInt32))
		},
		"new": func(c sandbox.Call) int {
			own := defaultJSON
			return c.Return(c.Object(own.members()))
		},
	}, map[string]lua.LValue{"null": null, "_NAME": lua.LString("cjson"), "_VERSION": lua.LString("2.1.0")}
}

// numberSetting changes a setting if the argument is given, and returns it.
func numberSetting(c sandbox.Call, arg int, setting *int, least, most int) lua.LValue {
	n := c.OptInt(arg, *setting)
	if n < least || n > most {
		c.BadArg(1, fmt.Sprintf("expected integer between %d and %d", least, most))
	}
	*setting = n
	return lua.LNumber(n)
}

func switchSetting(c sandbox.Call, setting *string, third string) lua.LValue {
	switch arg := c.Arg(1); arg {
	case lua.LNil:
	case lua.LTrue, lua.LString("on"):
		*setting = "on"
	case lua.LFalse, lua.LString("off"):
		*setting = "off"
	case lua.LString(third):
		*setting = third
	default:
		c.BadArg(1, "invalid option '"+c.String(1)+"'")
	}
	if *setting == "null" {
		return lua.LString(*setting)
	}
	return lua.LBool(*setting == "on")
}
