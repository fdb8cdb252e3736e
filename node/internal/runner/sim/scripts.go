package sim

import (
	"log/slog"
	"slices"
	"strconv"
	"sync"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

// tellerScript does what a transaction's operations would, given four arguments for each. A
// check that fails ends it, so the keys after one come to light only in a later run.
var tellerScript = sync.OnceValue(func() *script.Script {
	s, err := script.Compile([]byte(`
		local replies = {}
		for i = 1, #ARGV, 4 do
			local verb, key, value, millis = unpack(ARGV, i, i + 3)
			local reply
			if verb == 'check' then
				if redis.call('get', key) ~= value then return false end
			elseif verb == 'rename' then
				reply = redis.pcall(verb, key, value).ok and 1
			elseif millis ~= '0' then
				reply = redis.call(verb, key, value, 'px', millis)
			elseif value ~= '' then
				reply = redis.call(verb, key, value)
			else
				reply = redis.call(verb, key)
			end
			replies[#replies + 1] = reply or 0
		end
		return replies`))
	if err != nil {
		panic(err)
	}
	return s
})

var verbs = map[kv.Kind]string{
	kv.Check: "check", kv.Get: "get", kv.Put: "set", kv.Delete: "del", kv.Increment: "incr", kv.Rename: "rename",
}

// Scripted is a Caller that makes its transactions as scripts. Their results have no versions.
type Scripted struct {
	Caller
	// Declared is how many of its keys a script declares at most.
	Declared int
}

func (s Scripted) submit(call *kv.Call, w route.Waiter) {
	q := script.Request{Keys: min(s.Declared, len(call.Ops)), ReadOnly: !kv.Writes(call.Ops)}
	for _, op := range call.Ops[:q.Keys] {
		q.Args = append(q.Args, op.Key)
	}
	for _, op := range call.Ops {
		q.Args = append(q.Args, []byte(verbs[op.Kind]), op.Key, slices.Concat(op.Value, op.Expect), strconv.AppendInt(nil, op.Expiry.Millis, 10))
	}
	s.Caller.submit(&kv.Call{Ops: []kv.Op{tellerScript().Op(q)}}, scriptWaiter{call, w})
}

// scriptWaiter turns a script's reply into the results of the call that it stands for.
type scriptWaiter struct {
	call   *kv.Call
	waiter route.Waiter
}

// Finished implements route.Waiter.
func (s scriptWaiter) Finished(run *kv.Call) {
	defer s.waiter.Finished(s.call)
	if s.call.Err = run.Err; run.Err != nil {
		return
	}
	replies := script.ReadResult(&run.Results[0], func(slog.Level, []byte) {})
	switch replies.Kind {
	case reply.KindNull:
		s.call.Err = kv.NotApplied(kv.ErrCheckFailed)
	case reply.KindError:
		panic("sim: a script has failed: " + string(replies.Bytes))
	}
	for i, r := range replies.Items {
		kind := s.call.Ops[i].Kind
		applied := kind == kv.Put || kind == kv.Increment || r.Int == 1
		s.call.Results = append(s.call.Results, kv.Result{Value: r.Bytes, Number: r.Int, Applied: applied})
	}
}
