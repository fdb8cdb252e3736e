package bus

import (
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// A failure that JetStream does not explain counts once it has gone on for
	// troubleDelay. Any is forgotten when it has not recurred for troubleMemory.
	troubleDelay  = 2 * time.Second
	troubleMemory = 6 * time.Second
)

// trouble is a run of failures that no success has ended.
type trouble struct {
	mu          sync.Mutex
	err         error
	first, last time.Time
}

// note takes nil for a success.
func (t *trouble) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	if t.err == nil || now.Sub(t.last) > troubleMemory {
		t.first = now
	}
	t.err, t.last = err, now
}

func (t *trouble) current() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	explained := Advice(t.err) != "" || errors.Is(t.err, ErrTooLarge)
	if time.Since(t.last) > troubleMemory || t.last.Sub(t.first) < troubleDelay && !explained {
		return nil
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](t.err); ok {
		return plainRefusal{refusal}
	}
	return t.err
}

// plainRefusal is a refusal in words for operators.
type plainRefusal struct{ refusal *jetstream.APIError }

func (p plainRefusal) Error() string { return "JetStream says: " + p.refusal.Description }
func (p plainRefusal) Unwrap() error { return p.refusal }

// Waiting returns why the log's methods are being kept waiting, or nil. It never blocks.
func (l *Log) Waiting() error { return l.waiting.current() }

// Refusing returns why the latest appends have failed, or nil. It never blocks.
func (l *Log) Refusing() error { return l.refusing.current() }
