package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	wantedReplicas = 3

	// creationKey names the stream's identity in its metadata. The time of
	// creation would not do: each replica keeps its own, and a restore resets it.
	creationKey = "pushgrid.creation"

	// clusterGrace lets the last servers of a new cluster arrive before Create
	// takes it for a small one.
	clusterGrace = 3 * time.Second

	// An account that requires a size is asked for wantedSize, and then for half as
	// much each time, down to leastSize. It counts the whole size as used.
	wantedSize = 64 << 20
	leastSize  = 1 << 20
)

// Create makes the log, whose first record will have position first, and waits
// until it takes appends. A log that exists is left as it is, so callers may race.
//
// The log gets three replicas, or as many as the cluster or the account allows for
// now: see [Log.RaiseReplicas]. It gets a size only if the account requires one.
func (l *Log) Create(ctx context.Context, first uint64) error {
	config := jetstream.StreamConfig{
		Name:        l.subjects.Stream(),
		Description: "Membership log of the Pushgrid grid " + l.subjects.Grid(),
		Subjects:    []string{l.subjects.Log(">")},
		Storage:     jetstream.FileStorage,
		Replicas:    wantedReplicas,
		DenyDelete:  true,
		Discard:     jetstream.DiscardNew, // A full log must refuse events, and not lose its checkpoints.
		Metadata:    map[string]string{creationKey: uuid.NewString()},
	}
	if first > 1 {
		config.FirstSeq = first
	}
	for began := time.Now(); ; {
		stream, err := persist(ctx, l, func(ctx context.Context) (jetstream.Stream, error) {
			return l.createOnce(ctx, config, time.Since(began) < clusterGrace)
		})
		switch {
		case err == nil:
			return l.checkCreated(ctx, stream.CachedInfo())
		case ctx.Err() != nil || !askForLess(&config, err):
			return l.failed("create", err)
		}
	}
}

// errServersAway is lasting, unlike the refusal that it stands for.
var errServersAway = errors.New("a server of the cluster is away")

func (l *Log) createOnce(ctx context.Context, config jetstream.StreamConfig, early bool) (jetstream.Stream, error) {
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
	case !refusedWith(err, codeNoPeers):
	case early:
		return nil, errUnsettled
	case passing(err) && config.Replicas == wantedReplicas:
		return nil, errServersAway
	}
	return nil, err
}

// askForLess changes config to what JetStream may accept after a refusal, if anything.
func askForLess(config *jetstream.StreamConfig, refusal error) bool {
	tooLarge := config.MaxBytes > 0 && (refusedWith(refusal, codeSizeTooLarge, codeNoStorage) || peersLackStorage(refusal))
	tooMany := refusedWith(refusal, codeNotClustered, codeNoPeers, codeNoTierForReplicas) || errors.Is(refusal, errServersAway)
	switch {
	case refusedWith(refusal, codeSizeRequired) && config.MaxBytes == 0:
		config.MaxBytes = wantedSize
	case tooLarge && config.MaxBytes > leastSize:
		config.MaxBytes /= 2
	case (tooLarge || tooMany) && config.Replicas > 1:
		if config.Replicas--; config.MaxBytes > 0 {
			config.MaxBytes = wantedSize // Each replica counts, so fewer can be larger.
		}
	default:
		return false
	}
	return true
}

// checkCreated catches an old server behind a newer one, as the hub of a leaf may be.
func (l *Log) checkCreated(ctx context.Context, info *jetstream.StreamInfo) error {
	if info.Config.Metadata == nil && info.State.LastSeq == 0 {
		return errors.Join(fmt.Errorf("%w where JetStream runs: upgrade those servers", ErrOldServer), l.Destroy(ctx))
	}
	return l.awaitListener(ctx)
}

// awaitListener waits until appends reach the stream, which can be a moment after
// JetStream has named its leader. It sends one that expects another stream, and so
// is refused without being stored.
func (l *Log) awaitListener(ctx context.Context) error {
	_, err := persist(ctx, l, func(ctx context.Context) (struct{}, error) {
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
