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

// Take adds the counts of a tally, and empties it.
func (t *Totals) Take(tally *Tally) {
	if len(tally.counts) == 0 {
		return
	}
	t.mu.Lock()
	for _, c := range tally.counts {
		s := t.of(c.command)
		s.Calls, s.Time = s.Calls+c.calls, s.Time+c.time
	}
	t.lookups.Add(tally.Lookups)
	t.mu.Unlock()
	*tally = Tally{counts: tally.counts[:0]}
}

// Report returns a copy of the counts.
func (t *Totals) Report() Report {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := Report{Commands: map[string]Stats{}, Refusals: maps.Clone(t.refusals), Lookups: t.lookups}
	for name, s := range t.commands {
		r.Commands[name] = *s
	}
	return r
}

// Tally is one connection's counts until Totals take them, so that a pipeline's commands
// touch nothing that is shared.
type Tally struct {
	// counts has few elements: the different commands of a batch.
	counts []count
	kv.Lookups
}

type count struct {
	command string
	calls   uint64
	time    time.Duration
}

// Add counts calls of a command that took so long together.
func (t *Tally) Add(command string, calls int, took time.Duration) {
	for i := range t.counts {
		if c := &t.counts[i]; c.command == command {
			c.calls, c.time = c.calls+uint64(calls), c.time+took
			return
		}
	}
	t.counts = append(t.counts, count{command, uint64(calls), took})
}
