// Package topic has the terms of Pub/Sub: what is published, and what can be subscribed to.
package topic

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// Kind says how a Topic's name is meant.
type Kind uint8

// The kinds of topics. Their numbers are sent between nodes.
const (
	Channel Kind = iota
	// ShardChannel has names of its own, which no pattern matches.
	ShardChannel
	// Inbox is named after a connection, and takes the invalidations that others redirect to it.
	Inbox
	Pattern
	Kinds
)

// Topic is what a client subscribes to.
type Topic struct {
	Kind Kind
	Name string
}

// maxPattern bounds what a pattern costs each message.
const maxPattern = 1 << 10

// CheckName refuses a name that is too long for its kind.
func (k Kind) CheckName(name []byte) error {
	switch {
	case k == Pattern && len(name) > maxPattern:
		return command.Refusal("ERR the pattern is longer than 1 KiB")
	case len(name) > kv.MaxKeySize:
		return command.Refusal("ERR the channel's name is longer than 64 KiB")
	}
	return nil
}

// Glob matches channels against a pattern. It is not safe for concurrent use.
type Glob struct {
	glob  *kv.Glob
	empty bool
}

// NewGlob prepares a pattern, and keeps none of its bytes.
func NewGlob(pattern []byte) *Glob { return &Glob{kv.NewGlob(pattern), len(pattern) == 0} }

// Match reports whether channel matches. As in Valkey, not even a star matches the empty name.
func (g *Glob) Match(channel []byte) bool {
	if len(channel) == 0 {
		return g.empty
	}
	return g.glob.Match(channel)
}

// Message is what a client publishes.
type Message struct {
	// Kind is that of its channel, and so never Pattern.
	Kind             Kind
	Channel, Payload []byte
}

// Parse returns the message in the arguments of PUBLISH or SPUBLISH, with their bytes.
func Parse(args [][]byte) (Message, error) {
	m := Message{Channel: args[1], Payload: args[2]}
	if command.IsWord(args[0], "spublish") {
		m.Kind = ShardChannel
	}
	return m, m.Kind.CheckName(m.Channel)
}

// Size is the bytes of the channel and the payload.
func (m Message) Size() int { return len(m.Channel) + len(m.Payload) }

// Clone returns m with bytes of its own.
func (m Message) Clone() Message {
	data := append(append(make([]byte, 0, m.Size()), m.Channel...), m.Payload...)
	return Message{m.Kind, data[:len(m.Channel)], data[len(m.Channel):]}
}

// Append appends what ReadMessage reads.
func (m Message) Append(dst []byte) []byte {
	return wire.AppendBytes(wire.AppendBytes(append(dst, byte(m.Kind)), m.Channel), m.Payload)
}

// ReadMessage returns a message in the bytes of r.
func ReadMessage(r *wire.Reader) (m Message, ok bool) {
	m = Message{Kind(r.Byte()), r.Bytes(), r.Bytes()}
	return m, r.Err() == nil && m.Kind < Pattern
}
