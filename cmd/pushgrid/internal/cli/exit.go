package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/backup"
	"github.com/pushgrid/pushgrid/cmd/pushgrid/internal/operate"
)

// The exit codes. Scripts depend on them.
const (
	exitDone = iota
	exitFailed
	exitBadInput
	exitNotFound
	exitCondition
	exitUnavailable
	exitUnknown
	exitDenied
	exitDifferent
	exitInterrupted = 130
)

// exitCodes gives each cause its code. The first that matches counts.
var exitCodes = []struct {
	code   int
	causes []error
}{
	{exitDenied, []error{client.ErrDenied, nats.ErrPermissionViolation}},
	{exitBadInput, []error{bus.ErrSettings, backup.ErrBadFile, client.ErrKeyTooLarge, client.ErrValueTooLarge, client.ErrBadExpiry, client.ErrInvalid}},
	{exitNotFound, []error{client.ErrNotFound, operate.ErrNoMember, observer.ErrNotRetained}},
	{exitCondition, []error{client.ErrExists, client.ErrVersionMismatch, operate.ErrUnsafe, operate.ErrOldFormat, operate.ErrLogInUse, operate.ErrRunning}},
	{exitUnavailable, []error{
		client.ErrUnavailable, client.ErrTimeout, operate.ErrNoAnswer, observer.ErrNoGrid, bus.ErrNoJetStream, bus.ErrOldServer,
		context.DeadlineExceeded,
	}},
}

// coded is an error whose exit code does not follow from its cause.
type coded struct {
	code int
	error
}

func (c coded) Unwrap() error { return c.error }

func badInput(format string, args ...any) error {
	return coded{exitBadInput, fmt.Errorf(format, args...)}
}

// unreachable classifies a failure to connect to NATS.
func unreachable(err error) error {
	switch {
	case errors.Is(err, bus.ErrSettings):
		return coded{exitBadInput, err}
	case errors.Is(err, nats.ErrAuthorization):
		return coded{exitDenied, err}
	default:
		return coded{exitUnavailable, err}
	}
}

func exitCodeOf(err error) int {
	if errors.Is(err, client.ErrOutcomeUnknown) {
		return exitUnknown
	}
	if c, ok := errors.AsType[coded](err); ok {
		return c.code
	}
	for _, class := range exitCodes {
		for _, cause := range class.causes {
			if errors.Is(err, cause) {
				return class.code
			}
		}
	}
	return exitFailed
}

// report prints err, unless it is nil, and returns the exit code.
func (s *session) report(err error) int {
	if err == nil {
		return exitDone
	}
	code, text := exitCodeOf(err), err.Error()
	if errors.Is(err, operate.ErrUnsafe) {
		text += " (--force overrides this)"
	}
	if !s.JSON {
		fmt.Fprintln(s.Err, "pushgrid:", inert(text))
		return code
	}
	_ = writeJSON(s.Err, struct { // there is nowhere left to report a failure
		Error   string `json:"error"`
		Code    string `json:"code,omitempty"`
		Outcome string `json:"outcome,omitempty"`
		Exit    int    `json:"exit"`
	}{text, client.CodeOf(err), client.OutcomeOf(err), code})
	return code
}
