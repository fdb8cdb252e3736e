package users

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pushgrid/pushgrid/node/internal/command"
)

const sample = `{"users": {
  "app":    {"passwords": ["old", "né w"], "databases": [0, 15]},
  "report": {"passwords": ["r\n"], "read_only": true},
  "admin":  {"passwords": ["a"], "flush": true}
}}`

func TestAFileGivesPasswordsAndRightsHoweverItWasSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"), utf16} {
		users, err := Parse([]byte(text))
		require.NoError(t, err)
		login := func(name, password string) *User { return users.Login([]byte(name), []byte(password)) }
		require.Equal(t, command.Rights{NoFlush: true, Barred: 0x7ffe}, login("app", "old").Rights)
		require.Same(t, login("app", "old"), login("app", "né w"))
		require.Equal(t, command.Rights{ReadOnly: true, NoFlush: true}, login("report", "r\n").Rights)
		require.Zero(t, login("admin", "a").Rights)
		for _, wrong := range [][2]string{{"app", "a"}, {"app", ""}, {"App", "old"}, {"report", "r"}, {Default, ""}} {
			require.Nil(t, login(wrong[0], wrong[1]))
		}
		require.Nil(t, users.Anonymous())
		require.Equal(t, []string{"report"}, users.EndingInNewline())
	}
}

func TestNoPartOfAFileIsOne(t *testing.T) {
	for size := range len(sample) {
		_, err := Parse([]byte(sample[:size]))
		require.Error(t, err, sample[:size])
	}
}

func TestABadFileIsExplainedWithoutItsPasswords(t *testing.T) {
	for user, want := range map[string]string{
		`{"passwords": ["7357"], "readonly": true}`:                 "line 2, column 30: a field's name is unknown",
		`{"passwords": ["7357"], "read_only": "yes"}`:               "line 2, column 43: a value is of the wrong type",
		`{"passwords": ["7357"], "read_only": null}`:                "wrong type",
		`{"passwords": ["7357"], "databases": null}`:                "wrong type",
		`{"passwords": ["7357"], "databases": [null]}`:              "wrong type",
		`{"passwords": [7357]}`:                                     "wrong type",
		`{"passwords": "7357"}`:                                     "wrong type",
		`{"7357": true}`:                                            "unknown",
		`{"passwords": ["\7357"]}`:                                  "not JSON",
		"{\"passwords\": [\"7357\xe9\"]}":                           "not JSON",
		`{"passwords": ["7357"]}, "a": {"passwords": ["7357"]}`:     "a name is repeated",
		`{"passwords": ["7357"]}, "a b": {"passwords": ["7357"]}`:   `user "a b": a name must not`,
		`{"passwords": ["7357", ""]}`:                               `user "a": "passwords" needs`,
		`{}`:                                                        `"passwords" needs`,
		`{"passwords": ["7357"], "databases": []}`:                  "leave it out",
		`{"passwords": ["7357"], "databases": [16]}`:                "from 0 to 15",
		`{"passwords": ["7357"], "read_only": true, "flush": true}`: "contradict",
	} {
		_, err := Parse([]byte("{\"users\": {\n\"a\": " + user + "}}"))
		require.ErrorContains(t, err, want, user)
		require.NotContains(t, err.Error(), "7357")
	}
	_, err := Parse([]byte(`{}`))
	require.ErrorContains(t, err, "no users")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, contents []byte) {
		if users, err := Parse(contents); err == nil {
			require.Nil(t, users.Anonymous())
		}
	})
}
