package bus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// askAgainAfter is how long a request may go unanswered before another joins it.
	askAgainAfter = 300 * time.Millisecond
	// retryPause follows an answer that amounts to "not now".
	retryPause     = 50 * time.Millisecond
	requestTimeout = 5 * time.Second
)

// errUnsettled marks an answer that JetStream gave while electing or recovering.
var errUnsettled = errors.New("JetStream has no leader, or does not answer")

// persist repeats an idempotent request until it gets a lasting answer or ctx ends.
// Meanwhile [Log.Waiting] tells why.
//
// JetStream ignores requests during an election, so waiting out a timeout would
// delay recovery, while a short timeout would starve on a slow link. Attempts
// therefore overlap, and the first answer wins.
func persist[T any](ctx context.Context, l *Log, request func(context.Context) (T, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	answers := make(chan answer)
	next := time.NewTimer(0)
	defer next.Stop()
	latest := answer{err: errUnsettled}
	for {
		select {
		case <-next.C:
			l.waiting.note(l.withDenial(latest.err))
			next.Reset(askAgainAfter)
			attempts.Go(func() {
				attempt, cancel := context.WithTimeout(ctx, requestTimeout)
				defer cancel()
				if value, err := request(attempt); ctx.Err() == nil {
					select {
					case answers <- answer{value, err}:
					case <-ctx.Done():
					}
				}
			})
		case latest = <-answers:
			if !passing(latest.err) {
				l.waiting.note(nil)
				return latest.value, latest.err
			}
			next.Reset(retryPause)
		case <-ctx.Done():
			return latest.value, fmt.Errorf("%w: %w", latest.err, ctx.Err())
		}
	}
}

// passing reports whether err is what an outage, a restart or an election causes.
func passing(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refusal.ErrorCode {
		case jetstream.JSErrCodeJetStreamNotEnabledForAccount, codeInsufficientResources:
			return false
		case codeStreamOffline, codeNotLeader:
			return true
		case codeNoPeers:
			return peersAway(refusal)
		}
		return refusal.Code == http.StatusServiceUnavailable || refusal.Code == http.StatusTooManyRequests
	}
	if _, brokenLink := errors.AsType[*net.OpError](err); brokenLink {
		return true
	}
	for _, cause := range []error{
		errUnsettled, context.DeadlineExceeded, nats.ErrTimeout,
		nats.ErrNoResponders, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}
