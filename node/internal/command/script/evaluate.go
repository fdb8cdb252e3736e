package script

import (
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// Evaluate implements resolve.Interpreter.
func (*Interpreter) Evaluate(k *resolve.Keys, args [][]byte) reply.Value {
	return commands().Evaluate(k, args)
}
