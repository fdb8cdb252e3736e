package engine

import (
	"context"
	"fmt"

	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// decide gives the machine an operator's decision, and waits until it is carried out.
func (e *Engine) decide(what string, decision func(*core.Machine) error) (err error) {
	if e.step(func(m *core.Machine) { err = decision(m) }); err != nil {
		return err
	}
	e.logger.Warn("an operator has this node " + what)
	ctx, cancel := context.WithTimeout(e.ctx, commandTimeout)
	defer cancel()
	if err := e.await(ctx, func(m *core.Machine) bool { return !m.Restoring() }); err != nil {
		return fmt.Errorf("the change has not shown in the log, though it still may: %w", err)
	}
	return nil
}
