package load

import (
	"bufio"
	"bytes"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

var data = Uniform(100, 32)

func TestRecordKnowsTheOneRightAnswer(t *testing.T) {
	const key = 7
	for name, story := range map[string]struct {
		writes []Verb
		read   []byte
		wrong  bool
	}{
		"as loaded":           {nil, data.Value(key, 0), false},
		"lost":                {nil, nil, true},
		"another key's value": {nil, data.Value(key+1, 0), true},
		"as written":          {[]Verb{Set, Set}, data.Value(key, 2), false},
		"stale":               {[]Verb{Set, Set}, data.Value(key, 1), true},
		"deleted":             {[]Verb{Set, Del}, nil, false},
		"back from the dead":  {[]Verb{Del}, data.Value(key, 0), true},
		"from a former life":  {[]Verb{Set, Del, Set}, data.Value(key, 1), true},
	} {
		r := newRecord(data)
		for _, verb := range story.writes {
			require.False(t, r.observe(verb, key, Reply{}), name)
		}
		assert.Equal(t, story.wrong, r.observe(Get, key, Reply{Value: story.read}), name)
	}
}

func TestRecordExpectsWhatItSent(t *testing.T) {
	r := newRecord(data)
	sent := r.command(Set, 3)
	r.observe(Set, 3, Reply{})
	assert.False(t, r.observe(Get, 3, Reply{Value: sent.Value}))
}

func TestOnlyFailedWritesLeaveDoubt(t *testing.T) {
	light, failed := NewLight(data, 0), Reply{Err: errors.New("outcome unknown")}
	r := light.records[0]
	assert.False(t, r.observe(Get, 0, failed))
	r.observe(Del, 4, Reply{})
	r.observe(Del, 8, failed)

	least, most := light.Keys()
	assert.Equal(t, []int{98, 99}, []int{least, most})
}

func answering(replies []byte) *conn {
	return &conn{Client: resptest.Client{In: bufio.NewReader(bytes.NewReader(replies))}}
}

func TestConnKeepsRepliesInStep(t *testing.T) {
	c := answering([]byte("-MOVED 1 a:1\r\n:1\r\n$2\r\nhi\r\n$-1\r\n$0\r\n\r\n$5\r\ncut"))
	assert.EqualError(t, c.receive(SetAndWait).Err, "MOVED 1 a:1")
	assert.Equal(t, Reply{Value: []byte("hi")}, c.receive(Get))
	assert.Equal(t, Reply{}, c.receive(Get))
	assert.Equal(t, Reply{Value: []byte{}}, c.receive(Get))
	assert.Error(t, c.receive(Get).Err)
}
