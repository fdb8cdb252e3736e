package bus

import (
	"net/url"
	"strings"

	"github.com/google/uuid"
)

// MaxChannelMessage is the largest payload that a Pub/Sub channel's subject carries.
const MaxChannelMessage = maxWhole

// maxChannelSubject is within a server's default max_control_line, beyond which it would
// close the connection.
const maxChannelSubject = 2 << 10

// Relay takes Pub/Sub's frames for the member that a process is.
func (s Subjects) Relay(process uuid.UUID) string { return s.member(process) + ".relay" }

// Channels are where NATS programs hear what is published through Pub/Sub.
func (s Subjects) Channels() ChannelSubjects { return ChannelSubjects(s.prefix + "channel.") }

// ShardChannels are like Channels, for the channels of SPUBLISH.
func (s Subjects) ShardChannels() ChannelSubjects { return ChannelSubjects(s.prefix + "shardchannel.") }

// Publish takes the messages of NATS programs for Channels.
func (s Subjects) Publish() ChannelSubjects { return ChannelSubjects(s.WriteAPI("publish.")) }

// ShardPublish takes those for ShardChannels.
func (s Subjects) ShardPublish() ChannelSubjects { return ChannelSubjects(s.WriteAPI("spublish.")) }

// ChannelSubjects has a subject for each name of a channel. Dots divide a name into tokens,
// and whatever a subject cannot hold is written %XX, as in a URL. The empty name is "%".
type ChannelSubjects string

// All is the wildcard that covers them.
func (c ChannelSubjects) All() string { return string(c) + ">" }

// Of returns the subject of a channel. One with a very long name has none.
func (c ChannelSubjects) Of(channel []byte) (subject string, ok bool) {
	const digits = "0123456789ABCDEF"
	if len(channel) == 0 {
		return string(c) + "%", true
	}
	text := append(make([]byte, 0, 128), c...)
	for i, b := range channel {
		emptyToken := b == '.' && (text[len(text)-1] == '.' || i == len(channel)-1)
		if emptyToken || b <= ' ' || b > '~' || b == '*' || b == '>' || b == '%' {
			text = append(text, '%', digits[b>>4], digits[b&15])
		} else {
			text = append(text, b)
		}
		if len(text) > maxChannelSubject {
			return "", false
		}
	}
	return string(text), true
}

// Channel undoes Of. A name whose percent signs are not all escapes is taken as it is.
func (c ChannelSubjects) Channel(subject string) []byte {
	tokens := strings.TrimPrefix(subject, string(c))
	if tokens == "%" {
		return nil
	}
	if name, err := url.PathUnescape(tokens); err == nil {
		return []byte(name)
	}
	return []byte(tokens)
}
