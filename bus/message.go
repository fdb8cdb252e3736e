package bus

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// MaxMessage is the size of the largest message that [Send] carries.
const MaxMessage = 160 << 20

const (
	// headerRoom is left free for headers, which count towards max_payload.
	headerRoom = 160

	// maxWhole is the default max_payload, less headerRoom. A server tells only its own
	// limit, and a hub cuts its link to a leaf, for all users, at a message above the hub's.
	maxWhole = 1<<20 - headerRoom

	// maxFragment is small for the sake of back-pressure. A server holds a sender
	// back by 2 ms a message while the receiver lags, and disconnects the receiver
	// at 64 MiB. At this size, that slows each sender to 8 MiB/s in time.
	maxFragment = 16 << 10

	// A subscription that is maxBacklog behind skips the whole messages of more than
	// skippedSize. Each sender has a window, but nothing bounds the number of senders.
	// They find out what is missing as they do when NATS has lost it.
	maxBacklog  = 24 << 20
	skippedSize = 8 << 10

	// A subscription may fall this far behind before NATS drops its messages. That
	// takes the fragments of large values, which only senders of format 1 send unasked.
	pendingBytes    = 3 * MaxMessage
	pendingMessages = 1 << 20
)

// ErrTooLarge means that a message or an event exceeds a limit and was not sent.
var ErrTooLarge = errors.New("too large to send")

// Message is what [Listen] delivers.
type Message struct {
	Subject string
	Reply   string
	// Data belongs to the handler.
	Data []byte
	// NoResponders marks NATS's notice that nobody was subscribed for a message
	// that named Subject as its reply subject.
	NoResponders bool
}

// Send publishes data, in fragments if it exceeds the server's max_payload or 1 MiB.
// Reply may be empty. Send is safe for concurrent use and does not keep data.
//
// Delivery is at most once, and in the order of the calls that do not overlap.
// Send fails while the connection is down, and may block for a few seconds
// while the link is dying or being redialled. NATS only slows senders down, so
// callers must bound what they have in flight to a receiver on a slow link.
func Send(nc *nats.Conn, subject, reply string, data []byte) error {
	if len(data) > MaxMessage {
		return fmt.Errorf("%w: a message has %d bytes and the limit is %d", ErrTooLarge, len(data), MaxMessage)
	}
	// Trying costs less than asking for the limit, which takes the same lock.
	if len(data) <= maxWhole {
		if err := nc.PublishMsg(&nats.Msg{Subject: subject, Reply: reply, Data: data}); !errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
	}
	size := min(int(nc.MaxPayload())-headerRoom, maxFragment)
	if size <= 0 {
		return fmt.Errorf("%w: the NATS server's max_payload must exceed %d bytes", ErrTooLarge, headerRoom)
	}
	msg := nats.NewMsg(subject)
	for f := (fragment{message: rand.Text(), total: len(data)}); f.offset < f.total; f.offset += size {
		end := min(f.offset+size, f.total)
		if end == f.total {
			// A reply subject on each fragment would draw a no-responders notice for each.
			msg.Reply = reply
		}
		msg.Header.Set(fragmentHeader, f.String())
		msg.Data = data[f.offset:end]
		if err := nc.PublishMsg(msg); err != nil {
			return err
		}
	}
	return nil
}

// Listen calls handle with each whole message sent to subject, one at a time.
//
// A message that lacks a fragment is never delivered. Each time a malformed or
// stray fragment or an unfinished message is discarded, Listen calls dropped,
// which may be nil and must be safe to call from any goroutine.
func Listen(nc *nats.Conn, subject string, handle func(Message), dropped func()) (*nats.Subscription, error) {
	if dropped == nil {
		dropped = func() {}
	}
	fragments := newReassembler(reassemblyBudget, dropped)
	sub, err := nc.Subscribe(subject, func(m *nats.Msg) {
		data, whole := m.Data, true
		if header := m.Header.Get(fragmentHeader); header != "" {
			data, whole = fragments.add(m.Subject, header, m.Data)
		} else if len(data) > skippedSize && isFarBehind(m.Sub) {
			return
		}
		if whole {
			handle(Message{Subject: m.Subject, Reply: m.Reply, Data: data, NoResponders: noResponders(m)})
		}
	})
	if err == nil {
		err = sub.SetPendingLimits(pendingMessages, pendingBytes)
	}
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", subject, err)
	}
	return sub, nil
}

func isFarBehind(sub *nats.Subscription) bool {
	_, bytes, _ := sub.Pending() // It fails only once the subscription has ended.
	return bytes > maxBacklog
}

func noResponders(m *nats.Msg) bool {
	return len(m.Data) == 0 && m.Header.Get("Status") == "503"
}
