package kv

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	for _, tc := range []struct {
		pattern      string
		hits, misses []string
	}{
		{"", []string{""}, []string{"a"}},
		{"*", []string{"", "a/b", "\x00"}, nil},
		{"h?llo", []string{"hello", "h\xffllo"}, []string{"hllo", "héllo"}},
		{"a*b*c", []string{"abc", "aXbYbZc", "abcc"}, []string{"ab", "acb", "abcd"}},
		{"[ab]", []string{"a", "b"}, []string{"c", "", "ab"}},
		{"[^ab]", []string{"c"}, []string{"a", ""}},
		{"[c-a]", []string{"a", "b", "c"}, []string{"d", "-"}},
		{`[\]]`, []string{"]"}, []string{`\`}},
		{"[]", nil, []string{"]", ""}},
		{"x[ab", []string{"xa"}, []string{"x[ab"}},
		{`\*`, []string{"*"}, []string{"a"}},
		{`a\`, []string{`a\`}, []string{"a"}},
	} {
		for _, key := range tc.hits {
			assert.True(t, Match([]byte(tc.pattern), []byte(key)), "%q should match %q", tc.pattern, key)
		}
		for _, key := range tc.misses {
			assert.False(t, Match([]byte(tc.pattern), []byte(key)), "%q should not match %q", tc.pattern, key)
		}
	}
}

func TestMatchSurvivesManyStars(t *testing.T) {
	pattern := append(bytes.Repeat([]byte("a*"), 1000), 'b')
	assert.False(t, Match(pattern, bytes.Repeat([]byte("a"), MaxKeySize)))
}

func TestALongPatternTakesFewSteps(t *testing.T) {
	for _, size := range []int{62, 63, 64, 65, 127, 128, 500} {
		glob := NewGlob([]byte("*" + strings.Repeat("a", size-1) + "[bc]"))
		key := bytes.Repeat([]byte("a"), 1000)
		assert.False(t, glob.Match(key))
		assert.True(t, glob.Match(append(key, 'b')))
		assert.True(t, glob.Match(append(key[:size-1], 'c')))
		assert.False(t, glob.Match(append(key[:size-2], 'c')))
		assert.LessOrEqual(t, glob.Steps(key), 8*len(key))
	}
}

// matchByTrying is the definition of a star: it tries every length.
func matchByTrying(pattern, key []byte) bool {
	if len(pattern) > 0 && pattern[0] == '*' {
		return matchByTrying(pattern[1:], key) || len(key) > 0 && matchByTrying(pattern, key[1:])
	}
	if len(key) == 0 {
		return len(pattern) == 0
	}
	rest, ok := matchByte(pattern, key[0])
	return ok && matchByTrying(rest, key[1:])
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte("*a[^b-c]*?"), []byte("xaad"))
	f.Add([]byte(`*\**[`), []byte("a*b"))
	f.Fuzz(func(t *testing.T, pattern, key []byte) {
		pattern, key = pattern[:min(len(pattern), 10)], key[:min(len(key), 10)]
		assert.Equal(t, matchByTrying(pattern, key), Match(pattern, key))
	})
}
