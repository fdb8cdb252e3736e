package client

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/client/route"
	"github.com/pushgrid/pushgrid/ring"
)

const (
	// verdictWait bounds the wait for NATS to accept or deny a frame.
	verdictWait = time.Second
	// maxPermitted bounds the subjects remembered, since heads come and go.
	maxPermitted = 1024
)

// flusher sends what the router has queued, outside the lock. Calls that arrive
// while it is sending make up its next frames.
type flusher struct {
	*Client
	// permitted holds the subjects to which NATS is known to have let a frame pass.
	permitted map[destination]string
	violation error // the latest that has been acted on
}

type destination struct {
	head   ring.ID
	writes bool
}

func (c *Client) flush(ctx context.Context) {
	f := flusher{Client: c, permitted: map[destination]string{}}
	var frames []route.Outgoing
	for {
		select {
		case <-c.wake:
		case <-ctx.Done():
			return
		}
		// One response frame releases many callers, and the first of them to call
		// again wakes the flusher. Let the others that are ready to run join it.
		runtime.Gosched()

		c.lock()
		frames = c.watcher.Flush(c.router.Flush(frames[:0]))
		ask := c.table.begin(c.now)
		c.mu.Unlock()

		if ask {
			_ = bus.Send(c.nc, c.subjects.Table(), c.inbox, wire.TableQuestion()) // if it is lost, poll asks again
		}
		f.noticeRevocation()
		for _, frame := range frames {
			f.send(ctx, frame)
		}
		for i := range frames {
			frames[i].Data = wire.Emptied(frames[i].Data)
		}
	}
}

// send publishes a frame. NATS reports a missing permission apart from the message
// that lacked it, so a frame for an untried subject is followed by a round trip:
// a violation that arrives within it is this frame's.
func (f *flusher) send(ctx context.Context, frame route.Outgoing) {
	to := destination{frame.To, frame.Writes}
	if subject, ok := f.permitted[to]; ok {
		f.publish(subject, frame)
		return
	}
	subject := f.subjects.Read(frame.To)
	if frame.Writes {
		subject = f.subjects.Write(frame.To)
	}
	earlier := f.nc.LastError()
	if !f.publish(subject, frame) || !f.nc.IsConnected() || roundTrip(ctx, f.nc, verdictWait) != nil {
		return
	}
	if concerns(newViolation(f.nc, earlier), subject) {
		f.refuse(frame, kv.ErrDenied)
		return
	}
	if len(f.permitted) >= maxPermitted {
		clear(f.permitted)
	}
	f.permitted[to] = subject
}

// publish reports whether the frame may have left. One that certainly has not is
// refused, so that its calls do not end in doubt.
func (f *flusher) publish(subject string, frame route.Outgoing) bool {
	switch err := bus.Send(f.nc, subject, f.inbox, frame.Data); {
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		f.refuse(frame, kv.ErrBusy)
	case errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, nats.ErrConnectionDraining):
		f.refuse(frame, kv.ErrClosed)
	case errors.Is(err, bus.ErrTooLarge):
		f.refuse(frame, kv.ErrCallTooLarge)
	default:
		return true
	}
	return false
}

// refuse answers each attempt in a frame as its head would have refused it.
func (f *flusher) refuse(frame route.Outgoing, code kv.Code) {
	f.lock()
	defer f.unlock()
	if code == kv.ErrDenied && wire.KindOf(frame.Data) == wire.KindInterests {
		f.watcher.Fail(code)
	}
	_ = wire.ReadRequests(frame.Data, func(q wire.Request) { // any other frame has none, and is as good as lost
		f.router.Deliver(wire.Response{Number: q.ID.Number, Attempt: q.Attempt, Refused: true, Code: code})
	})
}

// noticeRevocation makes a subject untried again once NATS has denied it.
func (f *flusher) noticeRevocation() {
	violation := newViolation(f.nc, f.violation)
	if violation == nil {
		return
	}
	f.violation = violation
	for to, subject := range f.permitted {
		if concerns(violation, subject) {
			delete(f.permitted, to)
		}
	}
}

// newViolation returns the connection's last error if that is a permissions
// violation other than earlier. Looking leaves the user's error handler alone.
func newViolation(nc *nats.Conn, earlier error) error {
	if err := nc.LastError(); errors.Is(err, nats.ErrPermissionViolation) && !errors.Is(err, earlier) {
		return err
	}
	return nil
}

// concerns reports whether violation, which may be nil, is about subject.
func concerns(violation error, subject string) bool {
	return violation != nil && strings.Contains(violation.Error(), strconv.Quote(subject))
}

// roundTrip returns once the server has dealt with all that was sent before.
func roundTrip(ctx context.Context, nc *nats.Conn, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return nc.FlushWithContext(ctx)
}
