package resolve

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// keptReply is the largest buffer for replies that is used again.
const keptReply = 64 << 10

func (e *Resolver) onCommand(op *kv.Op, r *kv.Result) {
	k := &e.keys
	defer k.reset()
	defer e.endOnPanic()
	var err error
	if k.args, err = wire.ReadCommand(k.args, op.Value); err != nil || e.Scripts == nil || op.Space.Hidden() {
		panic(kv.ErrInvalid)
	}
	k.e, k.op = e, op
	first := k.root(op.Key)
	r.Found, r.Type = k.draft(first).present, k.draft(first).Type

	value := e.Scripts.Evaluate(k, k.args)
	if value.Size() > kv.MaxCallSize { // It may have the same bytes many times, and so has cost little yet.
		panic(kv.ErrCallTooLarge)
	}
	k.reply = value.Append(k.reply[:0])
	for _, root := range k.roots {
		k.close(root)
	}
	if e.events.wanted && op.Kind.Writes() && value.Kind != reply.KindError {
		k.touchRegardless(k.draft(first))
	}
	if 0 < op.Number && op.Number < int64(len(k.reply)) {
		panic(kv.ErrCallTooLarge)
	}
	r.Value, r.Version, r.Deadline = k.reply, k.draft(first).Version, k.draft(first).Deadline
	r.Applied = op.Kind.Writes() && k.draft(first).changed
}

// reset lets go of all that a command has used, but for its reply, which lasts until the next.
func (k *Keys) reset() {
	for _, root := range k.roots {
		k.draft(root).opened = nil
	}
	if cap(k.reply) > keptReply {
		k.reply = nil
	}
	const keptCollections = 8
	k.collections = k.collections[:min(len(k.collections), keptCollections)]
	k.op, k.args, k.roots = nil, emptied(k.args), emptied(k.roots)
}
