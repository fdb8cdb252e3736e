package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// jetStreamGrace lets a server that has just started find its JetStream peers.
const jetStreamGrace = time.Second

var (
	// ErrNoJetStream means that NATS answers but offers this user no JetStream.
	ErrNoJetStream = errors.New("JetStream is not available")
	// ErrLogDeleted means that the log does not exist.
	ErrLogDeleted = errors.New("the grid's log does not exist")
)

// Log is a grid's ordered record of events, kept in one JetStream stream.
// Positions are the stream's sequence numbers. It is safe for concurrent use.
//
// Except for appends and Destroy, its methods wait through outages and
// elections until their context ends.
type Log struct {
	nc       *nats.Conn
	api      API
	js       jetstream.JetStream
	subjects Subjects

	waiting, refusing *trouble
}

// OpenLog is [API.Log] and then [Log.Reach].
func (a API) OpenLog(ctx context.Context, nc *nats.Conn, subjects Subjects) (*Log, error) {
	l, err := a.Log(nc, subjects)
	if err == nil {
		err = l.Reach(ctx)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Log returns a grid's log, which need not exist, or [ErrOldServer]. It sends nothing.
func (a API) Log(nc *nats.Conn, subjects Subjects) (*Log, error) {
	if err := checkVersion(nc.ConnectedServerVersion()); err != nil {
		return nil, err
	}
	js, err := a.Open(nc)
	if err != nil {
		return nil, err
	}
	return &Log{nc: nc, api: a, js: js, subjects: subjects, waiting: new(trouble), refusing: new(trouble)}, nil
}

// Via returns the same log, reached through another connection to the same account.
func (l *Log) Via(nc *nats.Conn) *Log {
	via := *l
	via.nc = nc
	via.js, _ = l.api.Open(nc) // It has succeeded for this API before.
	return &via
}

// Reach waits until JetStream answers. It returns [ErrNoJetStream] if there is none to wait for.
func (l *Log) Reach(ctx context.Context) error {
	began := time.Now()
	_, err := persist(ctx, l, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := l.lookUp(ctx)
		if errors.Is(err, nats.ErrNoResponders) && time.Since(began) > jetStreamGrace {
			return nil, ErrNoJetStream
		}
		return stream, err
	})
	switch {
	case err == nil, errors.Is(err, ErrLogDeleted):
		return nil
	case errors.Is(err, ErrNoJetStream):
		return l.api.missing()
	case refusedWith(err, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
		return fmt.Errorf("%w to this NATS account: enable it in the account's settings", ErrNoJetStream)
	default:
		return l.failed("open", err)
	}
}

// failed describes an error of an operation on the log.
func (l *Log) failed(verb string, err error) error {
	return fmt.Errorf("%s the log (stream %s): %w", verb, l.subjects.Stream(), Advised(l.withDenial(err)))
}

// withDenial adds a missing permission, which NATS reports apart from the request.
// That merely times out.
func (l *Log) withDenial(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if denied := l.nc.LastError(); errors.Is(denied, nats.ErrPermissionViolation) {
		return fmt.Errorf("%w; this NATS user may lack a right: %w", err, denied)
	}
	return err
}

// lookUp asks once for the stream's state. While a stream has no leader any of
// its replicas answers, however stale or empty; such answers give errUnsettled.
func (l *Log) lookUp(ctx context.Context) (jetstream.Stream, error) {
	stream, err := l.js.Stream(ctx, l.subjects.Stream())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, l.confirmAbsence(ctx)
	}
	if err != nil {
		return nil, err
	}
	if cluster := stream.CachedInfo().Cluster; cluster != nil && cluster.Leader == "" {
		return nil, errUnsettled
	}
	return stream, nil
}

// confirmAbsence asks about a consumer that does not exist. That is answered
// from the cluster's list of streams, not from what one replica has recovered.
func (l *Log) confirmAbsence(ctx context.Context) error {
	_, err := l.js.Consumer(ctx, l.subjects.Stream(), "absent")
	switch {
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return ErrLogDeleted
	case err == nil, errors.Is(err, jetstream.ErrConsumerNotFound):
		return errUnsettled
	default:
		return err
	}
}

// Exists reports whether the log has been created.
func (l *Log) Exists(ctx context.Context) (bool, error) {
	_, err := persist(ctx, l, l.lookUp)
	if err != nil && !errors.Is(err, ErrLogDeleted) {
		return false, l.failed("look for", err)
	}
	return err == nil, nil
}

// Destroy deletes the log, if it exists. It asks only once, since a repeated
// request could arrive late and delete the log's successor.
func (l *Log) Destroy(ctx context.Context) error {
	if err := l.js.DeleteStream(ctx, l.subjects.Stream()); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
		return l.failed("destroy", err)
	}
	return nil
}

// Bounds returns the positions of the first and last retained records. If there
// are none, first is last+1, the position of the next.
func (l *Log) Bounds(ctx context.Context) (first, last uint64, err error) {
	stream, err := persist(ctx, l, l.lookUp)
	if err != nil {
		return 0, 0, l.failed("measure", err)
	}
	state := stream.CachedInfo().State
	return max(state.FirstSeq, 1), state.LastSeq, nil
}

// LastOf returns the position of the last retained record of a kind, or 0.
func (l *Log) LastOf(ctx context.Context, kind string) (uint64, error) {
	msg, err := persist(ctx, l, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
		stream, err := l.lookUp(ctx)
		if err != nil {
			return nil, err
		}
		return stream.GetLastMsgForSubject(ctx, l.subjects.Log(kind))
	})
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return 0, nil
	case err != nil:
		return 0, l.failed("search", err)
	}
	return msg.Sequence, nil
}

// Trim discards the records at positions below before.
func (l *Log) Trim(ctx context.Context, before uint64) error {
	_, err := persist(ctx, l, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := l.lookUp(ctx)
		if err != nil {
			return nil, err
		}
		// To JetStream, 0 means everything, and a position past the end may skip ahead.
		limit := min(before, stream.CachedInfo().State.LastSeq+1)
		if limit <= 1 {
			return stream, nil
		}
		return stream, stream.Purge(ctx, jetstream.WithPurgeSequence(limit))
	})
	if err != nil {
		return l.failed("trim", err)
	}
	return nil
}
