package jsonkv

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestForms(t *testing.T) {
	for want, e := range map[string]Entry{
		`{"key":"é\n"}`:             {Key: Bytes("é\n")},
		`{"key":"","value":""}`:     {Value: Present(nil)},
		`{"key":{"base64":"/wA="}}`: {Key: Bytes{0xff, 0}},
		`{"key":"k","version":"18446744073709551615","deadline":5}`: {Key: Bytes("k"), Version: 1<<64 - 1, Deadline: 5},
	} {
		got, err := json.Marshal(e)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestRefusesWhatWouldChangeTheBytes(t *testing.T) {
	for _, bad := range []string{`7`, `true`, `[1]`, `{}`, `{"base64":"!"}`, `{"hex":"00"}`, "\"\xff\"", `"\ud800"`, `"\ufffd\udc00"`} {
		require.Error(t, json.Unmarshal([]byte(bad), new(Bytes)), bad)
	}
	var b Bytes
	require.NoError(t, json.Unmarshal([]byte(`"\uFFFD\ud83d\ude00"`), &b))
	require.Equal(t, "\ufffd😀", string(b))
	require.NoError(t, json.Unmarshal([]byte(`{"base64":"d3Jh\ncHBlZA==\n"}`), &b))
	require.Equal(t, "wrapped", string(b))
}

func FuzzBytes(f *testing.F) {
	for _, seed := range []string{"", "text", "\x00\xff", "\ufffd\n", `{"base64":"AA=="}`, `"\ud800"`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = json.Unmarshal(data, new(Bytes))
		encoded, err := json.Marshal(Bytes(data))
		require.NoError(t, err)
		var back Bytes
		require.NoError(t, json.Unmarshal(encoded, &back))
		require.NotNil(t, back)
		require.Equal(t, string(data), string(back))
	})
}
