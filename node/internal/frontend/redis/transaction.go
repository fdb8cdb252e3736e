package redis

import (
	"bytes"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
	"github.com/pushgrid/pushgrid/ring"
)

// transaction gathers WATCH and the commands after MULTI into one call.
type transaction struct {
	open bool
	// doomed says that a command was refused since MULTI.
	doomed bool
	// blind says that a WATCH failed, so that a change could go unseen.
	blind bool
	// ops has a Check for each watched key, then the operations of queue.
	ops     opList
	watched int
	queue   []queued
	size    int
}

// queued is a command that waits for EXEC. It has so many of the transaction's ops.
type queued struct {
	ops   int
	reply replier
	err   error
}

var errTransactionTooLarge = kv.NotApplied(kv.ErrCallTooLarge)

func (tx *transaction) reset() { *tx = transaction{} }

// keep copies args out of the read buffer, unless the transaction has no room for them.
func (tx *transaction) keep(args [][]byte) ([][]byte, bool) {
	const overhead = 24 // what an empty argument takes to keep
	size := tx.size
	for _, arg := range args {
		size += len(arg) + overhead
	}
	if size > kv.MaxCallSize || max(len(tx.ops), len(tx.queue)) >= kv.MaxCallOps {
		return nil, false
	}
	tx.size, args = size, slices.Clone(args)
	for i := range args {
		args[i] = bytes.Clone(args[i])
	}
	return args, true
}

func (c *conn) multi([][]byte) {
	c.tx.open = true
	c.batch.add(replyOK, nil)
}

func (c *conn) discard([][]byte) {
	if !c.tx.open {
		c.batch.fail(refusal("ERR DISCARD without MULTI"))
		return
	}
	c.tx.reset()
	c.batch.add(replyOK, nil)
}

// watch runs at once. Writes in one call share a version, so a later write that
// joined this batch would not be seen as a change.
func (c *conn) watch(args [][]byte) {
	args, ok := c.tx.keep(args)
	wasBlind := c.tx.blind
	if c.tx.blind = true; !ok {
		c.batch.fail(errTransactionTooLarge)
		return
	}
	c.batch.add(onEachKey(kv.Stat, func(w *resp.Writer, results []kv.Result) {
		for i, key := range args[1:] {
			c.tx.ops.add(kv.Op{Kind: kv.Check, If: kv.IfVersion, Key: key, Version: results[i].Version})
		}
		c.tx.watched, c.tx.blind = len(c.tx.ops), wasBlind
		w.OK()
	})(&c.batch.ops, args))
	c.runBatch()
}

func (c *conn) unwatch([][]byte) error {
	c.tx.reset()
	c.out.OK()
	return nil
}

func (c *conn) enqueue(cmd *command, args [][]byte) {
	args, ok := c.tx.keep(args)
	if !ok {
		c.refuse(errTransactionTooLarge)
		return
	}
	var q queued
	switch before := len(c.tx.ops); {
	case cmd.plan != nil:
		q.reply, q.err = cmd.plan(&c.tx.ops, args)
		q.ops = len(c.tx.ops) - before
	case cmd.name == "unwatch":
		// EXEC does that anyway, and by its reply the next transaction may have begun.
		q.reply = replyOK
	default:
		q.reply = func(*resp.Writer, []kv.Result) { c.run(cmd, args) }
	}
	c.tx.queue = append(c.tx.queue, q)
	c.batch.add(replyQueued, nil)
}

func (c *conn) exec([][]byte) {
	if !c.tx.open {
		c.batch.fail(refusal("ERR EXEC without MULTI"))
		return
	}
	tx := c.tx
	c.tx.reset()
	switch {
	case tx.doomed:
		c.batch.fail(refusal("EXECABORT Transaction discarded because of previous errors."))
	case tx.blind:
		c.batch.fail(kv.NotApplied(kv.ErrCheckFailed))
	case !inOneSlot(tx.ops):
		c.batch.fail(errCrossSlot)
	default:
		c.batch.ops = append(c.batch.ops, tx.ops...)
		c.batch.add(tx.reply, nil)
	}
}

func inOneSlot(ops []kv.Op) bool {
	for i := 1; i < len(ops); i++ {
		if ring.Slot(ops[i].Key) != ring.Slot(ops[i-1].Key) {
			return false
		}
	}
	return true
}

func (tx *transaction) reply(w *resp.Writer, results []kv.Result) {
	results = results[tx.watched:]
	w.Array(len(tx.queue))
	for _, q := range tx.queue {
		if q.err != nil {
			writeError(w, q.err)
			continue
		}
		q.reply(w, results[:q.ops])
		results = results[q.ops:]
	}
}
