package script

import (
	"log/slog"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

// replyItemSize is what a reply.Value takes once the result is read.
const replyItemSize = 96

// ReadResult returns the reply in a script's result, and passes the lines that follow it to log.
// Before it come the messages that ReadMessages visits.
func ReadResult(result *kv.Result, log func(level slog.Level, line []byte)) reply.Value {
	r := wire.NewReader(ReadMessages(result, func(topic.Message) {}))
	value := reply.Read(&r)
	for r.More() {
		log(slog.Level(r.Int()), r.Bytes())
	}
	if r.Err() != nil {
		return reply.Error("ERR the script has run, but its reply cannot be read")
	}
	return value
}

func (r *run) writeText(kind reply.Kind, text string) {
	r.machine.Allocate(len(text))
	r.result = append(wire.AppendUint(append(r.result, byte(kind)), uint64(len(text))), text...)
}

// beginItems leaves their count at 0, since it is not known yet.
func (r *run) beginItems(kind reply.Kind) { r.result = append(r.result, byte(kind), 0) }

func (r *run) writeNumber(kind reply.Kind, n int64) {
	r.result = wire.AppendInt(append(r.result, byte(kind)), n)
}

// writeReply converts what a script has returned.
func (r *run) writeReply(value lua.LValue, depth int) {
	r.machine.Allocate(replyItemSize)
	switch v := value.(type) {
	case lua.LString:
		r.writeText(reply.KindBulk, string(v))
	case lua.LNumber:
		r.writeNumber(reply.KindInt, sandbox.Truncate(float64(v)))
	case *lua.LTable:
		if depth == reply.MaxDepth {
			r.machine.Abort(sandbox.ErrStack)
		}
		r.writeTable(v, depth+1)
	default:
		switch truth, isBool := value.(lua.LBool); {
		case isBool && r.protocol == 3:
			r.writeNumber(reply.KindBool, reply.Bool(bool(truth)).Int)
		case bool(truth):
			r.writeNumber(reply.KindInt, 1)
		default:
			r.result = append(r.result, byte(reply.KindNull))
		}
	}
}

// lineFields are those by which a table stands for a reply of one line.
var lineFields = []struct {
	name string
	kind reply.Kind
}{{"err", reply.KindError}, {"ok", reply.KindStatus}, {"big_number", reply.KindBigNumber}}

func (r *run) writeTable(t *lua.LTable, depth int) {
	for _, field := range lineFields {
		if text, ok := t.RawGetString(field.name).(lua.LString); ok {
			r.writeText(field.kind, string(text))
			return
		}
	}
	if n, ok := t.RawGetString("double").(lua.LNumber); ok {
		r.writeText(reply.KindDouble, string(reply.AppendDouble(nil, float64(n))))
		return
	}
	if verbatim, ok := t.RawGetString("verbatim_string").(*lua.LTable); ok {
		format, hasFormat := verbatim.RawGetString("format").(lua.LString)
		if text, ok := verbatim.RawGetString("string").(lua.LString); ok && hasFormat {
			r.writeText(reply.KindVerbatim, (string(format[:min(len(format), 3)]) + "   ")[:3]+":"+string(text))
			return
		}
	}
	r.writeItems(t, depth)
	r.result = append(r.result, reply.EndOfItems)
}

func (r *run) writeItems(t *lua.LTable, depth int) {
	if pairs, ok := t.RawGetString("map").(*lua.LTable); ok {
		r.beginItems(reply.KindMap)
		for key, value := range r.machine.Pairs(pairs) {
			r.writeReply(key, depth)
			r.writeReply(value, depth)
		}
		return
	}
	if members, ok := t.RawGetString("set").(*lua.LTable); ok {
		r.beginItems(reply.KindSet)
		for member := range r.machine.Pairs(members) {
			r.writeReply(member, depth)
		}
		return
	}
	r.beginItems(reply.KindArray)
	for i := 1; sandbox.Item(t, i) != lua.LNil; i++ {
		r.writeReply(sandbox.Item(t, i), depth)
	}
}

// writeFailure words an error that the script has not caught.
func (r *run) writeFailure(failure *sandbox.Failure) {
	text := "ERR " + r.machine.Describe(failure.Value)
	if t, ok := failure.Value.(*lua.LTable); ok {
		if text, ok = r.machine.ToString(t.RawGetString("err")); !ok {
			text = "ERR unknown error"
		}
	}
	if failure.Place != "" {
		text += " script: on @" + failure.Place + "."
	}
	r.writeText(reply.KindError, text)
}
