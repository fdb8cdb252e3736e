package bus

import (
	"bytes"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

const channels = ChannelSubjects("c.")

func TestAChannelsSubjectKeepsWhatItCanOfItsName(t *testing.T) {
	for name, want := range map[string]string{
		"news.tech:1": "news.tech:1", "": "%", "%": "%25", "a b": "a%20b", "*.>": "%2A.%3E", ".a..b.": "%2Ea.%2Eb%2E", "é\r\n": "%C3%A9%0D%0A",
	} {
		subject, ok := channels.Of([]byte(name))
		require.True(t, ok)
		require.Equal(t, "c."+want, subject)
	}
	require.Equal(t, "100%", string(channels.Channel("c.100%")))
	_, ok := channels.Of(bytes.Repeat([]byte(" "), 1000))
	require.False(t, ok)
}

func FuzzChannelSubjects(f *testing.F) {
	for _, name := range []string{"", ".", "..", "a.*", "%41", "a\tb\x00\x7f"} {
		f.Add([]byte(name))
	}
	f.Fuzz(func(t *testing.T, name []byte) {
		if subject, ok := channels.Of(name); ok {
			require.True(t, server.IsValidPublishSubject(subject) && !strings.ContainsAny(subject, " \t\r\n"), subject)
			require.Equal(t, string(name), string(channels.Channel(subject)))
		}
	})
}
