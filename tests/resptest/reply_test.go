package resptest

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func reading(replies string) *Client { return &Client{In: bufio.NewReader(strings.NewReader(replies))} }

func TestRepliesKeepTheirKinds(t *testing.T) {
	for sent, want := range map[string]string{
		"+OK\r\n":                  `+"OK"`,
		"$2\r\nOK\r\n":             `$"OK"`,
		"$-1\r\n":                  `_"$-1\r\n"`,
		"_\r\n":                    `_""`,
		"*0\r\n":                   `*[]`,
		"%1\r\n+a\r\n*1\r\n:1\r\n": `%[+"a" *[:"1"]]`,
	} {
		reply, err := reading(sent).Read()
		assert.NoError(t, err)
		assert.Equal(t, want, reply.String())
	}
}

func TestAGarbledReplyIsAnError(t *testing.T) {
	for _, sent := range []string{"\r\n", "+OK\n", "$x\r\n", "$5\r\ncut", "$9223372036854775807\r\n", "*2\r\n:1\r\n"} {
		_, err := reading(sent).Read()
		assert.Error(t, err, "%q", sent)
	}
}
