package natsapi

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
	"github.com/pushgrid/pushgrid/client/shape"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// jsonGrowth is the most that a reply grows by when it is written as JSON.
const jsonGrowth = 6

// Commands returns the table for the NATS API, with a node's own commands for scripts and
// Pub/Sub. It refuses those that are about a Redis connection or show a node's status.
func Commands(own ...command.Command) command.Table {
	for name := range strings.FieldsSeq(`multi exec discard watch unwatch hello auth quit reset select client cluster acl slowlog
		readonly readwrite asking subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe info config role wait`) {
		refuse := func(context.Context, command.Caller, [][]byte) (reply.Value, error) {
			return reply.Null, command.Refusef("ERR '%s' needs a connection to a node's Redis listener", name)
		}
		own = append(own, command.Command{Name: name, Arity: -1, Run: refuse})
	}
	return command.NewTable(own...)
}

// command answers requests to run a Redis command. None waits for an element, since nothing
// would tell if its requester had gone.
func (s *Service) command(mayWrite bool) answerer {
	return func(ctx context.Context, grid charged, request micro.Request) *nats.Msg {
		packed := request.Headers().Get("Encoding") == "packed" // as the Go client sends them
		words, err := parseCommand(request.Data(), packed)
		if err != nil {
			return failure(err)
		}
		cmd, err := s.commands.Find(words)
		if err != nil {
			return commandFailure(kv.NotApplied(err))
		}
		op, room := shape.Op(words), s.room()-len(`{"reply":}`)
		writes := op.Kind.Writes()
		if writes && !mayWrite {
			return failure(invalid("%s belongs on the write subject", cmd.Name))
		}

		var value reply.Value
		switch {
		case op.Number == kv.AtAnyNode:
			value, err = runHere(ctx, grid, cmd, words)
		case writes && !packed: // What it has taken must not turn out too large to answer with.
			value, err = runAtHead(ctx, grid, op, room/jsonGrowth)
		default:
			value, err = runAtHead(ctx, grid, op, room)
		}
		if err != nil {
			return commandFailure(err)
		}
		switch body := encodeReply(&value, packed); {
		case len(body) <= s.room():
			return &nats.Msg{Data: body}
		case writes:
			return failure(kv.OutcomeUnknown(explained{kv.ErrValueTooLarge, "the command has run, but its reply does not fit in an answer (NATS max_payload)"}))
		}
		return failure(errNoRoom)
	}
}

func parseCommand(body []byte, packed bool) (words [][]byte, err error) {
	if packed {
		if words, err = wire.ReadCommand(nil, body); err != nil {
			return nil, invalid("the body is not a packed command")
		}
		return words, nil
	}
	given, err := decode[[]jsonkv.Bytes](body)
	for _, word := range given {
		if words = append(words, word); word == nil {
			return nil, cmp.Or(err, invalid("a word of a command cannot be null"))
		}
	}
	if err == nil && len(words) == 0 {
		err = invalid(`a command is a list of words, such as ["GET", "greeting"]`)
	}
	return words, err
}

func encodeReply(value *reply.Value, packed bool) []byte {
	if packed {
		return value.Append(nil)
	}
	return encode(jsonkv.Answer{Reply: jsonkv.Reply(*value)})
}

func runAtHead(ctx context.Context, grid kv.Executor, op kv.Op, room int) (reply.Value, error) {
	op.Number = int64(room)
	calls := []kv.Call{{Ops: []kv.Op{op}}}
	switch grid.Do(ctx, calls); {
	case errors.Is(calls[0].Err, kv.ErrCallTooLarge):
		return reply.Null, errNoRoom
	case calls[0].Err != nil:
		return reply.Null, calls[0].Err
	}
	return replyOrError(reply.Decode(calls[0].Results[0].Value), kv.NotApplied)
}

// runHere runs a command that no head can.
func runHere(ctx context.Context, grid charged, cmd *command.Command, words [][]byte) (reply.Value, error) {
	c := &caller{grid, command.Keyspace{Grid: grid.unselected, Database: command.Database{Space: grid.space}}}
	if cmd.Run != nil {
		value, err := cmd.Run(ctx, c, words)
		return value, withOutcome(err)
	}
	plan := command.Plan{Caller: c, Database: c.keyspace.Database}
	replier, err := cmd.Plan(&plan, words)
	if err != nil {
		return reply.Null, withOutcome(err)
	}
	calls := []kv.Call{{Ops: plan.Ops}}
	if len(plan.Ops) > 0 {
		if c.keyspace.Grid.Do(ctx, calls); calls[0].Err != nil {
			return reply.Null, calls[0].Err
		}
	}
	if kv.Writes(plan.Ops) { // A script keeps what it has written before its error.
		return replyOrError(replier(calls[0].Results), kv.OutcomeUnknown)
	}
	return replyOrError(replier(calls[0].Results), kv.NotApplied)
}

func replyOrError(value reply.Value, outcome func(error) error) (reply.Value, error) {
	if value.Kind == reply.KindError {
		return reply.Null, outcome(command.Refusal(value.Bytes))
	}
	return value, nil
}

// withOutcome gives one to a command's refusal.
func withOutcome(err error) error {
	if err != nil && client.OutcomeOf(err) == "" {
		return kv.NotApplied(err)
	}
	return err
}

// commandFailure is failure for an error that may be a command's reply. The body has that word
// for word, and the header as much of it as is safe there.
func commandFailure(err error) *nats.Msg {
	text, isReply := errors.AsType[command.Refusal](err)
	if !isReply {
		return failure(err)
	}
	code, _ := errors.AsType[kv.Code](client.CommandError(text))
	line := strings.Join(strings.FieldsFunc(string(command.Excerpt([]byte(text))), func(r rune) bool { return !unicode.IsPrint(r) }), " ")
	outcome := kv.NotApplied
	if errors.Is(err, kv.ErrOutcomeUnknown) {
		outcome = kv.OutcomeUnknown
	}
	answer := failure(outcome(explained{code, line}))
	answer.Data = []byte(text[:min(len(text), maxErrorText)])
	return answer
}

// maxErrorText leaves room for the headers under any max_payload that a grid works with.
const maxErrorText = 2 << 10

// caller is a request as its command sees it.
type caller struct {
	grid     charged
	keyspace command.Keyspace
}

func (c *caller) Keyspace() *command.Keyspace { return &c.keyspace }

// Server implements command.Caller, for commands that the table refuses.
func (c *caller) Server() command.Server { return command.Server{} }

func (c *caller) Reserve(ctx context.Context, bytes int) error {
	return c.grid.account.Take(ctx, bytes)
}
