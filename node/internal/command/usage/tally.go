package usage

import (
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Tally is one connection's counts, until Totals take them for a report. So commands touch
// nothing that connections share. One goroutine counts in it, and publishes it.
type Tally struct {
	counts
	mu        sync.Mutex
	published counts
}

type counts struct {
	// commands has few elements, since a connection gives few different ones.
	commands []count
	kv.Lookups
}

type count struct {
	command string
	calls   int
	time    time.Duration
}

// Add counts calls of a command that took so long together.
func (all *counts) Add(command string, calls int, took time.Duration) {
	for i := range all.commands {
		if c := &all.commands[i]; c.command == command {
			c.calls, c.time = c.calls+calls, c.time+took
			return
		}
	}
	all.commands = append(all.commands, count{command, calls, took})
}

func (all *counts) empty() { *all = counts{commands: all.commands[:0]} }

// Publish has later reports include all that a tally has counted.
func (t *Totals) Publish(tally *Tally) {
	if len(tally.commands) == 0 {
		return
	}
	tally.mu.Lock()
	wasDue := len(tally.published.commands) > 0
	for _, c := range tally.commands {
		tally.published.Add(c.command, c.calls, c.time)
	}
	tally.published.Lookups.Add(tally.Lookups)
	tally.mu.Unlock()
	if tally.empty(); wasDue {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.due == nil {
		t.due = map[*Tally]struct{}{}
	}
	t.due[tally] = struct{}{}
}

// Retire lets go of the tally of a connection that has ended.
func (t *Totals) Retire(tally *Tally) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.take(tally)
}

// take needs the mutex of t.
func (t *Totals) take(tally *Tally) {
	tally.mu.Lock()
	defer tally.mu.Unlock()
	for _, c := range tally.published.commands {
		s := t.of(c.command)
		s.Calls, s.Time = s.Calls+uint64(c.calls), s.Time+c.time
	}
	t.lookups.Add(tally.published.Lookups)
	tally.published.empty()
	delete(t.due, tally)
}
