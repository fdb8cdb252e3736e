package sandbox

import (
	"errors"
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
)

// Chunk is compiled code. Any number of machines may run it at once.
type Chunk struct {
	proto *lua.FunctionProto
	// longest is the length of its longest string.
	longest int
	// Steps is what compiling it has cost.
	Steps int
}

// What compiling costs for each byte of source, and what the result takes.
const (
	CompileSteps = 4
	CompiledSize = 32
)

// Compile compiles source, whose errors will go by name. If that would take more than
// maxSteps, it returns ErrSteps.
func Compile(name, source string, maxSteps int) (chunk *Chunk, err error) {
	r := rewriter{name: name, steps: len(source) * CompileSteps, constants: map[string]bool{}}
	if r.steps > maxSteps {
		return nil, ErrSteps
	}
	defer func() {
		if cause := recover(); cause != nil {
			chunk, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	block, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, syntaxError(name, source, err)
	}
	block = r.block(block)
	if r.steps += r.searched / 4; r.steps > maxSteps {
		return nil, ErrSteps
	}
	proto, err := lua.Compile(block, name)
	if err != nil {
		return nil, syntaxError(name, source, err)
	}
	link(proto)
	proto.IsVarArg &^= lua.VarArgNeedsArg // A table "arg" would be most of what a short run allocates.
	return &Chunk{proto: proto, longest: r.longest, Steps: r.steps}, nil
}

func syntaxError(name, source string, err error) error {
	if e, ok := errors.AsType[*lua.CompileError](err); ok {
		return fmt.Errorf("%s:%d: %s", name, e.Line, e.Message)
	}
	e, ok := errors.AsType[*parse.Error](err)
	if !ok {
		return err
	}
	line, token := e.Pos.Line, e.Token
	if line == parse.EOF {
		line, token = 1+strings.Count(source, "\n"), "<eof>"
	}
	message := strings.NewReplacer("syntax error", "unexpected symbol", "unterminated", "unfinished").Replace(e.Message)
	return fmt.Errorf("%s:%d: %s near '%.80s'", name, line, message, token)
}

// link puts the helpers in place of the constants that stand for them.
func link(proto *lua.FunctionProto) {
	for i, constant := range proto.Constants {
		if name, ok := constant.(lua.LString); ok && helpers[helper(name)] != nil {
			proto.Constants[i] = helpers[helper(name)]
		}
	}
	for _, inner := range proto.FunctionPrototypes {
		link(inner)
	}
}
