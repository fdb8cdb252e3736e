package client

import (
	"context"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// forwards reports whether calls are one command that no head runs.
func forwards(calls []kv.Call) bool {
	return len(calls) == 1 && len(calls[0].Ops) == 1 && calls[0].Ops[0].Number == kv.AtAnyNode && calls[0].Ops[0].Kind.IsCommand()
}

// forward has some node run the command of call, through the NATS API. That has no ids, so it is sent once.
func (c *Client) forward(ctx context.Context, call *kv.Call) {
	op := &call.Ops[0]
	request := &nats.Msg{
		Subject: c.subjects.ReadAPI("command"), Data: op.Value,
		Header: nats.Header{"DB": {strconv.Itoa(int(op.Space))}, "Encoding": {"packed"}},
	}
	if op.Kind.Writes() {
		request.Subject = c.subjects.WriteAPI("command")
	}
	call.Results, call.Needs = call.Results[:0], 0
	switch answer, err := c.request(ctx, request); {
	case err == nil && answer.Header.Get(micro.ErrorHeader) == "":
		call.Results, call.Err = append(call.Results, kv.Result{Value: answer.Data}), nil
	case err == nil:
		call.Err = failureIn(answer)
	case errors.Is(err, ErrNotApplied):
		call.Err = err
	case op.Kind.Writes():
		call.Err = kv.OutcomeUnknown(err)
	default:
		call.Err = kv.NotApplied(err)
	}
}

// request returns an error that matches ErrNotApplied if m has certainly reached no node.
func (c *Client) request(ctx context.Context, m *nats.Msg) (*nats.Msg, error) {
	c.mu.Lock()
	timeout, table := c.router.Timeout, c.router.Table()
	c.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return nil, kv.NotApplied(context.Cause(ctx))
	case !c.replies.IsValid():
		return nil, kv.NotApplied(ErrClosed)
	case table.Format < 2:
		return nil, kv.NotApplied(ErrOldFormat)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, ErrTimeout)
	defer cancel()
	m.Reply = c.nc.NewInbox()
	answers, err := c.nc.SubscribeSync(m.Reply)
	if err != nil {
		return nil, kv.NotApplied(err)
	}
	defer func() { _ = answers.Unsubscribe() }() // fails only if the connection has closed
	earlier := c.nc.LastError()
	if err := c.nc.PublishMsg(m); errors.Is(err, nats.ErrMaxPayload) {
		return nil, kv.NotApplied(ErrCallTooLarge)
	} else if err != nil {
		return nil, kv.NotApplied(err)
	}
	if roundTrip(ctx, c.nc, verdictWait) == nil && concerns(newViolation(c.nc, earlier), m.Subject) {
		return nil, kv.NotApplied(ErrDenied)
	}
	switch answer, err := answers.NextMsgWithContext(ctx); {
	case errors.Is(err, nats.ErrNoResponders):
		return nil, kv.NotApplied(errNoNodes{})
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return answer, err
	}
}

// failureIn returns the error that an answer of the NATS API reports.
func failureIn(answer *nats.Msg) error {
	var cause error = CommandError(answer.Data)
	if len(answer.Data) == 0 {
		cause = kv.CodeNamed(answer.Header.Get("Error-Code"))
	}
	if answer.Header.Get("Outcome") == "not_applied" {
		return kv.NotApplied(cause)
	}
	return kv.OutcomeUnknown(cause)
}
