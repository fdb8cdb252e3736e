package client

import "context"

// Stream is a key that holds messages, in order of id.
type Stream struct{ collection }

// Message is one of a [Stream].
type Message struct {
	// ID is like "1767225600000-0": the head's time in Unix milliseconds, and a count.
	ID     string
	Fields map[string][]byte
}

// These stand for an id in [Stream.After] and [Stream.Await].
const (
	// StreamStart is before every message.
	StreamStart = "0-0"
	// StreamEnd is the newest message when the call begins.
	StreamEnd = "$"
)

// Stream returns the stream at key. It asks the grid nothing. Unlike other collections, it stays when it is empty.
func (k Keyspace) Stream(key string) Stream { return Stream{collection{k, key}} }

// Add appends a message of at least one field, and returns its id.
func (s Stream) Add(ctx context.Context, fields map[string][]byte) (id string, err error) {
	r, err := s.run(ctx, "xadd", appendFields([][]byte{[]byte("*")}, fields)...)
	return string(r.Bytes), err
}

// After returns the messages that follow an id, up to limit.
func (s Stream) After(ctx context.Context, id string, limit int64) ([]Message, error) {
	return s.read(ctx, id, limit)
}

// Await is After that waits for a message until ctx ends. To miss none, go on from the last id.
func (s Stream) Await(ctx context.Context, id string, limit int64) ([]Message, error) {
	return s.read(ctx, id, limit, []byte("block"), forever)
}

func (s Stream) read(ctx context.Context, id string, limit int64, options ...[]byte) ([]Message, error) {
	if limit <= 0 {
		return nil, nil
	}
	words := append([][]byte{[]byte("xread"), []byte("count"), integer(limit)}, options...)
	r, err := s.keys.command(ctx, append(words, []byte("streams"), []byte(s.key), []byte(id)))
	return each(item(r, 1).Items, func(m Reply) Message { return Message{string(item(m, 0).Bytes), fieldsOf(item(m, 1))} }), err
}

// Delete removes messages, and returns how many there were.
func (s Stream) Delete(ctx context.Context, ids ...string) (found int64, err error) {
	return s.countEach(ctx, "xdel", asBytes(ids))
}

// Trim keeps only the newest messages, up to length, and returns how many it has removed.
func (s Stream) Trim(ctx context.Context, length int64) (removed int64, err error) {
	return s.count(ctx, "xtrim", []byte("maxlen"), integer(length))
}

// Len returns the number of messages.
func (s Stream) Len(ctx context.Context) (int64, error) { return s.count(ctx, "xlen") }
