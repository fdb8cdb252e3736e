package bus

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// MaxEvent is the size of the largest event, before compression.
const MaxEvent = 32 << 20

const (
	encodingHeader = "Content-Encoding"
	gzipEncoding   = "gzip"
)

// ErrConflict means that the log no longer ends where [Log.AppendAfter] expected.
var ErrConflict = errors.New("another event was appended first")

// Append adds an event to the log. It tries once, and waits for the answer until
// ctx ends, or for five seconds if ctx has no deadline.
//
// After [ErrTooLarge] or [ErrConflict] the event is not in the log. After any
// other error it may be, now or later: only reading the log tells.
func (l *Log) Append(ctx context.Context, kind string, data []byte) error {
	return l.append(ctx, kind, data)
}

// AppendAfter is like [Log.Append], but returns [ErrConflict] unless the log's
// last position is last.
func (l *Log) AppendAfter(ctx context.Context, kind string, data []byte, last uint64) error {
	return l.append(ctx, kind, data, jetstream.WithExpectLastSequence(last))
}

func (l *Log) append(ctx context.Context, kind string, data []byte, options ...jetstream.PublishOpt) error {
	err := l.publish(ctx, kind, data, options...)
	if errors.Is(err, ErrConflict) {
		return l.failed("append "+kind+" to", err)
	}
	if l.refusing.note(l.withDenial(err)); err != nil {
		return l.failed("append "+kind+" to", err)
	}
	return nil
}

func (l *Log) publish(ctx context.Context, kind string, data []byte, options ...jetstream.PublishOpt) error {
	msg := nats.NewMsg(l.subjects.Log(kind))
	err := pack(msg, data, int(l.nc.MaxPayload()))
	if err == nil {
		_, err = l.js.PublishMsg(ctx, msg, append(options, jetstream.WithRetryAttempts(0))...)
	}
	if refusedWith(err, jetstream.JSErrCodeStreamWrongLastSequence, codeWriteInFlight) {
		return ErrConflict
	}
	return err
}

// pack puts an event in msg. It compresses only what would not fit otherwise, so
// that people can read the log with the nats CLI.
func pack(msg *nats.Msg, data []byte, maxPayload int) error {
	if len(data) > MaxEvent {
		return fmt.Errorf("%w: the event has %d bytes and the limit is %d", ErrTooLarge, len(data), MaxEvent)
	}
	if len(data) <= min(maxPayload-headerRoom, maxWhole) {
		msg.Data = data
		return nil
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write(data); err != nil {
		return err
	}
	if err := w.Close(); err != nil {
		return err
	}
	if needed := packed.Len() + headerRoom; needed > maxPayload {
		return fmt.Errorf("%w: raise the NATS servers' max_payload from %d to at least %d", ErrTooLarge, maxPayload, needed)
	}
	msg.Header.Set(encodingHeader, gzipEncoding)
	msg.Data = packed.Bytes()
	return nil
}

// unpack undoes pack. What cannot be unpacked is returned as stored: the record
// must keep its position, and every reader will find it equally meaningless.
func unpack(header nats.Header, stored []byte) []byte {
	if header.Get(encodingHeader) != gzipEncoding {
		return stored
	}
	r, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return stored
	}
	data, err := io.ReadAll(io.LimitReader(r, MaxEvent+1))
	if err != nil || len(data) > MaxEvent {
		return stored
	}
	return data
}
