package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/pushgrid/pushgrid/bus"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// bucketSilence is how long the reader waits before it asks what is left.
	bucketSilence = 2 * time.Second
	// bucketPatience is how long the server keeps the consumer while the grid is slow.
	bucketPatience = 5 * time.Minute
)

// Bucket is a Source that reads the latest value of each key in a NATS KV bucket.
// It reads the bucket's stream, because the KV API hides a key's own TTL.
type Bucket struct {
	JetStream jetstream.JetStream
	Name      string
}

// Read implements Source.
func (b Bucket) Read(ctx context.Context, to Sink) error {
	if err := b.read(ctx, to); err != nil {
		return fmt.Errorf("copy from bucket %q: %w", b.Name, bus.Advised(err))
	}
	return nil
}

func (b Bucket) read(ctx context.Context, to Sink) error {
	stream, err := b.JetStream.Stream(ctx, "KV_"+b.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return jetstream.ErrBucketNotFound
	} else if err != nil {
		return err
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverLastPerSubjectPolicy, FilterSubject: "$KV.>", AckPolicy: jetstream.AckNonePolicy,
		InactiveThreshold: cmp.Or(stream.CachedInfo().Config.ConsumerLimits.InactiveThreshold, bucketPatience),
		MemoryStorage:     true, Replicas: 1,
	})
	if err != nil {
		return err
	}
	defer func() { _ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) }() // else the server removes it
	window := max(batchWeight, 2*int(b.JetStream.Conn().MaxPayload()))
	messages, err := consumer.Messages(bus.PullWindow(consumer, window))
	if err != nil {
		return err
	}
	defer messages.Stop()

	errInterrupted := errors.New("NATS dropped a part of the bucket on the way: import it again")
	var received uint64
	for left := consumer.CachedInfo().NumPending; left > 0; {
		m, err := messages.Next(jetstream.NextMaxWait(bucketSilence))
		if errors.Is(err, nats.ErrTimeout) { // What was left may have expired.
			info, err := consumer.Info(ctx)
			if err != nil {
				return err
			}
			if left = info.NumPending; left == 0 && info.Delivered.Consumer != received {
				return errInterrupted
			}
			continue
		} else if err != nil {
			return err
		}
		meta, err := m.Metadata()
		if err != nil {
			return err
		}
		if received++; meta.Sequence.Consumer != received {
			return errInterrupted
		}
		left = meta.NumPending
		if err := copyMessage(ctx, m, meta.Timestamp, stream.CachedInfo().Config.MaxAge, to); err != nil {
			return err
		}
	}
	return nil
}

func copyMessage(ctx context.Context, m jetstream.Msg, stored time.Time, ttl time.Duration, to Sink) error {
	headers := m.Headers()
	if op := headers.Get("KV-Operation"); op == "DEL" || op == "PURGE" || headers.Get(jetstream.MarkerReasonHeader) != "" {
		to.Skip("deleted from the bucket", 1)
		return nil
	}
	// A message's own TTL is "never", a duration or a number of seconds.
	own := headers.Get(jetstream.MsgTTLHeader)
	if _, err := strconv.Atoi(own); err == nil {
		own += "s"
	}
	if d, _ := time.ParseDuration(own); strings.EqualFold(own, "never") || d > 0 && (ttl == 0 || d < ttl) {
		ttl = d
	}
	_, key, _ := strings.Cut(strings.TrimPrefix(m.Subject(), "$KV."), ".")
	entry := jsonkv.Entry{Key: []byte(key), Value: m.Data()}
	if ttl > 0 {
		entry.Deadline = stored.Add(ttl).UnixMilli()
	}
	return to.Add(ctx, Entry{Entry: entry})
}
