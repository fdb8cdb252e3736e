package engine

import (
	"context"
	"log/slog"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/node/internal/recent"
)

// timeline keeps the latest entries of the log for the page, and writes a few lines
// of the node's own log for each rehash.
type timeline struct {
	recent recent.Timeline
	// unseen says that the log has moved since those who await were last woken.
	unseen bool
	// began is when the grid was last seen to leave the settled state, and pushed
	// and received are the node's counts as of then.
	began            time.Time
	pushed, received int64
}

// Recent returns what has happened lately.
func (e *Engine) Recent() recent.Timeline {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.timeline.recent.Clone()
}

// fold passes an entry to the machine, and tells of it. It needs the lock.
func (e *Engine) fold(m *core.Machine, entry events.Entry, r bus.Delivery) {
	s, news := &e.timeline, recent.Read(entry, r.Time, m.State())
	level := levelOf(entry.Event, m.State())
	applied := m.Fold(entry, r.Pending == 0)
	e.snapshot.Store(nil)
	if s.unseen = true; !applied {
		return
	}
	if s.recent.Add(news, m.State()); m.Joined() {
		e.logger.Log(context.Background(), level, news.Text, "position", entry.Position)
		e.logRehash(m)
	}
}

func levelOf(event events.Event, before *events.State) slog.Level {
	switch event := event.(type) { // It is nil if the entry could not be read.
	case *events.Resume:
		if event.Resumption(before).Risky() {
			return slog.LevelWarn
		}
	case *events.Lost, *events.Restore:
		return slog.LevelError
	case *events.Handover, *events.Checkpoint, *events.Probe, *events.Witness:
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

func (e *Engine) logRehash(m *core.Machine) {
	s, settled := &e.timeline, m.State().Settled()
	switch {
	case !settled && s.began.IsZero():
		s.began = time.Now()
	case settled && !s.began.IsZero():
		status := m.Status()
		counts := status.Counters
		e.logger.Info("the grid has settled", "view", status.View, "took", time.Since(s.began).Round(time.Millisecond),
			"pushed", humanize.IBytes(uint64(counts.PushedBytes-s.pushed)),
			"received", humanize.IBytes(uint64(counts.ReceivedBytes-s.received)), "entries", status.Entries)
		s.began, s.pushed, s.received = time.Time{}, counts.PushedBytes, counts.ReceivedBytes
	}
}
