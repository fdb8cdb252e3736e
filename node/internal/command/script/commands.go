package script

import (
	"context"
	"strconv"
	"strings"
	"sync"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
	"github.com/pushgrid/pushgrid/ring"
)

// What a command costs, and each key of it.
const commandSteps, keySteps = 16, 24

const (
	errNoArguments  = command.Refusal("ERR Please specify at least one argument for this call")
	errArgumentType = command.Refusal("ERR Command arguments must be strings or integers")
	errUnknown      = command.Refusal("ERR Unknown command called from script")
	errArity        = command.Refusal("ERR Wrong number of args calling command from script")
	errNotAllowed   = command.Refusal("ERR This Valkey command is not allowed from script")
	errReadOnly     = command.Refusal("ERR Write commands are not allowed from read-only scripts.")
	errOtherSlot    = command.Refusal("ERR Script attempted to access keys that do not hash to the same slot")
	errKeyTooLarge  = command.Refusal("ERR the key is larger than 64 KiB")
	errArgTooLarge  = command.Refusal("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
)

// commands is the table that every caller has. Those that front ends add are there by name.
var commands = sync.OnceValue(func() command.Table {
	var theirs []command.Command
	for name := range strings.FieldsSeq("multi exec discard watch unwatch hello auth quit reset acl client slowlog cluster " +
		"readonly readwrite asking eval evalsha eval_ro evalsha_ro script " +
		"subscribe unsubscribe psubscribe punsubscribe ssubscribe sunsubscribe pubsub") {
		theirs = append(theirs, command.Command{Name: name, Arity: -1})
	}
	for _, name := range []string{"publish", "spublish"} {
		theirs = append(theirs, command.Command{Name: name, Arity: 3, Flags: command.Writes})
	}
	return command.NewTable(theirs...)
})

// caller is a script as its commands see it.
type caller struct {
	space    kv.Space
	readOnly bool
	plan     command.Plan
	args     [][]byte
}

func (c *caller) begin(op *kv.Op, now int64) {
	c.space, c.readOnly, c.plan.Now = op.Space, !op.Kind.Writes(), now
	c.plan.Database = command.Database{Space: op.Space}
}

func (c *caller) end() {
	const keep = 64
	if cap(c.args) > keep {
		c.args, c.plan.Ops = nil, nil
	}
	clear(c.args[:cap(c.args)])
	clear(c.plan.Ops[:cap(c.plan.Ops)])
}

// call is redis.call, which raises an error where redis.pcall returns it.
func (r *run) call(c sandbox.Call) int {
	value := r.command(c)
	if value.Kind == reply.KindError {
		return c.Raise(r.toLua(value))
	}
	return c.Return(r.toLua(value))
}

// arguments appends those of c to args, in bytes that operations may keep.
func arguments(c sandbox.Call, args [][]byte) ([][]byte, error) {
	const numberSize, perArgument = 24, 24
	size := 0
	for n := 1; n <= c.Args(); n++ {
		switch arg := c.Arg(n).(type) {
		case lua.LString:
			if size += len(arg); len(arg) > kv.MaxValueSize {
				return nil, errArgTooLarge
			}
		case lua.LNumber:
			size += numberSize
		default:
			return nil, errArgumentType
		}
	}
	if c.Args() == 0 {
		return nil, errNoArguments
	}
	c.Allocate(size + perArgument*c.Args())
	bytes := make([]byte, 0, size)
	for n := 1; n <= c.Args(); n++ {
		start := len(bytes)
		if number, ok := c.Arg(n).(lua.LNumber); ok {
			bytes = reply.AppendDouble(bytes, float64(number)+0) // The sum turns -0 into 0.
		} else {
			bytes = append(bytes, c.String(n)...)
		}
		args = append(args, bytes[start:len(bytes):len(bytes)])
	}
	return args, nil
}

// command runs the one that c spells. The reply is valid until the next.
func (r *run) command(c sandbox.Call) reply.Value {
	c.Spend(commandSteps)
	args, err := arguments(c, r.args[:0])
	if err != nil {
		return command.Failure(err)
	}
	r.args = args
	value, err := r.dispatch(args)
	if err != nil {
		return command.Failure(err)
	}
	return value
}

func (r *run) dispatch(args [][]byte) (reply.Value, error) {
	switch cmd, err := commands().Find(args); {
	case cmd == nil:
		return reply.Null, errUnknown
	case err != nil:
		return reply.Null, errArity
	case cmd.Is(command.Writes) && r.readOnly:
		return reply.Null, errReadOnly
	case cmd.Is(command.WholeGrid):
		return reply.Null, command.Refusef("ERR A script cannot call '%s', which covers the whole grid and would not be atomic", cmd.Name)
	case cmd.Plan != nil:
		return r.onKeys(cmd, args)
	case cmd.Name == "publish" || cmd.Name == "spublish":
		return r.publish(args)
	case cmd.Name == "time":
		now := r.plan.Now
		return reply.Array(reply.String(strconv.FormatInt(now/1000, 10)), reply.String(strconv.FormatInt(now%1000*1000, 10))), nil
	case cmd.Is(command.Pure):
		return cmd.Run(context.Background(), nil, args)
	}
	return reply.Null, errNotAllowed
}

func (r *run) onKeys(cmd *command.Command, args [][]byte) (reply.Value, error) {
	for key := range cmd.Keys.In(args) {
		if err := r.admit(key); err != nil {
			return reply.Null, err
		}
	}
	if err := r.plan.Admit(cmd); err != nil {
		return reply.Null, err
	}
	r.plan.Ops, r.plan.Cluster = r.plan.Ops[:0], r.oneSlot
	replier, err := cmd.Plan(&r.plan, args)
	if err != nil {
		return reply.Null, err
	}
	results, written, code := r.steps.Run(r.plan.Ops)
	if code != kv.OK {
		r.machine.Abort(code)
	}
	// What is written stays in the call's drafts, beside the arguments that it came from.
	r.machine.Allocate(max(written-kv.Size(r.plan.Ops), 0))
	for i := range results {
		if result := &results[i]; result.Compressed {
			r.machine.Allocate(kv.PlainSize(result.Value, true))
			result.Expand(nil)
		}
	}
	return replier(results), nil
}

func (r *run) admit(key []byte) error {
	const draftSize = 256
	r.machine.Spend(keySteps)
	if r.machine.Allocate(draftSize); len(key) > kv.MaxKeySize {
		return errKeyTooLarge
	}
	if !r.oneSlot {
		return nil
	}
	if r.slot == anySlot {
		r.slot = ring.Slot(key)
	}
	if ring.Slot(key) != r.slot {
		return errOtherSlot
	}
	return nil
}

// toLua converts a command's reply.
func (r *run) toLua(v reply.Value) lua.LValue {
	m := r.machine
	switch v.Kind {
	case reply.KindNull, reply.KindNullArray:
		if r.protocol == 3 {
			return lua.LNil
		}
		return lua.LFalse
	case reply.KindInt:
		return lua.LNumber(v.Int)
	case reply.KindStatus:
		return tagged(m, "ok", m.CopyString(v.Bytes))
	case reply.KindError:
		return tagged(m, "err", m.CopyString(v.Bytes))
	case reply.KindArray, reply.KindSet, reply.KindMap:
		return r.itemsToLua(v)
	case reply.KindPairs, reply.KindNamed:
		return r.itemsToLua(v.In(r.protocol))
	case reply.KindDouble:
		if r.protocol == 3 {
			n, _ := strconv.ParseFloat(string(v.Bytes), 64)
			return tagged(m, "double", lua.LNumber(n))
		}
	}
	return m.CopyString(v.Bytes)
}

func (r *run) itemsToLua(v reply.Value) lua.LValue {
	m := r.machine
	t := m.NewTable(len(v.Items))
	switch {
	case v.Kind == reply.KindMap && r.protocol == 3:
		for i := 0; i < len(v.Items); i += 2 {
			m.Set(t, r.toLua(v.Items[i]), r.toLua(v.Items[i+1]))
		}
		return tagged(m, "map", t)
	case v.Kind == reply.KindSet && r.protocol == 3:
		for _, member := range v.Items {
			m.Set(t, r.toLua(member), lua.LTrue)
		}
		return tagged(m, "set", t)
	}
	for i, item := range v.Items {
		m.SetItem(t, i+1, r.toLua(item))
	}
	return t
}
