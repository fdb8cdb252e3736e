package bus

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// pollInterval is the mean time between looks at a log that seems well.
	pollInterval = time.Second
	// suspectInterval is the time between looks at a log that seems damaged.
	suspectInterval = 200 * time.Millisecond
	// unreachableAfter is how long JetStream may be silent before that is reported.
	unreachableAfter = 2 * time.Second

	// A consumer that is behind and delivers nothing for this long is replaced.
	// The allowance doubles each time, in case it is the link that is slow.
	minPatience = 200 * time.Millisecond
	maxPatience = 5 * time.Second
)

// Delivery is one entry of the log, as JetStream hands it over.
type Delivery struct {
	Position uint64
	// Time is when JetStream stored the record, by the server's clock.
	Time time.Time
	// Data belongs to the receiver.
	Data []byte
	// Pending is how many later records are known to exist.
	Pending uint64
}

// Follow delivers the log's records in order until ctx ends, starting at position
// from, or at the first retained one after it. The caller detects gaps.
//
// It carries on through reconnects, restarts and elections. Each time it resumes,
// it delivers the last record again, so that the caller can detect a fork.
//
// It calls reachable, which may be nil, when it first learns whether JetStream
// answers and whenever that changes. Calls to deliver and reachable never
// overlap, and none is made after Follow returns.
//
// Follow returns [ErrLogDeleted], [ErrLogReplaced] or [ErrLogRewound] once the
// evidence is firm, which takes about two seconds. A log that ends before from
// counts as rewound, unless it is empty and from is its next position.
func (l *Log) Follow(ctx context.Context, from uint64, deliver func(Delivery), reachable func(bool)) error {
	if reachable == nil {
		reachable = func(bool) {}
	}
	f := &follower{
		log: l, deliver: deliver, reachable: reachable,
		link:     l.nc.StatusChanged(nats.RECONNECTING, nats.CONNECTED, nats.CLOSED),
		expected: expectation{position: max(from, 1)},
		patience: minPatience,
	}
	defer l.nc.RemoveStatusListener(f.link)
	defer f.cleanups.Wait()
	defer f.dropFeed()

	for ctx.Err() == nil {
		if err := f.step(ctx); err != nil && ctx.Err() == nil {
			return l.failed("follow", err)
		}
	}
	return ctx.Err()
}

// follower supervises a feed. The library's ordered consumer would wait ten
// seconds for a dead server, and carry on silently in a recreated stream.
type follower struct {
	log       *Log
	deliver   func(Delivery)
	reachable func(bool)
	link      chan nats.Status

	feed      *feed
	leader    string // of the stream, when the feed was opened
	patience  time.Duration
	suspicion suspicion
	cleanups  sync.WaitGroup

	identified          bool
	reported, answering bool

	// mu guards what the feed's goroutine shares, and is held for callbacks.
	mu       sync.Mutex
	expected expectation
	last     uint64 // the log's end at the latest look
}

// step looks at the log once, mends what is wrong, and waits until the next look.
func (f *follower) step(ctx context.Context) error {
	if !f.log.nc.IsConnected() {
		return f.outage(ctx, nats.ErrDisconnected)
	}
	// Taken first, since records delivered during the look may be newer than its answer.
	expected := f.expectation()
	info, err := f.look(ctx)
	if err != nil {
		return f.outage(ctx, err)
	}
	if info != nil && !f.identified {
		expected = f.identify(info)
	}
	if damage := expected.damage(info); damage != nil {
		f.dropFeed()
		if f.suspicion.firm(info, time.Now()) {
			return damage
		}
		f.wait(ctx, suspectInterval)
		return nil
	}
	f.suspicion = suspicion{}
	if err := f.ensureFeed(ctx, info); err != nil {
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			err = errUnsettled // the next look will tell
		}
		return f.outage(ctx, err)
	}
	f.report(true)
	return f.watch(ctx, info.State)
}

// look returns the stream's state, or nil if it does not exist.
func (f *follower) look(ctx context.Context) (*jetstream.StreamInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, unreachableAfter)
	defer cancel()
	stream, err := persist(ctx, f.log, f.log.lookUp)
	if errors.Is(err, ErrLogDeleted) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return stream.CachedInfo(), nil
}

// outage notes that JetStream did not serve a request. Only a closed connection
// is final: even a refusal, such as a limit on consumers, may be lifted.
func (f *follower) outage(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return nil
	case f.log.nc.IsClosed():
		return nats.ErrConnectionClosed
	case !passing(err) && !f.expectation().seen:
		return err // it has never worked, so the caller had better hear why
	case !passing(err):
		f.log.waiting.note(err)
	}
	f.suspicion = suspicion{}
	f.report(false)
	if !errors.Is(err, context.DeadlineExceeded) {
		f.wait(ctx, suspectInterval)
	}
	return nil
}

// ensureFeed opens a feed unless there is one that is likely to work. After an
// outage or an election, its server may be the one that failed.
func (f *follower) ensureFeed(ctx context.Context, info *jetstream.StreamInfo) (err error) {
	var leader string
	if info.Cluster != nil {
		leader = info.Cluster.Leader
	}
	if !f.answering || leader != f.leader {
		f.dropFeed()
	}
	f.mu.Lock()
	f.last = info.State.LastSeq
	f.mu.Unlock()
	if f.feed != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	f.leader = leader
	f.feed, err = f.log.openFeed(ctx, f.expectation().position, f.accept)
	return err
}

// watch waits until the next look, and drops a feed that fails to catch up.
func (f *follower) watch(ctx context.Context, state jetstream.StreamState) error {
	before := f.expectation()
	if state.Msgs == 0 || before.seen && before.position >= state.LastSeq {
		f.patience = minPatience
		f.wait(ctx, pollInterval*3/4+rand.N(pollInterval/2))
		return nil
	}
	f.wait(ctx, f.patience)
	if f.feed == nil || f.expectation() != before {
		return nil
	}
	consumer := f.feed.consumer
	f.dropFeed()
	f.patience = min(2*f.patience, maxPatience)
	if denied := f.log.nc.LastError(); errors.Is(denied, nats.ErrPermissionViolation) && strings.Contains(denied.Error(), consumer) {
		return f.outage(ctx, denied)
	}
	return nil
}

// wait sleeps, but wakes early and drops the feed if that or the link breaks.
func (f *follower) wait(ctx context.Context, d time.Duration) {
	var broken <-chan struct{}
	if f.feed != nil {
		broken = f.feed.broken
	}
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-broken:
		f.dropFeed()
		f.wait(ctx, retryPause) // in case the next one breaks at once too
	case <-f.link:
		f.dropFeed()
		f.suspicion = suspicion{}
		// The next feed will be opened after every change so far.
		for len(f.link) > 0 {
			<-f.link
		}
	}
}

func (f *follower) dropFeed() {
	if f.feed != nil {
		f.feed.stop()
		f.cleanups.Go(f.feed.remove)
		f.feed = nil
	}
}

func (f *follower) accept(r Delivery) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// A lagging replica may start early, and knows too little of what is pending.
	if r.Position < f.expected.position {
		return
	}
	if f.last > r.Position {
		r.Pending = max(r.Pending, f.last-r.Position)
	}
	f.expected.position, f.expected.seen = r.Position, true
	f.deliver(r)
}

func (f *follower) expectation() expectation {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.expected
}

// identify takes the first stream that it sees for the one to follow.
func (f *follower) identify(info *jetstream.StreamInfo) expectation {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.expected.creation, f.identified = info.Config.Metadata[creationKey], true
	return f.expected
}

func (f *follower) report(answering bool) {
	if f.reported && f.answering == answering {
		return
	}
	f.reported, f.answering = true, answering
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reachable(answering)
}
