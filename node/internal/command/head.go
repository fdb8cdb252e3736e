package command

import (
	"errors"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// planAtHead is the Plan of a command that has an Eval. One whose arguments name no key goes
// to any head, to be told what is wrong with them.
func (cmd *Command) planAtHead(p *Plan, args [][]byte) (Replier, error) {
	first, keys := args[0], 0
	for key := range cmd.Keys.In(args) {
		if keys++; keys > 1 {
			break
		}
		first = key
	}
	p.Add(wire.CommandOp(args, first, cmd.Is(Writes), keys != 1))
	return replyOfHead, nil
}

func replyOfHead(results []kv.Result) reply.Value { return reply.Decode(results[0].Value) }

// Evaluate runs, at the head, the command that args spell.
func (t Table) Evaluate(k *resolve.Keys, args [][]byte) reply.Value {
	cmd, err := t.Find(args)
	switch {
	case err != nil:
		return Failure(err)
	case cmd.Plan == nil || !cmd.Keys.Any():
		return Failure(Refusef("ERR '%s' does not run at a head, and so only by itself and through a Client", cmd.Name))
	case cmd.Eval == nil:
		return cmd.evaluatePlan(k, args)
	}
	value, err := cmd.Eval(k, args)
	if err == nil {
		return value
	}
	if code, refused := errors.AsType[kv.Code](err); refused {
		err = refusalFor(code)
	}
	return Failure(err)
}

// evaluatePlan runs a command for a caller that cannot plan it, as the Go client cannot.
func (cmd *Command) evaluatePlan(k *resolve.Keys, args [][]byte) reply.Value {
	p := Plan{Database: Database{Space: k.Space()}, Now: k.Now()}
	replier, err := cmd.Plan(&p, args)
	if err != nil {
		return Failure(err)
	}
	return replier(k.Run(p.Ops))
}
