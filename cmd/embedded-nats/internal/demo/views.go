package demo

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/client/observer"
	"github.com/pushgrid/pushgrid/events"
)

const (
	// progressSteps is how many lines of progress a rehash gets, at most.
	progressSteps = 4
	barWidth      = 24
)

// views tells of each view and its progress, from the log, as any observer could.
type views struct {
	out      *printer
	position atomic.Uint64
	cancel   context.CancelFunc
	done     chan struct{}
	err      error

	// toMove is how many segments the latest view moves; told, the steps told of that.
	toMove, told int
}

func followViews(ctx context.Context, nc *nats.Conn, out *printer) (*views, error) {
	o, err := observer.New(ctx, nc, observer.Config{})
	if err != nil {
		return nil, err
	}
	state, err := o.State(ctx)
	if err != nil {
		return nil, err
	}
	v := &views{out: out, done: make(chan struct{})}
	v.tellView(state)
	ctx, v.cancel = context.WithCancel(ctx)
	go func() {
		defer close(v.done)
		for update, err := range o.Replay(ctx, state.Position+1) {
			if v.err = err; err != nil {
				return
			}
			if update.Applied {
				v.tell(update)
			}
			v.position.Store(update.Position)
		}
	}()
	return v, nil
}

func (v *views) tell(u observer.Update) {
	switch event := u.Event.(type) {
	case *events.View:
		v.tellView(u.State)
	case *events.Down:
		for _, id := range event.Members {
			if m, by := u.Before.Member(id), u.Before.Member(event.By); m != nil && by != nil && m != by {
				v.out.line("%s declares %s down", by.Name, m.Name)
			}
		}
	case *events.Handover:
		v.tellProgress(v.toMove - admin.SegmentsOf(u.State).Moving)
	}
}

func (v *views) tellView(s *events.State) {
	var shares []string
	for _, m := range admin.MembersOf(s) {
		shares = append(shares, fmt.Sprintf("%s %d", m.Name, m.Target))
	}
	v.toMove, v.told = admin.SegmentsOf(s).Moving, 0
	v.out.line("view %d, segments to own: %s", s.View, strings.Join(shares, ", "))
}

func (v *views) tellProgress(moved int) {
	if moved <= 0 || moved*progressSteps/v.toMove <= v.told {
		return
	}
	v.told = moved * progressSteps / v.toMove
	v.out.line("[%-*s] %d of %d segments handed over", barWidth, strings.Repeat("#", moved*barWidth/v.toMove), moved, v.toMove)
}

// catchUp waits until the log has been told up to a position.
func (v *views) catchUp(ctx context.Context, position uint64) error {
	for v.position.Load() < position {
		select {
		case <-v.done:
			return v.err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
	}
	return nil
}

func (v *views) stop() {
	v.cancel()
	<-v.done
}
