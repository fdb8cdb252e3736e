package node

import (
	"context"
	"time"
)

// drainTimeout bounds the wait for requests in flight, on each front end.
const drainTimeout = 10 * time.Second

// exit tells the stop hooks how patient to be. Each signal implies those before it.
type exit struct {
	// asked begins an orderly stop.
	asked signal
	// hurried cuts short the handover and the requests in flight.
	hurried signal
	// killed skips the goodbyes too.
	killed signal

	// leftBehind is set by a handover that was incomplete.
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
