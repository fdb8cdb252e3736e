package bus

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// abandonedAfter is when JetStream removes a consumer that nobody reads.
	abandonedAfter = 10 * time.Second
	removeTimeout  = 500 * time.Millisecond
	// prefetchBytes bounds what is fetched ahead of a slow reader.
	prefetchBytes = 4 << 20
)

// feed reads the log through one JetStream consumer, and gives up at the first
// sign of trouble: a new consumer is cheap, and is the one cure for all of them.
type feed struct {
	log       *Log
	consumer  string
	consuming jetstream.ConsumeContext
	// broken is closed when the feed has given up.
	broken chan struct{}
	giveUp func()

	mu        sync.Mutex // held during a delivery
	delivered uint64
}

func (l *Log) openFeed(ctx context.Context, from uint64, deliver func(Delivery)) (*feed, error) {
	// Each attempt has a new name and so a new place, in case the last was a dead
	// server. Those that lose the race are abandoned.
	consumer, err := persist(ctx, l, func(ctx context.Context) (jetstream.Consumer, error) {
		return l.js.CreateConsumer(ctx, l.subjects.Stream(), jetstream.ConsumerConfig{
			Name:              rand.Text(),
			DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
			OptStartSeq:       from,
			AckPolicy:         jetstream.AckNonePolicy,
			InactiveThreshold: abandonedAfter,
			MemoryStorage:     true,
			Replicas:          1,
		})
	})
	if err != nil {
		return nil, err
	}
	f := &feed{log: l, consumer: consumer.CachedInfo().Name, broken: make(chan struct{})}
	f.giveUp = sync.OnceFunc(func() { close(f.broken) })
	f.consuming, err = consumer.Consume(
		func(msg jetstream.Msg) { f.receive(msg, deliver) },
		PullWindow(consumer, prefetchBytes+2*int(l.nc.MaxPayload())),
		jetstream.ConsumeErrHandler(func(jetstream.ConsumeContext, error) { f.giveUp() }),
	)
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (f *feed) receive(msg jetstream.Msg, deliver func(Delivery)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	select {
	case <-f.broken:
		return
	default:
	}
	// The consumer numbers its deliveries, which tells a lost message from a trim.
	meta, err := msg.Metadata()
	if err != nil || meta.Sequence.Consumer != f.delivered+1 {
		f.giveUp()
		return
	}
	f.delivered++
	deliver(Delivery{
		Position: meta.Sequence.Stream,
		Time:     meta.Timestamp,
		Data:     unpack(msg.Headers(), msg.Data()),
		Pending:  meta.NumPending,
	})
}

// stop returns once the last delivery has ended.
func (f *feed) stop() {
	f.giveUp()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.consuming.Stop()
}

// remove deletes the consumer. If that fails, it expires as abandoned.
func (f *feed) remove() {
	ctx, cancel := context.WithTimeout(context.Background(), removeTimeout)
	defer cancel()
	_ = f.log.js.DeleteConsumer(ctx, f.log.subjects.Stream(), f.consumer)
}
