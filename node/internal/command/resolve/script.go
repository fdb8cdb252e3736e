package resolve

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// Interpreter runs the script or command of an operation. Package script has the only one, which
// needs the commands and so cannot be here.
type Interpreter interface {
	// Interpret returns the result's Value, which is valid until it is next called, or
	// the code that ends the whole call.
	Interpret(op *kv.Op, steps Steps) ([]byte, kv.Code)
	// Evaluate returns the reply of a command.
	Evaluate(k *Keys, args [][]byte) reply.Value
}

// Steps lets a script take part in the call that is being resolved.
type Steps struct {
	e        *Resolver
	mayWrite bool
}

func (e *Resolver) onScript(op *kv.Op, r *kv.Result) {
	if e.Scripts == nil {
		e.out.Code = kv.ErrInvalid
		return
	}
	r.Value, e.out.Code = e.Scripts.Interpret(op, Steps{e, op.Kind.Writes()})
	e.stepResults = emptied(e.stepResults)
}

// Now returns the call's time, in Unix milliseconds.
func (s Steps) Now() int64 { return s.e.now }

// Index returns how many of the call's operations come before the script.
func (s Steps) Index() int { return len(s.e.out.Results) - 1 }

// Touch makes a key one that the call needs, so that it is fetched if it is not at hand.
func (s Steps) Touch(space kv.Space, key []byte) {
	s.e.onKey(&kv.Op{Kind: kv.Check, Space: space, Key: key}, new(kv.Result))
}

// Worked adds to the call's Work.
func (s Steps) Worked(bytes int) { s.e.work += bytes }

// Run runs the operations of one command, whose bytes must stay as they are until the call
// is over. It returns their results, which are valid until it is next called, and how many
// bytes they wrote. A code other than kv.OK must end the script and the call.
func (s Steps) Run(ops []kv.Op) (_ []kv.Result, written int, _ kv.Code) {
	e := s.e
	if !s.mayWrite && kv.Writes(ops) {
		return nil, 0, kv.ErrDenied
	}
	returned, before := e.returned, e.written
	e.stepResults = emptied(e.stepResults)
	e.each(ops, &e.stepResults)
	e.returned = returned // These results go no further than the script.
	return e.stepResults, e.written - before, e.out.Code
}
