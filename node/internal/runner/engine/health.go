package engine

import (
	"encoding/json"
	"maps"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

const (
	// reportInterval is how often a node looks at its health, and repeats what it has found.
	reportInterval = 400 * time.Millisecond
	// reportLife is how long a report counts that is not repeated.
	reportLife = 3 * time.Second
)

// peerReports holds what the other nodes have found wrong, so that every node comes
// to the same verdict without asking them.
type peerReports struct {
	mu     sync.Mutex
	byName map[string]heardReport
}

type heardReport struct {
	health.Report
	at time.Time
}

func (p *peerReports) hear(r health.Report, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byName == nil {
		p.byName = map[string]heardReport{}
	}
	p.byName[r.Node] = heardReport{r, now}
}

// with returns the current reports, with own in place of its echo.
func (p *peerReports) with(own health.Report, now time.Time) []health.Report {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.byName, func(name string, r heardReport) bool { return name == own.Node || now.Sub(r.at) > reportLife })
	reports := []health.Report{own}
	for _, r := range p.byName {
		reports = append(reports, r.Report)
	}
	return reports
}

func (e *Engine) judge(own health.Report) health.Verdict {
	return health.Judge(e.State(), e.reports.with(own, time.Now()))
}

// watchHealth exchanges reports with the other nodes, and logs the changes of the
// verdict. A node that has nothing to report says so once.
func (e *Engine) watchHealth() {
	ticker := time.NewTicker(reportInterval)
	defer ticker.Stop()
	problems := problemLog{logger: e.logger}
	var last health.Report
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		var own health.Report
		e.step(func(m *core.Machine) { own = e.ownReport(m) })
		problems.note(e.judge(own), time.Now())
		if len(own.Findings)+len(last.Findings) > 0 {
			_ = bus.Send(e.net.pulse.conn(), e.subjects.Health(), "", mustJSON(own)) // It is repeated, or runs out.
		}
		last = own
	}
}

func (e *Engine) hearReport(msg bus.Message) {
	var report health.Report
	if json.Unmarshal(msg.Data, &report) != nil {
		e.Malformed()
		return
	}
	e.reports.hear(report, time.Now())
}
