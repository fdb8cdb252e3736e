package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// farewellTimeout bounds the wait for the log to show that this node has stopped.
// Without that the others find out by themselves, a little later.
const farewellTimeout = 3 * time.Second

var errStopped = errors.New("the node has stopped")

// Start joins the grid, which it creates if need be, and returns when the node can
// serve. With a store but no usable log it waits for a reseed until ctx ends.
func (e *Engine) Start(ctx context.Context) (err error) {
	e.step(func(m *core.Machine) { err = m.Fault() })
	if err == nil {
		err = e.connect(ctx)
	}
	if err == nil {
		e.watchConnections()
		e.startGauge()
		e.workers.Go(e.flush)
		e.workers.Go(e.sendHeartbeats)
		e.workers.Go(e.sendBulk)
		e.workers.Go(e.tick)
		e.workers.Go(e.keepLog)
		e.follower.Go(e.followLog)
		err = e.await(ctx, func(m *core.Machine) bool { return m.Joined() && len(m.Router().Table().Routes) > 0 })
	}
	if err == nil {
		err = e.serveTable()
	}
	if err != nil {
		e.Abort()
	}
	return err
}

// Leave hands the node's segments over or, under a restart hold, only its head
// roles. The error says what was not handed over. The node goes on serving.
func (e *Engine) Leave(ctx context.Context) (kept error) {
	e.step((*core.Machine).Leave)
	err := e.await(ctx, func(m *core.Machine) (done bool) {
		done, kept = m.Left()
		return done
	})
	return errors.Join(err, kept)
}

// Stop ends the node's membership, syncs its store and disconnects.
func (e *Engine) Stop() error {
	defer func() {
		e.cancel()
		e.follower.Wait() // It needs its connection, to remove its consumer from the log.
		e.Abort()
	}()
	ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
	defer cancel()
	e.step((*core.Machine).Stop)
	switch err := e.await(ctx, (*core.Machine).Stopped); {
	case errors.Is(err, context.DeadlineExceeded):
		e.logger.Warn("stopping without word from the log; the other members will notice")
	case err != nil && !errors.Is(err, errStopped):
		return fmt.Errorf("stop: %w", err)
	}
	return nil
}

// Abort ends the node as a crash would: it tells nobody, and waits for nothing but
// its own goroutines. It does not touch the store again.
func (e *Engine) Abort() {
	e.halted.Do(func() {
		e.cancel()
		e.net.close()
		e.watchers.Wait()
		e.net.close() // One may have been replaced meanwhile.
		e.step(func(m *core.Machine) { m.Stop() })
		e.follower.Wait()
		e.workers.Wait()
	})
}

// Done is closed when the node is to shut down: after a fault, or because an operator asked.
func (e *Engine) Done() <-chan struct{} { return e.done }

// Err returns the fault that closed Done, if one has.
func (e *Engine) Err() error {
	select {
	case <-e.done:
		return e.err
	default:
		return nil
	}
}

func (e *Engine) finish(err error) {
	e.finished.Do(func() {
		e.err = err
		close(e.done)
	})
}

// await returns when reached, which runs under the lock, is true of the machine.
func (e *Engine) await(ctx context.Context, reached func(*core.Machine) bool) error {
	for {
		m := e.lock()
		fault, moved := m.Fault(), e.moved
		done := fault != nil || reached(m)
		e.unlock()
		if done {
			return fault
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-e.ctx.Done():
			return errStopped
		}
	}
}

// wakeWaiters has those who await look again. It needs the lock.
func (e *Engine) wakeWaiters() {
	close(e.moved)
	e.moved = make(chan struct{})
}

func (e *Engine) tick() {
	timer := time.NewTimer(core.TickInterval)
	defer timer.Stop()
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-timer.C:
			e.step(func(m *core.Machine) {
				e.clock.Sync()
				timer.Reset(m.Tick())
				e.wakeWaiters()
			})
		}
	}
}
