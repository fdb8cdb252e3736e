package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

// newcomerRemedy is for a node that has found no usable log before joining. It may be looking in the wrong place.
const newcomerRemedy = "If the other nodes have a healthy log, start this one with the --js-domain or --js-api-prefix of its servers. " +
	"Otherwise start every node, then run `pushgrid reseed`."

// ownReport adds what NATS has said to what the machine knows, and brings cutOff up
// to date. It needs the lock.
func (e *Engine) ownReport(m *core.Machine) health.Report {
	outage := e.net.outageFindings()
	ofNATS := health.Report{Findings: slices.Concat(outage, e.logFindings())}
	own := health.Report{Node: m.Self().Name, ID: m.Incarnation(), Findings: ofNATS.Findings}
	for _, f := range m.Findings() {
		// NATS's word has more detail, and a node without a connection can call no other silent.
		if !ofNATS.Has(f.Cause) && (outage == nil || f.Cause != health.Silent) {
			own.Findings = append(own.Findings, f)
		}
	}
	var cutOff *health.Finding
	for i := range own.Findings {
		switch f := &own.Findings[i]; {
		case f.Cause == health.CutOff:
			cutOff = f
		case f.Cause == health.LogBroken && !m.Joined():
			f.Remedy = newcomerRemedy
		}
	}
	e.cutOff.Store(cutOff)
	return own
}

func (e *Engine) logFindings() (findings []health.Finding) {
	log := e.net.opened.Load()
	if log == nil {
		return nil
	}
	add := func(cause health.Cause, err error) {
		if err != nil {
			findings = append(findings, health.Finding{Cause: cause, Detail: err.Error(), Remedy: bus.Advice(err)})
		}
	}
	add(health.LogUnreachable, log.Waiting())
	add(health.LogRefusing, log.Refusing())
	if e.logMissing.Load() {
		add(health.LogBroken, errLogMissing)
	}
	if risks := e.logRisks.Load(); risks != nil {
		findings = append(findings, *risks...)
	}
	return findings
}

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
