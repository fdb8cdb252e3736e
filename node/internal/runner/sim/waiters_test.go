package sim

import (
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/blocking"
	"github.com/pushgrid/pushgrid/client/shape"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
)

// Given is a command that a client has given. Its calls are not in the history.
type Given struct {
	world  *World
	caller Caller
	waiter *blocking.Waiter
	now    blocking.Circumstance
	// call is the one under way. A poll that is no longer that has been abandoned.
	call *kv.Call

	Step  blocking.Step
	Tries int
	// Reply is the text of the reply's strings and numbers, once Step is Done.
	Reply string
	Err   error
}

// Give starts a command, and does what blocking.Waiter.Run does for one that blocks.
func (w *World) Give(c Caller, text string) *Given { return w.GiveBy(new(blocking.Habit), c, text) }

// GiveBy is Give for a client that has a habit.
func (w *World) GiveBy(habit *blocking.Habit, c Caller, text string) *Given {
	var words [][]byte
	for word := range strings.FieldsSeq(text) {
		words = append(words, []byte(word))
	}
	g := &Given{world: w, caller: c, waiter: blocking.New(words, kv.MainSpace, w.rand.Int64())}
	if g.waiter == nil {
		g.submit([]kv.Op{shape.Op(words)})
		return g
	}
	if timeout := g.waiter.Timeout(); timeout > 0 {
		w.After(timeout, func() { g.Become(blocking.TimeIsUp) })
	}
	g.waiter.Follow(habit)
	g.advance()
	return g
}

// Done reports whether the command has its Reply or its Err.
func (g *Given) Done() bool { return g.Step == blocking.Done }

// Polling reports whether it has its places, and waits.
func (g *Given) Polling() bool { return g.Step == blocking.Poll }

// Note changes the client's circumstance, which the waiter learns at its next step.
func (g *Given) Note(now blocking.Circumstance) { g.now = max(g.now, now) }

// Become is Note, and abandons a poll.
func (g *Given) Become(now blocking.Circumstance) {
	if g.Note(now); g.Polling() {
		g.abandon(g.call)
	}
}

func (g *Given) abandon(poll *kv.Call) {
	if poll != nil && poll == g.call {
		g.waiter.Finished(&kv.Call{Ops: g.call.Ops, Err: blocking.ErrAbandoned})
		g.call = nil
		g.advance()
	}
}

func (g *Given) advance() {
	var ops []kv.Op
	switch g.Step, ops = g.waiter.Next(g.now); g.Step {
	case blocking.Done:
		g.end(g.waiter.Outcome())
		return
	case blocking.Try:
		g.Tries++
	}
	if g.submit(ops); g.Step == blocking.BriefPoll {
		poll := g.call
		g.world.After(blocking.BriefTime, func() { g.abandon(poll) })
	}
}

func (g *Given) submit(ops []kv.Op) {
	g.call = &kv.Call{Ops: ops}
	g.caller.submit(g.call, g)
}

// Finished implements route.Waiter.
func (g *Given) Finished(call *kv.Call) {
	switch {
	case call != g.call:
	case g.waiter != nil:
		g.call = nil
		g.waiter.Finished(call)
		g.world.After(0, g.advance)
	case call.Err != nil:
		g.end(reply.Null, call.Err)
	default:
		g.end(reply.Decode(call.Results[0].Value), nil)
	}
}

func (g *Given) end(v reply.Value, err error) {
	g.Step, g.Reply, g.Err = blocking.Done, strings.Join(appendTexts(nil, v), " "), err
}

func appendTexts(texts []string, v reply.Value) []string {
	if v.Kind == reply.KindInt {
		return append(texts, strconv.FormatInt(v.Int, 10))
	}
	if len(v.Bytes) > 0 {
		texts = append(texts, string(v.Bytes))
	}
	for _, item := range v.Items {
		texts = appendTexts(texts, item)
	}
	return texts
}

// Resend delivers a frame of requests that was dropped, as a network may after all.
func (c *Client) Resend(to *Node, frame []byte) {
	c.world.send(&c.Endpoint, c.world.net.of(to.Machine().Incarnation()), chain.Caller(c.Name), frame)
}
