package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/bus/health"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
)

const (
	upkeepInterval = 2 * time.Second
	// A refusal of more replicas shows in NATS's own error counts, so the pause
	// between requests doubles up to maxRaisePause.
	maxRaisePause = time.Minute
	// lowStorage is about what the events of a few failovers take.
	lowStorage = 256 << 10
)

// upkeep is the oldest member's care of the stream that holds the log.
type upkeep struct {
	nextRaise    time.Time
	raisePause   time.Duration
	wantsServers bool
}

// keepLog gives the log more replicas when it can, frees space when it must, and
// warns of what would make it fail.
func (e *Engine) keepLog() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var u upkeep
	for {
		select {
		case <-e.ctx.Done():
			return
		case <-ticker.C:
		}
		var oldest, trusted bool
		e.step(func(m *core.Machine) {
			oldest, trusted = isOldest(m.State(), m.Self()), m.LogFault() == nil
		})
		ctx, cancel := context.WithTimeout(e.ctx, upkeepInterval)
		log := e.net.log()
		// Any node may be the one to find the log full, since the oldest may be the one that has died.
		if checkpoints := e.State().Checkpoints; trusted && len(checkpoints) > 0 && bus.OutOfStorage(log.Refusing()) {
			_ = log.Trim(ctx, checkpoints[len(checkpoints)-1]) // The next round tries again.
		}
		if !oldest || !trusted {
			e.logRisks.Store(nil)
		} else if reserves, err := log.Reserves(ctx); err == nil { // The follower tells of a log that does not answer.
			u.raiseReplicas(ctx, log, reserves)
			e.logRisks.Store(new(u.risks(reserves)))
		}
		cancel()
	}
}

func isOldest(s *events.State, self events.Node) bool {
	i := slices.IndexFunc(s.Members, func(m events.Member) bool { return !m.Down })
	return i >= 0 && s.Members[i].ID == self.ID
}

func (u *upkeep) raiseReplicas(ctx context.Context, log *bus.Log, r bus.Reserves) {
	if !r.FewReplicas() {
		*u = upkeep{}
	} else if time.Now().After(u.nextRaise) {
		wantsServers, err := log.RaiseReplicas(ctx)
		u.wantsServers = wantsServers || err != nil
		u.nextRaise, u.raisePause = time.Now().Add(u.raisePause), min(2*u.raisePause+time.Second, maxRaisePause)
	}
}

func (u *upkeep) risks(r bus.Reserves) (risks []health.Finding) {
	add := func(detail, remedy string) {
		risks = append(risks, health.Finding{Cause: health.LogAtRisk, Detail: detail, Remedy: remedy})
	}
	if u.wantsServers {
		add(fmt.Sprintf("The log has %d of 3 replicas, and would fail with one NATS server", r.Replicas),
			"Run three JetStream servers with room for it. The log then spreads to them by itself")
	}
	if len(r.Away) > 0 {
		add("The log's replica on "+strings.Join(r.Away, " and ")+" does not answer", "Bring that NATS server back before another stops")
	}
	if r.Limit > 0 && r.Free < min(lowStorage, r.Limit/4) {
		add(fmt.Sprintf("JetStream storage is nearly full, at a limit of %s", humanize.IBytes(uint64(r.Limit))),
			"Free some, or raise the account's max_file or the stream's max_bytes. Once it is full, no failed node is replaced")
	}
	return risks
}
