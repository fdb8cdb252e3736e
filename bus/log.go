package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	wantedReplicas = 3

	// creationKey names the stream's identity in its metadata. The time of
	// creation would not do: each replica keeps its own, and a restore resets it.
	creationKey = "pushgrid.creation"

	// jetStreamGrace lets a server that has just started find its JetStream peers.
	jetStreamGrace = time.Second
	// clusterGrace lets the last servers of a new cluster arrive before Create
	// takes it for a small one.
	clusterGrace = 3 * time.Second
)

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
	js       jetstream.JetStream
	subjects Subjects
}

// OpenLog checks that JetStream answers in the given domain, which may be empty.
// The log need not exist, and is not created. It returns [ErrNoJetStream] if
// there is no JetStream to wait for.
func OpenLog(ctx context.Context, nc *nats.Conn, subjects Subjects, domain string) (*Log, error) {
	js, err := jetstream.New(nc)
	if domain != "" {
		js, err = jetstream.NewWithDomain(nc, domain)
	}
	if err != nil {
		return nil, fmt.Errorf("open the log: %w", err)
	}
	l := &Log{nc: nc, js: js, subjects: subjects}

	began := time.Now()
	_, err = persist(ctx, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := l.lookUp(ctx)
		if errors.Is(err, nats.ErrNoResponders) && time.Since(began) > jetStreamGrace {
			return nil, ErrNoJetStream
		}
		return stream, err
	})
	switch {
	case err == nil, errors.Is(err, ErrLogDeleted):
		return l, nil
	case errors.Is(err, ErrNoJetStream) && domain != "":
		return nil, fmt.Errorf("%w in domain %q: check --js-domain and the link to that domain's servers", err, domain)
	case errors.Is(err, ErrNoJetStream):
		return nil, fmt.Errorf("%w: start nats-server with -js, or name its domain with --js-domain", err)
	case refusedWith(err, jetstream.JSErrCodeJetStreamNotEnabledForAccount):
		return nil, fmt.Errorf("%w to this NATS account: enable it in the account's settings", ErrNoJetStream)
	default:
		return nil, l.failed("open", err)
	}
}

// failed describes an error of an operation on the log. NATS reports a missing
// permission apart from the request, which merely times out.
func (l *Log) failed(verb string, err error) error {
	if denied := l.nc.LastError(); errors.Is(err, context.DeadlineExceeded) && errors.Is(denied, nats.ErrPermissionViolation) {
		err = fmt.Errorf("%w; this NATS user may lack a right: %w", err, denied)
	}
	return fmt.Errorf("%s the log (stream %s): %w", verb, l.subjects.Stream(), err)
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
	_, err := persist(ctx, l.lookUp)
	if err != nil && !errors.Is(err, ErrLogDeleted) {
		return false, l.failed("look for", err)
	}
	return err == nil, nil
}

// Create makes the log, whose first record will have position first, and waits
// until it takes appends. A log that exists is left as it is, so callers may race.
//
// The log gets three replicas, or as many as the cluster or the account allows.
// Servers that are down count: Create waits for them rather than settle for less.
func (l *Log) Create(ctx context.Context, first uint64) error {
	config := jetstream.StreamConfig{
		Name:        l.subjects.Stream(),
		Description: "Membership log of the Pushgrid grid " + l.subjects.Grid(),
		Subjects:    []string{l.subjects.Log(">")},
		Storage:     jetstream.FileStorage,
		DenyDelete:  true,
		Metadata:    map[string]string{creationKey: uuid.NewString()},
	}
	if first > 1 {
		config.FirstSeq = first
	}
	began := time.Now()
	for config.Replicas = wantedReplicas; ; config.Replicas-- {
		_, err := persist(ctx, func(ctx context.Context) (jetstream.Stream, error) {
			if stream, err := l.lookUp(ctx); !errors.Is(err, ErrLogDeleted) {
				return stream, err
			}
			_, err := l.js.CreateStream(ctx, config)
			switch {
			case err == nil, errors.Is(err, jetstream.ErrStreamNameAlreadyInUse):
				if stream, err := l.lookUp(ctx); !errors.Is(err, ErrLogDeleted) {
					return stream, err
				}
				return nil, errUnsettled // a rival's creation is still on its way
			case refusedWith(err, codeNoPeers) && time.Since(began) < clusterGrace:
				return nil, errUnsettled
			}
			return nil, err
		})
		if err == nil {
			return l.awaitListener(ctx)
		}
		tooMany := refusedWith(err, codeNotClustered, codeNoPeers, codeNoTierForReplicas)
		if !tooMany || config.Replicas == 1 || ctx.Err() != nil {
			return l.failed("create", err)
		}
	}
}

// awaitListener waits until appends reach the stream, which can be a moment after
// JetStream has named its leader. It sends one that expects another stream, and so
// is refused without being stored.
func (l *Log) awaitListener(ctx context.Context) error {
	_, err := persist(ctx, func(ctx context.Context) (struct{}, error) {
		err := l.publish(ctx, "knock", nil, jetstream.WithExpectStream("not-"+l.subjects.Stream()))
		if !errors.Is(err, jetstream.ErrNoStreamResponse) {
			return struct{}{}, nil // Any other trouble will show in the first real append.
		}
		if _, err := l.lookUp(ctx); err != nil {
			return struct{}{}, err
		}
		return struct{}{}, errUnsettled
	})
	if err != nil {
		return l.failed("create", err)
	}
	return nil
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
	stream, err := persist(ctx, l.lookUp)
	if err != nil {
		return 0, 0, l.failed("measure", err)
	}
	state := stream.CachedInfo().State
	return max(state.FirstSeq, 1), state.LastSeq, nil
}

// LastOf returns the position of the last retained record of a kind, or 0.
func (l *Log) LastOf(ctx context.Context, kind string) (uint64, error) {
	msg, err := persist(ctx, func(ctx context.Context) (*jetstream.RawStreamMsg, error) {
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
	_, err := persist(ctx, func(ctx context.Context) (jetstream.Stream, error) {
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
