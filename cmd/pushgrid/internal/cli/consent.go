package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// consent is the flag of a command that may lose data.
type consent struct {
	Yes bool `short:"y" help:"Do not ask for confirmation."`
}

// obtain explains a step, and fails unless the operator agrees to it.
func (c consent) obtain(ctx context.Context, s *session, question string, explain func(io.Writer)) error {
	if !s.JSON || !c.Yes {
		explain(s.Err)
	}
	if c.Yes {
		return nil
	}
	fmt.Fprint(s.Err, question, " Type yes: ")
	if answer := bufio.NewScanner(s.input(ctx)); answer.Scan() && strings.EqualFold(strings.TrimSpace(answer.Text()), "yes") {
		return nil
	}
	return coded{exitCondition, errors.New("nothing was changed: answer yes, or give --yes")}
}
