package bus

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"
)

// Capacity sends so many bytes to the server and back, and returns the rate in bytes a
// second at which they arrive. It returns 0 if too few do before ctx ends.
//
// Only the later half of the arrivals is timed. That leaves out the link's delay, what
// was queued before, and most of TCP's slow start.
func Capacity(ctx context.Context, nc *nats.Conn, bytes int) int64 {
	const largestPiece = 8 << 10
	piece := make([]byte, max(1, min(largestPiece, nc.MaxPayload())))
	sub, err := nc.SubscribeSync(nc.NewInbox())
	if err != nil {
		return 0
	}
	defer func() { _ = sub.Unsubscribe() }() // It fails only if the connection has gone.

	pieces := bytes / len(piece)
	for range pieces {
		if nc.Publish(sub.Subject, piece) != nil {
			return 0
		}
	}
	var arrivals []time.Time
	for len(arrivals) < pieces {
		if _, err := sub.NextMsgWithContext(ctx); err != nil {
			break
		}
		arrivals = append(arrivals, time.Now())
	}
	timed := arrivals[len(arrivals)/2:]
	if len(timed) < 2 {
		return 0
	}
	took := max(timed[len(timed)-1].Sub(timed[0]), time.Microsecond)
	return int64(float64((len(timed)-1)*len(piece)) / took.Seconds())
}
