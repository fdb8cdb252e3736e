package redis

import (
	"bytes"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// transaction gathers WATCH and the commands after MULTI into one call.
type transaction struct {
	open bool
	// doomed says that a command was refused since MULTI.
	doomed bool
	// blind says that a WATCH failed, so that a change could go unseen.
	blind bool
	// plan has a check for each watched key, then the operations of queue.
	plan    command.Plan
	watched int
	queue   []queued
	// size is what counts against the limit of a call, and held what the account has lent.
	size, held int
}

// queued is a command that waits for EXEC. It has so many of the transaction's ops.
type queued struct {
	cmd   *command.Command
	ops   int
	reply command.Replier
	err   error
	// wholeGrid says that no call can hold it, so it divides the transaction.
	wholeGrid bool
}

var errTransactionTooLarge = kv.NotApplied(kv.ErrCallTooLarge)

// endTransaction leaves the transaction's memory to the batch, where its EXEC may be.
func (c *conn) endTransaction() {
	c.batch.reserved += c.tx.held
	c.tx = transaction{}
}

// keep copies args out of the read buffer, unless the transaction has no room for them.
func (c *conn) keep(args [][]byte) ([][]byte, bool) {
	const overhead = 24 // what an empty argument takes to keep
	tx, size := &c.tx, 0
	for _, arg := range args {
		size += len(arg) + overhead
	}
	if tx.size+size > kv.MaxCallSize || max(len(tx.plan.Ops), len(tx.queue)) >= kv.MaxCallOps {
		return nil, false
	}
	held := size + len(args)*opCost/2
	if c.sock.account.Take(c.listener.ctx, held) != nil {
		return nil, false // The listener is cutting its connections off.
	}
	tx.size, tx.held, args = tx.size+size, tx.held+held, slices.Clone(args)
	for i := range args {
		args[i] = bytes.Clone(args[i])
	}
	return args, true
}

// always returns the replier of a command whose reply needs no results.
func always(value reply.Value) command.Replier { return func([]kv.Result) reply.Value { return value } }

var replyOK, replyQueued = always(reply.OK), always(reply.Status("QUEUED"))

func (c *conn) multi(p *command.Plan, _ [][]byte) (command.Replier, error) {
	c.tx.open, c.tx.plan = true, command.Plan{Caller: c, Database: p.Database, Cluster: p.Cluster, Rights: p.Rights, Ops: c.tx.plan.Ops}
	return replyOK, nil
}

func (c *conn) discard(*command.Plan, [][]byte) (command.Replier, error) {
	if !c.tx.open {
		return nil, command.Refusal("ERR DISCARD without MULTI")
	}
	c.endTransaction()
	return replyOK, nil
}

func (c *conn) watch(args [][]byte) (reply.Value, error) {
	args, ok := c.keep(args)
	wasBlind := c.tx.blind
	if c.tx.blind = true; !ok {
		return reply.Null, errTransactionTooLarge
	}
	keys := args[1:]
	// A grid of format 1 has no marks. It compares versions, which an absent key lacks.
	kinds, check := []kv.Kind{kv.Stat}, kv.Op{Kind: kv.Check, If: kv.IfVersion}
	if c.layout.Transacts {
		kinds, check = append(kinds, kv.Mark), kv.Op{Kind: kv.Unchanged}
	}
	c.tx.plan.Database = c.keyspace.Database
	reads, calls := command.Plan{Database: c.keyspace.Database}, make([]kv.Call, len(keys))
	for i, key := range keys {
		for _, kind := range kinds {
			reads.Add(kv.Op{Kind: kind, Key: key})
		}
		calls[i].Ops = reads.Ops[i*len(kinds):]
	}
	c.keyspace.Grid.Do(c.listener.ctx, calls)
	for i, call := range calls {
		if call.Err != nil {
			return reply.Null, call.Err
		}
		check.Key, check.Version = keys[i], call.Results[len(kinds)-1].Version
		c.tx.plan.Add(check)
		c.tx.watched++
	}
	c.tx.blind = wasBlind
	return reply.OK, nil
}

func (c *conn) unwatch([][]byte) (reply.Value, error) {
	c.endTransaction()
	return reply.OK, nil
}

func (c *conn) enqueue(cmd *command.Command, args [][]byte) {
	args, ok := c.keep(args)
	if !ok {
		c.refuse(errTransactionTooLarge)
		return
	}
	q := queued{cmd: cmd, wholeGrid: cmd.Is(command.WholeGrid)}
	switch before := len(c.tx.plan.Ops); {
	case cmd.Plan != nil:
		q.reply, q.err = cmd.Plan(&c.tx.plan, args)
		q.ops = len(c.tx.plan.Ops) - before
	case cmd.Name == "unwatch":
		// EXEC does that anyway, and by its reply the next transaction may have begun.
		q.reply = replyOK
	default:
		q.reply = func([]kv.Result) reply.Value { return c.run(cmd, args) }
	}
	c.tx.queue = append(c.tx.queue, q)
	c.batch.add(replyQueued, nil, false)
}

func (c *conn) exec(p *command.Plan, _ [][]byte) (command.Replier, error) {
	if !c.tx.open {
		return nil, command.Refusal("ERR EXEC without MULTI")
	}
	tx := c.tx
	c.endTransaction()
	switch {
	case tx.doomed:
		return nil, command.Refusal("EXECABORT Transaction discarded because of previous errors.")
	case tx.blind:
		return nil, kv.NotApplied(kv.ErrCheckFailed)
	case !c.batch.oneServer && len(tx.plan.Ops) > 0 && slotOf(tx.plan.Ops) == severalSlots:
		return nil, command.ErrCrossSlot
	}
	first := tx.watched + atomicOps(tx.queue)
	p.Ops = append(p.Ops, tx.plan.Ops[:first]...)
	// What is left runs when the reply is made, and no later command may come before it.
	c.batch.closed = tx.plan.Database != p.Database || slices.ContainsFunc(tx.queue, func(q queued) bool { return q.wholeGrid })
	return func(results []kv.Result) reply.Value {
		return c.finishTransaction(tx.queue, results[tx.watched:], tx.plan.Ops[tx.watched:])
	}, nil
}

// atomicOps counts the operations before the first command on the whole grid.
func atomicOps(queue []queued) (ops int) {
	for i := 0; i < len(queue) && !queue[i].wholeGrid; i++ {
		ops += queue[i].ops
	}
	return ops
}

// finishTransaction returns the replies to queue, given its ops and the results of the atomicOps. It
// runs the rest in order: each command on the whole grid, and one call for those that follow it.
func (c *conn) finishTransaction(queue []queued, results []kv.Result, ops []kv.Op) reply.Value {
	replies := make([]reply.Value, len(queue))
	var failure error
	for i, q := range queue {
		var own []kv.Result
		switch {
		case q.err != nil:
			replies[i] = command.Failure(q.err)
		case q.ops > 0 && failure != nil:
			replies[i] = command.Failure(failure)
		default:
			own, results = results[:q.ops], results[q.ops:]
			replies[i] = q.reply(own)
		}
		c.recorder.tally.Add(q.cmd.Name, 1, 0) // Its time is that of the EXEC.
		c.recorder.answered(q.cmd, ops, own, &replies[i])
		if ops = ops[q.ops:]; q.wholeGrid {
			results, failure = c.call(ops[:atomicOps(queue[i+1:])])
		}
	}
	return reply.Array(replies...)
}

func (c *conn) call(ops []kv.Op) ([]kv.Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	defer c.keepForReply(c.unassigned())
	calls := []kv.Call{{Ops: ops}}
	c.keyspace.Grid.Do(c.listener.ctx, calls)
	return calls[0].Results, calls[0].Err
}
