package engine

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/health"
)

// A problem is logged once it has been seen over problemDelay, and as over once it has
// not been seen for recoveryDelay. One that comes and goes so takes two lines in all.
const (
	problemDelay  = time.Second
	recoveryDelay = 5 * time.Second
)

// problemLog writes the changes of the verdict to the node's own log. It leaves out
// what is only Busy, since the events of a rehash are logged anyway.
type problemLog struct {
	logger *slog.Logger
	open   []*openProblem
}

type openProblem struct {
	cause       health.Cause
	title       string
	first, last time.Time
	// logged has the nodes that have been named, and is nil before the first line.
	logged []string
}

func (l *problemLog) note(v health.Verdict, now time.Time) {
	for _, p := range v.Problems {
		if p.Level.Rank() >= health.Warning.Rank() {
			l.noteProblem(p, now)
		}
	}
	l.open = slices.DeleteFunc(l.open, func(o *openProblem) bool {
		over := now.Sub(o.last) >= recoveryDelay
		if over && o.logged != nil {
			l.logger.Info("over: "+o.title, "cause", o.cause, "lasted", o.last.Sub(o.first).Round(time.Second), "health", v.Level)
		}
		return over
	})
}

func (l *problemLog) noteProblem(p health.Problem, now time.Time) {
	i := slices.IndexFunc(l.open, func(o *openProblem) bool { return o.cause == p.Cause })
	if i < 0 {
		i, l.open = len(l.open), append(l.open, &openProblem{cause: p.Cause, title: p.Title, first: now})
	}
	o := l.open[i]
	o.last = now
	news := o.logged == nil || slices.ContainsFunc(p.Nodes, func(node string) bool { return !slices.Contains(o.logged, node) })
	if !news || now.Sub(o.first) < problemDelay {
		return
	}
	o.logged = append(append([]string{}, o.logged...), p.Nodes...)
	level := slog.LevelWarn
	if p.Level == health.Critical {
		level = slog.LevelError
	}
	l.logger.Log(context.Background(), level, p.Title+": "+p.Text, "cause", p.Cause, "remedy", p.Remedy)
}
