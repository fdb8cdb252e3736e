package load

import (
	"context"
	"strconv"
	"time"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// Verb says what a Command does.
type Verb string

// The verbs.
const (
	Get Verb = "GET"
	Set Verb = "SET"
	Del Verb = "DEL"
	// SetAndWait sends WAIT 1 in the same packet as its SET.
	SetAndWait Verb = "SET+WAIT"
)

// Command is an operation on one key.
type Command struct {
	Verb       Verb
	Key, Value []byte
	TTL        time.Duration
	// Members, unless nil, are the arguments after the key of a command on a collection.
	Members [][]byte
}

// Reply answers a Command. Value is nil unless a Get found its key.
type Reply struct {
	Value []byte
	Err   error
}

// FirstError returns the error of the first reply that has one.
func FirstError(replies []Reply) error {
	for _, r := range replies {
		if r.Err != nil {
			return r.Err
		}
	}
	return nil
}

// patience is longer than any recovery that is measured.
const patience = 30 * time.Second

// conn carries pipelines of Commands to one server.
type conn struct {
	resptest.Client
	// out holds the commands not yet sent.
	out []byte
	// broken fails the rest of a pipeline.
	broken error
}

func (c *conn) queue(cmd Command) {
	switch {
	case cmd.Verb == SetAndWait:
		cmd.Verb = Set
		c.queue(cmd)
		c.out = resptest.AppendCommand(c.out, "WAIT", "1", "0")
	case cmd.Verb == Lock || cmd.Verb == Limit:
		c.out = resptest.AppendCommand(c.out, "EVALSHA", shas[cmd.Verb], []byte("1"), cmd.Key, cmd.Value)
	case cmd.Members != nil:
		c.out = resptest.AppendCommand(c.out, string(cmd.Verb), append([][]byte{cmd.Key}, cmd.Members...)...)
	case cmd.Verb != Set:
		c.out = resptest.AppendCommand(c.out, string(cmd.Verb), cmd.Key)
	case cmd.TTL == 0:
		c.out = resptest.AppendCommand(c.out, "SET", cmd.Key, cmd.Value)
	default:
		c.out = resptest.AppendCommand(c.out, "SET", cmd.Key, cmd.Value, []byte("PX"), strconv.AppendInt(nil, cmd.TTL.Milliseconds(), 10))
	}
}

// send writes what is queued.
func (c *conn) send(ctx context.Context, deadline time.Time) {
	if len(c.out) > 0 {
		c.broken, c.out = c.Send(ctx, c.out, deadline), c.out[:0]
	}
}

func (c *conn) receive(verb Verb) Reply {
	var reply resptest.Reply
	if c.broken == nil {
		reply, c.broken = c.Read()
	}
	err := reply.Err()
	if verb == SetAndWait {
		if waited := c.receive(Set); err == nil {
			return waited
		}
	}
	switch {
	case c.broken != nil:
		return Reply{Err: c.broken}
	case reply.Kind == resptest.Bulk:
		return Reply{Value: reply.Text}
	}
	return Reply{Err: err}
}
