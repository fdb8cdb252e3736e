package redis

import (
	"context"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// batchSize is the number of commands or operations at which a batch runs
	// although more are buffered. It has room for ownOps of them, and for more as
	// far as the account can spare opCost for each.
	batchSize = 1024
	ownOps    = 32
	opCost    = 512
)

// batch holds the commands that have been read and not yet answered.
type batch struct {
	grid     kv.Executor
	account  *budget.Account
	recorder *recorder
	// oneServer says that calls may have keys of any slots, and that the commands are to
	// keep their order. Otherwise only those on the same slot do.
	oneServer bool
	// unavailable is that of the Layout.
	unavailable []bool
	// plan holds the operations of all the commands. Those from planned on belong to the
	// one being planned, until add.
	plan    command.Plan
	planned int
	// closed says that no further command may join.
	closed bool

	// reserved is what the commands hold of the account, apart from their results.
	reserved int
	// extraOps is the room beyond ownOps that the account has lent.
	extraOps int
	reads    readSizes
	arena    kv.Arena
	lists
}

// lists are what a batch uses again, each time that it runs.
type lists struct {
	steps []step
	// calls are those of the trip under way, and uses has an element for each.
	calls []kv.Call
	uses  []use
	// called has the slots of those calls, while a trip is being made up.
	called *slotSet
	// slotOps has buffers for the operations of calls that are gathered by slot.
	slotOps [][]kv.Op
}

// step is one command.
type step struct {
	label
	reply command.Replier
	err   error
	// Its operations are those of the plan from one index up to another.
	from, to int
	kind     stepKind
	slot     int
	gets     int
	// divisible says that it means something key by key, too.
	divisible bool
	// In its trip, its operations are those of a call from an index on.
	call, at int
}

// severalSlots is the slot of a step whose keys do not share one.
const severalSlots = -1

// stepKind decides with which others a step may travel.
type stepKind uint8

const (
	// local steps have no operations.
	local stepKind = iota
	// reading steps only fetch entries.
	reading
	// overwriting steps set keys of one slot, whatever they held.
	overwriting
	// stranded steps have a key in a segment that is unavailable.
	stranded
	general
)

// full reports whether the batch must run before it takes another command.
func (b *batch) full() bool {
	size, room := max(len(b.steps), len(b.plan.Ops)), ownOps+b.extraOps
	if size >= room && room < batchSize && b.account.TakeIfSpare(room*opCost) {
		b.extraOps, room = b.extraOps+room, 2*room
	}
	return b.closed || size >= room
}

// reserve takes bytes from the account until release.
func (b *batch) reserve(ctx context.Context, bytes int) error {
	if err := b.account.Take(ctx, bytes); err != nil {
		return kv.NotApplied(err)
	}
	b.reserved += bytes
	return nil
}

// release follows the answer to all commands that have been planned.
func (b *batch) release() {
	if b.closed = false; b.reserved > 0 {
		b.account.Give(b.reserved)
		b.reserved = 0
	}
}

// shrink gives back the room of an empty batch.
func (b *batch) shrink() {
	b.account.Give(b.extraOps * opCost)
	b.extraOps, b.plan.Ops, b.lists = 0, nil, lists{}
}

// fail adds a command whose reply is err.
func (b *batch) fail(err error) { b.add(nil, err, false) }

// add adds the command whose operations have just been planned.
func (b *batch) add(replier command.Replier, err error, divisible bool) {
	s := step{reply: replier, err: err, from: b.planned, to: len(b.plan.Ops), divisible: divisible}
	if ops := b.opsOf(&s); len(ops) > 0 {
		s.slot = slotOf(ops)
		s.kind, s.gets = b.classify(ops, s.slot)
	}
	b.steps, b.planned = append(b.steps, s), s.to
}

// labelLast has the command that was just added counted.
func (b *batch) labelLast(cmd *command.Command, args [][]byte) {
	b.steps[len(b.steps)-1].label = b.recorder.label(cmd, args)
}

func (s *step) travels() bool { return s.kind != local && s.err == nil }

func (b *batch) opsOf(s *step) []kv.Op { return b.plan.Ops[s.from:s.to] }

func slotOf(ops []kv.Op) int {
	if kv.Spans(ops, ring.Slots) {
		return severalSlots
	}
	return ring.Slot(ops[0].Key)
}

func (b *batch) classify(ops []kv.Op, slot int) (_ stepKind, gets int) {
	stats, overwrites := 0, 0
	for i := range ops {
		switch op := &ops[i]; {
		case op.Kind.Fetches():
			gets++
		case op.Kind == kv.Stat:
			stats++
		case op.Overwrites():
			overwrites++
		}
	}
	switch {
	case b.unavailable != nil && slices.ContainsFunc(ops, b.isUnavailable):
		return stranded, gets
	case gets+stats == len(ops):
		return reading, gets
	case overwrites == len(ops) && slot != severalSlots:
		return overwriting, gets
	}
	return general, gets
}

func (b *batch) isUnavailable(op kv.Op) bool {
	return b.unavailable[ring.SegmentOf(ring.Slot(op.Key), len(b.unavailable))]
}

// reset empties the batch. It keeps its slices unless they grew unusually long.
func (b *batch) reset() {
	if b.planned = 0; len(b.plan.Ops) > 2*(ownOps+b.extraOps) {
		b.plan.Ops, b.lists = nil, lists{}
		return
	}
	clear(b.plan.Ops)
	clear(b.steps)
	b.plan.Ops, b.steps = b.plan.Ops[:0], b.steps[:0]
}
