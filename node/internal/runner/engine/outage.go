package engine

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/client/route"
)

// cutOffTimeout is all that a call gets once an outage has outlasted the usual timeout.
// Clients rarely wait for that, and would never hear the cause.
const cutOffTimeout = 500 * time.Millisecond

// cutOff is why, and since when, a node cannot reach the grid.
type cutOff struct {
	detail string
	since  time.Time
}

// noteCutOff takes the node's own findings. It needs the lock.
func (e *Engine) noteCutOff(findings []health.Finding) {
	for _, f := range findings {
		if f.Cause == health.CutOff {
			since := cmp.Or(e.cutOff.Load(), &cutOff{since: time.Now()}).since
			e.cutOff.Store(&cutOff{f.Detail, since})
			return
		}
	}
	e.cutOff.Store(nil)
}

func (c *cutOff) isLong() bool { return c != nil && time.Since(c.since) > route.DefaultTimeout }

// noteOutage records why the connection is down. It is kept apart from the Conn,
// whose lock is held while it dials.
func (c *connection) noteOutage(cause error) {
	c.outage.Store(new(cmp.Or(cause, errors.New("the connection was closed"))))
}

// outageFindings says why the node has no working connection of some kind, if so.
func (n *network) outageFindings() []health.Finding {
	for _, c := range n.connections() {
		if cause := c.outage.Load(); cause != nil {
			return []health.Finding{{Cause: health.CutOff, Detail: fmt.Sprint("No connection: ", *cause), Remedy: bus.Remedy(*cause)}}
		}
	}
	return nil
}
