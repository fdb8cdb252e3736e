package kv

import (
	"context"
	"errors"
	"fmt"
)

// ExplainTimeouts adds a reason to the errors of the calls that ran out of time.
func ExplainTimeouts(calls []Call, reason string) {
	for i := range calls {
		if err := calls[i].Err; errors.Is(err, ErrTimeout) || errors.Is(err, context.DeadlineExceeded) {
			calls[i].Err = fmt.Errorf("%w: %s", err, reason)
		}
	}
}
