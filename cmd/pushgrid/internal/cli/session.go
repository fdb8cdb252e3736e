package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

// session is what a command has to work with. It closes what it has opened.
type session struct {
	Streams
	*globals

	closers []func()
	// denial, once the session has a grid, ends at a permissions violation.
	denial context.Context
}

func (s *session) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// grid connects to NATS. The context that it returns ends when NATS reports a
// missing permission, for which the request itself would merely time out.
func (s *session) grid(ctx context.Context) (context.Context, operate.Grid, error) {
	subjects, err := s.Bus.Subjects()
	if err != nil {
		return ctx, operate.Grid{}, badInput("%w", err)
	}
	ctx, deny := context.WithCancelCause(ctx)
	nc, err := s.Bus.Connect("pushgrid", nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			deny(fmt.Errorf("%w: %w", client.ErrDenied, err))
		}
	}))
	s.closers = append(s.closers, func() { deny(nil) })
	if err != nil {
		return ctx, operate.Grid{}, unreachable(err)
	}
	s.denial, s.closers = ctx, append(s.closers, nc.Close)
	return ctx, operate.Grid{Conn: nc, Subjects: subjects, API: s.Bus.API()}, nil
}

// client connects to the grid's keys. Its calls are to use the caller's context:
// the client can tell that a denied write was not applied, if it is left to finish.
func (s *session) client(ctx context.Context) (*client.Client, error) {
	_, g, err := s.grid(ctx)
	if err != nil {
		return nil, err
	}
	return s.clientOf(ctx, g)
}

func (s *session) clientOf(ctx context.Context, g operate.Grid) (*client.Client, error) {
	c, err := client.New(ctx, g.Conn, client.WithGrid(g.Subjects.Grid()))
	if err == nil {
		s.closers = append(s.closers, c.Close)
	}
	return c, err
}

// explain says why a context ended, where err says only that it did.
func (s *session) explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil:
		return fmt.Errorf("gave up after --timeout %v: %w", s.Timeout, err)
	case err != nil && errors.Is(ctx.Err(), context.Canceled):
		return coded{exitInterrupted, err}
	case errors.Is(err, context.Canceled) && s.denial != nil && s.denial.Err() != nil:
		return context.Cause(s.denial)
	}
	return err
}

// input returns standard input, whose reads end when ctx does.
func (s *session) input(ctx context.Context) io.Reader { return interruptible(ctx, s.In) }

// interruptible frees a reader of from to heed ctx. A read of a terminal or a pipe
// cannot be cancelled, so the one under way is left to end with the process.
func interruptible(ctx context.Context, from io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, from)
		w.CloseWithError(err)
	}()
	return r
}
