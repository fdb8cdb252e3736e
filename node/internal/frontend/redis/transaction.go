package redis

import (
	"bytes"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/reply"
	"github.com/pushgrid/pushgrid/ring"
)

// transaction gathers WATCH and the commands after MULTI into one call.
type transaction struct {
	open bool
	// doomed says that a command was refused since MULTI.
	doomed bool
	// blind says that a WATCH failed, so that a change could go unseen.
	blind bool
	// plan has a Check for each watched key, then the operations of queue.
	plan    command.Plan
	watched int
	queue   []queued
	// size is what counts against the limit of a call, and held what the account has lent.
	size, held int
}

// queued is a command that waits for EXEC. It has so many of the transaction's ops.
type queued struct {
	ops   int
	reply command.Replier
	err   error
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

func (c *conn) multi(*command.Plan, [][]byte) (command.Replier, error) {
	c.tx.open, c.tx.plan.Caller = true, c
	return replyOK, nil
}

func (c *conn) discard(*command.Plan, [][]byte) (command.Replier, error) {
	if !c.tx.open {
		return nil, command.Refusal("ERR DISCARD without MULTI")
	}
	c.endTransaction()
	return replyOK, nil
}

// watch ends its batch. Writes in one call share a version, so a later write that
// joined it would not be seen as a change.
func (c *conn) watch(p *command.Plan, args [][]byte) (command.Replier, error) {
	args, ok := c.keep(args)
	wasBlind := c.tx.blind
	if c.tx.blind = true; !ok {
		return nil, errTransactionTooLarge
	}
	for _, key := range args[1:] {
		p.Add(kv.Op{Kind: kv.Stat, Key: key})
	}
	c.batch.closed = true
	return func(results []kv.Result) reply.Value {
		for i, key := range args[1:] {
			c.tx.plan.Add(kv.Op{Kind: kv.Check, If: kv.IfVersion, Key: key, Version: results[i].Version})
		}
		c.tx.watched, c.tx.blind = len(c.tx.plan.Ops), wasBlind
		return reply.OK
	}, nil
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
	var q queued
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
	c.batch.add(replyQueued, nil)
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
	case !inOneSlot(tx.plan.Ops):
		return nil, command.ErrCrossSlot
	}
	p.Ops = append(p.Ops, tx.plan.Ops...)
	return tx.reply, nil
}

func inOneSlot(ops []kv.Op) bool {
	for i := 1; i < len(ops); i++ {
		if ring.Slot(ops[i].Key) != ring.Slot(ops[i-1].Key) {
			return false
		}
	}
	return true
}

func (tx *transaction) reply(results []kv.Result) reply.Value {
	results = results[tx.watched:]
	return reply.Array(reply.Each(tx.queue, func(q queued) reply.Value {
		if q.err != nil {
			return command.Failure(q.err)
		}
		own := results[:q.ops]
		results = results[q.ops:]
		return q.reply(own)
	})...)
}
