package sandbox

import (
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const readOnlyTable = "Attempt to modify a readonly table"

// errorSteps is the cost of raising an error and catching it.
const errorSteps = 300

// rewordings turn the errors of gopher-lua's instructions into Lua's. Those also name the
// variable at fault, which is not known here.
var rewordings = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`(?s)attempt to index a non-table object\((\w+)\) with key.*`), "attempt to index a $1 value"},
	{regexp.MustCompile(`attempt to call a non-function object`), "attempt to call a value that is not a function"},
	{regexp.MustCompile(`cannot perform \w+ operation between (?:number and )?(\w+).*`), "attempt to perform arithmetic on a $1 value"},
	{regexp.MustCompile(`__unm undefined`), "attempt to perform arithmetic on a value that is not a number"},
	{regexp.MustCompile(`attempt to compare (?:(nil) with nil|(table) with table|(boolean) with boolean|(function) with function)`),
		"attempt to compare two $1$2$3$4 values"},
	{regexp.MustCompile(`too many recursions in gettable`), "loop in gettable"},
}

// caught returns an error as the script is to see it, unless it is one that ends the run.
func (m *Machine) caught(raised lua.LValue) lua.LValue {
	worded := m.worded
	m.worded = false
	m.Spend(errorSteps)
	text, isText := raised.(lua.LString)
	if !isText || worded {
		return raised
	}
	const longest = 512 // The rest can only be a key, which is left out.
	message := string(text[:min(len(text), longest)])
	if strings.HasSuffix(message, "stack overflow") || strings.HasSuffix(message, "registry overflow") {
		m.Abort(ErrStack)
	}
	for _, r := range rewordings {
		message = r.from.ReplaceAllString(message, r.to)
	}
	return m.NewString(message)
}
