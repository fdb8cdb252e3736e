package client

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/events"
)

const (
	// askAgainAfter is short because the member that was asked may be frozen. An
	// answer that comes later is still taken.
	askAgainAfter = 100 * time.Millisecond
	// pollFor is the longest gap between the router's signs of trouble with a call.
	pollFor = 2 * time.Second
	// formatPoll is the time between looks at a grid that is being upgraded.
	formatPoll = 5 * time.Second
	// absentFor is how long New lets NATS say that no node is there.
	absentFor = time.Second
)

// tableFetch decides when to ask for the table, with one request out at a time.
type tableFetch struct {
	wanted bool
	asked  time.Duration
	// busyUntil is when the request that is out counts as lost.
	busyUntil time.Duration
	// A head that dies stays in the table until it is declared down, so one look
	// is not enough: the client looks at each tick until pollUntil.
	pollUntil time.Duration
	// absences counts NATS's notices that a message found no subscriber.
	absences int
}

func (t *tableFetch) suspect(now time.Duration) { t.wanted, t.pollUntil = true, now+pollFor }

// nobodyThere leaves the asking to poll. The notice may answer a request for the
// table, and asking again at once would never end.
func (t *tableFetch) nobodyThere(now time.Duration) {
	t.absences++
	t.pollUntil = now + pollFor
}

func (t *tableFetch) poll(now time.Duration, table *wire.Table) {
	// No call fails when the grid's format rises, so the client has to look.
	awaitsFormat := table.Format < events.Format && now > t.asked+formatPoll
	t.wanted = t.wanted || now < t.pollUntil || awaitsFormat
}

func (t *tableFetch) due(now time.Duration) bool { return t.wanted && now >= t.busyUntil }

// begin reports whether a request is to be sent now.
func (t *tableFetch) begin(now time.Duration) bool {
	if !t.due(now) {
		return false
	}
	t.wanted, t.asked, t.busyUntil = false, now, now+askAgainAfter
	return true
}

func (t *tableFetch) answered(newer bool) {
	t.busyUntil = 0
	if newer {
		t.pollUntil = 0
	}
}

func (c *Client) receiveTable(frame []byte) {
	table, err := wire.ReadTable(frame)
	if err != nil || len(table.Routes) == 0 {
		return
	}
	c.lock()
	defer c.unlock()
	old := c.router.Table()
	c.table.answered(table.Grid != old.Grid || table.Position > old.Position)
	c.router.SetTable(table)
	if len(old.Routes) == 0 {
		close(c.routed)
	}
}

// awaitTable asks for the first table until it comes. Earlier is the connection's
// last error from before the client subscribed.
func (c *Client) awaitTable(ctx context.Context, earlier error) error {
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		c.lock()
		c.table.suspect(c.now)
		waited, absent := c.now, time.Duration(c.table.absences)*askAgainAfter
		c.unlock()

		violation := newViolation(c.nc, earlier)
		switch {
		case concerns(violation, c.subjects.Table()), concerns(violation, c.inbox):
			return fmt.Errorf("%w: %w", ErrDenied, violation)
		case c.nc.IsClosed():
			return nats.ErrConnectionClosed
		case absent >= absentFor:
			return errNoNodes{}
		case waited > c.router.Timeout:
			return ErrTimeout
		}
		select {
		case <-c.routed:
			return nil
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// errNoNodes is ErrUnavailable, in words that suit a whole grid.
type errNoNodes struct{}

func (errNoNodes) Error() string {
	return "none of its nodes is connected to this NATS system: start one, or check the grid's name"
}

func (errNoNodes) Unwrap() error { return ErrUnavailable }
