package engine

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// logRetry is the pause before a log that is missing or broken is looked at again.
const logRetry = 250 * time.Millisecond

var errLogMissing = errors.New("the grid's log does not exist, but its nodes are running")

// followLog feeds the machine with the log. When that is broken it reads whatever
// log there is from its last checkpoint, which is where a reseed will show.
func (e *Engine) followLog() {
	for e.ctx.Err() == nil {
		from, err := e.findLog()
		if e.logMissing.Store(errors.Is(err, errLogMissing)); err == nil {
			err = e.followFrom(from)
		}
		switch {
		case e.ctx.Err() != nil:
		case errors.Is(err, bus.ErrLogDeleted), errors.Is(err, bus.ErrLogReplaced), errors.Is(err, bus.ErrLogRewound):
			e.step(func(m *core.Machine) { m.LogBroken(err) })
		case errors.Is(err, errLogMissing), errors.Is(err, context.Canceled):
		case !e.State().Exists():
			e.step(func(m *core.Machine) { m.Fail(err) })
			return
		default:
			e.logger.Warn("cannot read the log", "cause", err)
		}
		select {
		case <-e.ctx.Done():
		case <-time.After(logRetry):
		}
	}
}

// findLog returns the position to read from. It creates the log for a new grid.
func (e *Engine) findLog() (from uint64, err error) {
	var broken bool
	e.step(func(m *core.Machine) { from, broken = m.State().Position, m.LogFault() != nil })
	if from > 0 && !broken {
		return from, nil // Reading that entry again shows whether it is the same log.
	}
	log := e.net.log()
	switch exists, err := log.Exists(e.ctx); {
	case err != nil:
		return 0, err
	case !exists && broken:
		return 0, bus.ErrLogDeleted
	case !exists:
		if err := e.createLog(); err != nil {
			return 0, err
		}
	}
	if from, err = log.LastOf(e.ctx, events.TypeCheckpoint.Token()); from > 0 || err != nil {
		return from, err
	}
	first, last, err := log.Bounds(e.ctx)
	if err == nil && last == 0 {
		e.step((*core.Machine).LogEmpty)
	}
	return max(first, 1), err
}

// createLog starts a new grid, unless an old one is running without its log.
func (e *Engine) createLog() error {
	_, err := e.Conn().Request(e.subjects.Table(), nil, time.Second)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrTimeout) {
		return e.net.log().Create(e.ctx, 1)
	}
	if err != nil {
		return err
	}
	// Another node may have created the log, and joined, in the meantime.
	if exists, err := e.net.log().Exists(e.ctx); exists || err != nil {
		return err
	}
	return errLogMissing
}

// followFrom returns when the log is found to be broken, here or by the bus.
func (e *Engine) followFrom(from uint64) error {
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	var wasBroken bool
	e.step(func(m *core.Machine) { wasBroken = m.LogFault() != nil })
	return e.net.log().Follow(ctx, from, func(r bus.Delivery) {
		entry, err := events.Decode(r.Position, r.Data)
		e.step(func(m *core.Machine) {
			if e.ctx.Err() != nil {
				return
			}
			if err != nil {
				m.Malformed()
			}
			e.fold(m, entry, r)
			broken := m.LogFault() != nil
			if broken && !wasBroken {
				cancel()
			}
			wasBroken = broken
		})
	}, func(reachable bool) {
		e.step(func(m *core.Machine) { m.LogReachable(reachable) })
	})
}
