package node

import (
	"context"
	"errors"
	"slices"
	"time"
)

// drainTimeout bounds the wait for requests in flight, on each front end.
const drainTimeout = 10 * time.Second

// exit tells the stop hooks how patient to be. Each signal implies those before it.
type exit struct {
	// asked begins an orderly stop.
	asked signal
	// hurried cuts short the hand-over and the requests in flight.
	hurried signal
	// killed skips the goodbyes too.
	killed signal

	// leftBehind is set by a hand-over that was incomplete.
	leftBehind error
}

// signal is a context that ends when it is raised.
type signal struct {
	context.Context
	raise context.CancelFunc
}

func newSignal(impliedBy context.Context) signal {
	ctx, raise := context.WithCancel(impliedBy)
	return signal{ctx, raise}
}

func newExit() *exit {
	killed := newSignal(context.Background())
	hurried := newSignal(killed)
	return &exit{asked: newSignal(hurried), hurried: hurried, killed: killed}
}

// holdings are what the constructors have opened. They cannot be left to stop hooks,
// since fx runs none if a later constructor fails.
type holdings struct{ closers []func() error }

func (h *holdings) add(closer func() error) { h.closers = append(h.closers, closer) }

// addServer frees a server's port. By then it has stopped or has never served, so
// there is nothing to wait for, and running out of time is no failure.
func (h *holdings) addServer(shutdown func(context.Context) error) {
	h.add(func() error {
		expired, cancel := context.WithCancel(context.Background())
		cancel()
		_ = shutdown(expired)
		return nil
	})
}

// release closes everything, latest first.
func (h *holdings) release() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
