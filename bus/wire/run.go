package wire

import "iter"

// Run names overwrites that a member has sent together, and that nobody is to see before
// all have ended. The zero value is no run. Runs need format 2.
type Run struct {
	// Origin is the position in the log at which the member joined.
	Origin, Number uint64
}

// Append appends run.
func (run Run) Append(dst []byte) []byte { return AppendUint(AppendUint(dst, run.Origin), run.Number) }

// Run reads what Run.Append wrote.
func (r *Reader) Run() Run { return Run{r.Uint(), r.Uint()} }

// Runs is any number of appended runs.
type Runs []byte

// All yields the runs, up to the first that is malformed.
func (runs Runs) All() iter.Seq[Run] {
	return func(yield func(Run) bool) {
		for r := NewReader(runs); r.More(); {
			if run := r.Run(); r.failed || !yield(run) {
				return
			}
		}
	}
}
