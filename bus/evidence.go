package bus

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

var (
	// ErrLogReplaced means that the log was deleted and another made in its place.
	ErrLogReplaced = errors.New("the grid's log was replaced by another")
	// ErrLogRewound means that the log has lost records from its end.
	ErrLogRewound = errors.New("the grid's log has lost its latest records")
)

// evidencePeriod is how long JetStream must keep showing damage to be believed.
// It spans a Raft heartbeat, so that a true leader hears from its replicas.
const evidencePeriod = 1500 * time.Millisecond

// expectation is what a reader knows that the log must hold.
type expectation struct {
	creation string
	position uint64
	// seen tells a position that was delivered from one that was only asked for.
	seen bool
}

// damage says how a stream falls short of the expectation, if it does. A nil
// info stands for a stream that does not exist.
func (e expectation) damage(info *jetstream.StreamInfo) error {
	if info == nil {
		return ErrLogDeleted
	}
	last := info.State.LastSeq
	awaitingFirst := !e.seen && info.State.Msgs == 0 && last+1 == e.position
	switch {
	case info.Config.Metadata[creationKey] != e.creation:
		return ErrLogReplaced
	case last < e.position && !awaitingFirst:
		return fmt.Errorf("%w: it ends at position %d, before %d", ErrLogRewound, last, e.position)
	}
	return nil
}

// suspicion weighs an unbroken run of answers that show damage.
type suspicion struct{ since time.Time }

// firm adds an answer to the run and reports whether the damage is now certain.
//
// A leader that was cut off goes on answering for many seconds from a log that
// others have extended. So a leader is believed only if a majority has followed
// it since the suspicion arose.
func (s *suspicion) firm(info *jetstream.StreamInfo, now time.Time) bool {
	if s.since.IsZero() {
		s.since = now
	}
	age := now.Sub(s.since)
	if age < evidencePeriod {
		return false
	}
	if info == nil || info.Cluster == nil {
		return true
	}
	following := 1
	for _, replica := range info.Cluster.Replicas {
		if replica.Current && replica.Active < age {
			following++
		}
	}
	return 2*following > 1+len(info.Cluster.Replicas)
}
