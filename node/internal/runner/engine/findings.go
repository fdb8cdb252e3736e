package engine

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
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
	for i := range own.Findings {
		if f := &own.Findings[i]; f.Cause == health.LogBroken && !m.Joined() {
			f.Remedy = newcomerRemedy
		}
	}
	e.noteCutOff(own.Findings)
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
