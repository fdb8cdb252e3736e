package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
)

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

// blameOutage adds the true cause to the errors of calls that ran out of time.
func blameOutage(calls []kv.Call, cutOff *health.Finding) {
	for i := range calls {
		if err := calls[i].Err; errors.Is(err, kv.ErrTimeout) || errors.Is(err, kv.ErrUnavailable) {
			calls[i].Err = fmt.Errorf("%w: this node is cut off from NATS. %s", err, cutOff.Detail)
		}
	}
}
