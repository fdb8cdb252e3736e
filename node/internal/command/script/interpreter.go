package script

import (
	"errors"
	"slices"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script/modules"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/ring"
)

// A head runs scripts under the node's lock, so it has few steps for them. Each gets
// ownSteps, unless its call is longer than a pipeline makes one. It may draw up to
// drawnSteps more from a reserve, which all share and which fills with time. So however
// many long scripts arrive, they take a bounded share of the lock. A step is about 25 ns.
const (
	ownSteps    = 2_000
	ownedPerRun = 1024
	drawnSteps  = 120_000
	fullReserve = 1_000_000
	stepsPerMs  = 15_000
	// workPerStep is a step in the bytes of resolve's Work.
	workPerStep = 64
	// checkEvery is how many steps a script without that limit takes between checks.
	checkEvery = 20_000
)

// Interpreter is a resolve.Interpreter. The zero value is ready for a head.
type Interpreter struct {
	// Check, unless nil, replaces the head's limit of steps. It is called every so often,
	// and ends the script by returning an error.
	Check func() error
	// Receivers, unless nil, counts the subscribers that a message would reach.
	Receivers func(topic.Message) int
	// Aborted is why the latest script was ended, if it was.
	Aborted error

	scripts  Cache[*Script]
	reserve  int
	filledAt int64
	run      run
}

// run is the state of the present script.
type run struct {
	machine *sandbox.Machine
	steps   resolve.Steps
	// slot is the only one that it may use, or anySlot. If oneSlot is set, its first key decides.
	slot    int
	oneSlot bool
	// protocol is the version of RESP in which it sees replies.
	protocol int
	caller

	receivers func(topic.Message) int

	messages, result, log []byte
}

const anySlot = -1

// Interpret implements resolve.Interpreter.
func (in *Interpreter) Interpret(op *kv.Op, steps resolve.Steps) ([]byte, kv.Code) {
	q, ok := readRequest(op)
	if !ok {
		return nil, kv.ErrInvalid
	}
	in.refill(steps.Now())
	s, code := in.find(q.sha, op.Expect)
	if code != kv.OK {
		return nil, code
	}
	limits, own := sandbox.Limits{Steps: checkEvery, Extend: in.Check, Memory: MaxMemory}, 0
	if steps.Index() < ownedPerRun {
		own = ownSteps
	}
	if in.Check == nil {
		limits.Steps = own + min(max(in.reserve, 0), drawnSteps)
	}
	r := in.run.begin(op, steps, q.oneSlot)
	r.receivers, r.plan.Rights = in.Receivers, q.rights
	spent, err := r.machine.Run(limits, q.seed, func() { r.execute(s, &q) })
	in.reserve, in.Aborted = in.reserve-max(spent-own, 0), err
	steps.Worked(spent * workPerStep)
	result := r.end()
	if err == nil {
		return result, kv.OK
	}
	if code, refused := errors.AsType[kv.Code](err); refused {
		return nil, code
	}
	return nil, kv.ErrScriptTooLong
}

func (in *Interpreter) refill(now int64) {
	elapsed := min(max(now-in.filledAt, 0), fullReserve)
	in.reserve, in.filledAt = int(min(int64(in.reserve)+elapsed*stepsPerMs, fullReserve)), now
}

// find returns a script, which it compiles if it must and the body has come.
func (in *Interpreter) find(sha SHA, body []byte) (*Script, kv.Code) {
	if s, found := in.scripts.Get(sha); found {
		return s, kv.OK
	}
	maxSteps := maxCompileSteps
	if in.Check == nil {
		maxSteps = min(in.reserve, fullReserve/2)
	}
	if len(body) > MaxSize || Sum(body) != sha {
		return nil, kv.ErrNoScript
	}
	if maxSteps < len(body)*sandbox.CompileSteps {
		return nil, kv.ErrScriptTooLong
	}
	s, err := compile(body, maxSteps)
	if err != nil {
		in.reserve -= len(body) * sandbox.CompileSteps
		if errors.Is(err, sandbox.ErrSteps) {
			return nil, kv.ErrScriptTooLong
		}
		return nil, kv.ErrInvalid
	}
	in.reserve -= s.chunk.Steps
	in.scripts.Put(sha, s)
	return s, kv.OK
}

func (r *run) begin(op *kv.Op, steps resolve.Steps, oneSlot bool) *run {
	if r.machine == nil {
		r.machine = sandbox.New()
		modules.Install(r.machine)
		r.installServer()
	}
	r.steps, r.slot, r.oneSlot, r.protocol = steps, anySlot, oneSlot, 2
	r.caller.begin(op, steps.Now())
	r.result, r.log = r.result[:0], r.log[:0]
	return r
}

func (r *run) execute(s *Script, q *request) {
	m := r.machine
	keys, args := m.NewTable(min(q.keys, 16)), m.NewTable(4)
	for n := 1; q.args.More(); n++ {
		arg := q.args.Bytes()
		if n > q.keys {
			m.SetItem(args, n-q.keys, m.CopyString(arg))
			continue
		}
		if m.SetItem(keys, n, m.CopyString(arg)); len(arg) > kv.MaxKeySize {
			m.Abort(kv.ErrKeyTooLarge)
		}
		if n == 1 && r.oneSlot {
			r.slot = ring.Slot(arg)
		} else if n > 1 { // All that are not at hand are then fetched together. The first one is.
			m.Spend(keySteps)
			r.steps.Touch(r.space, arg)
		}
	}
	if q.args.Err() != nil {
		m.Abort(kv.ErrInvalid)
	}
	m.SetGlobal("KEYS", keys)
	m.SetGlobal("ARGV", args)
	if value, failure := m.Execute(s.chunk); failure != nil {
		r.writeFailure(failure)
	} else {
		r.writeReply(value, 0)
	}
}

// end lets go of all that the script has used. The result is valid until the next begin.
func (r *run) end() []byte {
	const keep = 64 << 10
	r.machine.SetGlobal("KEYS", lua.LFalse)
	r.machine.SetGlobal("ARGV", lua.LFalse)
	r.caller.end()
	r.result, r.messages = append(slices.Insert(r.result, 0, r.messages...), r.log...), nil
	result := r.result
	if cap(result) > keep {
		r.result = nil
	}
	return result
}
