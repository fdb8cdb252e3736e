// Package usage counts the commands of a node's Redis clients: their calls, time and errors.
//
// The counts are shown to people who may see no key or value. So nothing that a client has
// sent gets into them: a command's name must be one that the program itself has.
package usage

import (
	"maps"
	"sync"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Stats are those of one command.
type Stats struct {
	// Calls were run, and Failed ones among them. Rejected ones were not run.
	Calls, Failed, Rejected uint64
	Time                    time.Duration
}

// Refusal is a kind of error reply.
type Refusal struct {
	Command string
	Cause   Cause
}

// Report has the counts since a node started.
type Report struct {
	Commands map[string]Stats
	Refusals map[Refusal]uint64
	kv.Lookups
}

// Totals are the counts of all connections. The zero value is ready, and safe for concurrent use.
type Totals struct {
	mu       sync.Mutex
	commands map[string]*Stats
	refusals map[Refusal]uint64
	lookups  kv.Lookups
	// due has the tallies with counts that are yet to be taken.
	due map[*Tally]struct{}
}

func (t *Totals) of(command string) *Stats {
	s := t.commands[command]
	if s == nil {
		if t.commands == nil {
			t.commands, t.refusals = map[string]*Stats{}, map[Refusal]uint64{}
		}
		s = new(Stats)
		t.commands[command] = s
	}
	return s
}

// Reject counts a command that was not run, and had this error for its reply.
func (t *Totals) Reject(command string, reply []byte) { t.refuse(command, reply, Stats{Rejected: 1}) }

// Fail counts the error reply of a command that was run.
func (t *Totals) Fail(command string, reply []byte) { t.refuse(command, reply, Stats{Failed: 1}) }

func (t *Totals) refuse(command string, reply []byte, how Stats) {
	refusal := Refusal{command, causeOf(reply)}
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.of(command)
	s.Rejected, s.Failed = s.Rejected+how.Rejected, s.Failed+how.Failed
	t.refusals[refusal]++
}

// Report returns a copy of the counts.
func (t *Totals) Report() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	for tally := range t.due {
		t.take(tally)
	}
	r := Report{Commands: map[string]Stats{}, Refusals: maps.Clone(t.refusals), Lookups: t.lookups}
	for name, s := range t.commands {
		r.Commands[name] = *s
	}
	return r
}
