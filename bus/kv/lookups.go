package kv

// Lookups counts the reads of users' keys.
type Lookups struct {
	// Hits found their keys, and Misses did not.
	Hits   uint64 `json:"hits"`
	Misses uint64 `json:"misses"`
}

// Count counts op, if it is such a read.
func (l *Lookups) Count(op *Op, result *Result) {
	switch {
	case !op.Kind.is(looksUp) || op.Space.Hidden():
	case result.Found:
		l.Hits++
	default:
		l.Misses++
	}
}

// Add counts others too.
func (l *Lookups) Add(others Lookups) { l.Hits, l.Misses = l.Hits+others.Hits, l.Misses+others.Misses }
