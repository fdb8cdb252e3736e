package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/pushgrid/pushgrid/bus/kv"
)

type stored struct {
	value    string
	deadline int64
}

// contents is a Sink that keeps everything.
type contents map[string]stored

func (c contents) Skip(string, int64)        {}
func (c contents) Note(string)               {}
func (c contents) Refuse(string, []byte)     {}
func (c contents) LeaveBehind(string, int64) {}

func (c contents) Add(_ context.Context, e Entry) error {
	c[string(e.Key)] = stored{string(e.Value), e.Deadline}
	return nil
}

func read(text string, partial bool) (contents, error) {
	c := contents{}
	return c, File{Reader: strings.NewReader(text), Partial: partial}.Read(context.Background(), c)
}

// The fixture was written by the first version. Every later one must read it.
func fixture(t testing.TB) (string, contents) {
	data, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(t, err)
	return string(data), contents{
		"greeting":   {value: "héllo <wörld> 😀"},
		"session:42": {"{\"user\":\"ada\"}\n", 32503680000000},
		"\xff\x00":   {value: "\x00\x01\xfe"},
		"":           {},
	}
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	text, want := fixture(t)
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	lines := strings.SplitAfter(text, "\n")
	for name, variant := range map[string]string{
		"as written":       text,
		"BOM":              "\ufeff" + text,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
		"blank lines":      strings.ReplaceAll(text, "\n", "\n \n"),
		"no final newline": strings.TrimSpace(text),
		"floats":           strings.ReplaceAll(text, "000000}", "000000.0}"),
		"two exports":      text + text,
		"entries alone":    strings.Join(lines[1:len(lines)-2], ""),
	} {
		got, err := read(variant, false)
		require.NoError(t, err, name)
		require.Equal(t, want, got, name)
	}
}

func TestEveryTruncationIsCaught(t *testing.T) {
	text, want := fixture(t)
	for length := range len(text) - 1 {
		_, err := read(text[:length], false)
		require.ErrorIs(t, err, ErrBadFile, length)
		if length > strings.Index(text, "\n") {
			require.ErrorIs(t, err, ErrIncomplete, length)
			got, err := read(text[:length], true)
			require.NoError(t, err)
			require.Subset(t, want, got)
		}
	}
	lines := strings.SplitAfter(text, "\n")
	for _, damaged := range []string{lines[0] + strings.Join(lines[2:], ""), strings.Join(lines[2:], ""), lines[0] + text} {
		_, err := read(damaged, false)
		require.ErrorIs(t, err, ErrIncomplete)
	}
}

func TestNamesTheBadLine(t *testing.T) {
	for bad, explanation := range map[string]string{
		`{"pushgrid_export":"1"}`:                       `"pushgrid_export" cannot be a JSON string`,
		`key,value`:                                     "JSON Lines",
		`{"key":"k","key":"l","value":"v"}`:             `"key" is given twice`,
		`{"end_of_export":true,"entries":1.5}`:          "whole number",
		`{"key":"k"}`:                                   `needs a "key" and a "value"`,
		`{"key":"k","value":5}`:                         "must be a string",
		`{"key":"k","value":"v","ttl":5}`:               `"ttl"`,
		`{"key":"k","value":"v","deadline":1800000000}`: "milliseconds",
		`{"key":"k","value":"v"} {}`:                    "a line of its own",
		`{"key":"k",`:                                   "on one line",
		"{\"key\":\"caf\xe9\",\"value\":\"v\"}":         "UTF-8",
		`{"pushgrid_export":3,"novelty":true}`:          "format 3",
		`{"key":"a","db":16,"value":"b"}`:               `"db" is from 0 to 15`,
		`{"value":"","key":"` + strings.Repeat("k", kv.MaxKeySize+1) + `"}`: "64 KiB",
	} {
		const good = `{"key":"a","value":"b"}` + "\n"
		_, err := read(good+"\n"+bad+"\n"+good, true)
		require.ErrorIs(t, err, ErrBadFile)
		require.ErrorContains(t, err, "line 3")
		require.ErrorContains(t, err, explanation)
	}
}

func TestALongLineIsNotSearchedAgainAfterEachRead(t *testing.T) {
	split, data := splitLines(t.Context()), []byte("abcdef")
	_, _, _ = split(data[:3], false)
	data[1] = '\n' // Only a second search would find it.
	advance, _, err := split(data, false)
	require.NoError(t, err)
	require.Zero(t, advance)
}

// endless is a line that never ends, and that calls interrupt at its second MiB.
type endless struct {
	read      int
	interrupt func()
}

func (e *endless) Read(p []byte) (int, error) {
	if e.read += len(p); e.read > 1<<20 {
		e.interrupt()
	}
	return copy(p, bytes.Repeat([]byte("x"), len(p))), nil
}

func TestAnInterruptEndsAReadWithinALine(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	line := &endless{interrupt: cancel}
	require.ErrorIs(t, File{Reader: line}.Read(ctx, contents{}), context.Canceled)
	require.Less(t, line.read, 2<<20)
}

// BenchmarkFile reads 64 MiB. The rate should not depend on the size of the values.
func BenchmarkFile(b *testing.B) {
	for _, mebibytes := range []int{1, 32} {
		text := strings.Repeat(`{"key":"k","value":"`+strings.Repeat("v", mebibytes<<20)+"\"}\n", 64/mebibytes)
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := read(text, false)
				require.NoError(b, err)
			}
		})
	}
}

func TestReplaceIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	path, failure := filepath.Join(dir, "backup"), errors.New("failure")
	for _, step := range []struct {
		text string
		err  error
	}{{"whole", nil}, {"half", failure}} {
		require.ErrorIs(t, Replace(path, func(w io.Writer) error {
			_, err := io.WriteString(w, step.text)
			return errors.Join(err, step.err)
		}), step.err)
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, "whole", string(data))
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, files, 1)
	}
}

func FuzzFile(f *testing.F) {
	text, _ := fixture(f)
	f.Add([]byte(text), false)
	f.Add([]byte("\xff\xfe{\x00}\x00"), true)
	f.Fuzz(func(t *testing.T, data []byte, partial bool) {
		if err := (File{Reader: bytes.NewReader(data), Partial: partial}).Read(t.Context(), contents{}); err != nil {
			require.ErrorIs(t, err, ErrBadFile)
		}
	})
}

// FuzzStringLines holds the short cut to what parseLine makes of the same line.
func FuzzStringLines(f *testing.F) {
	text, _ := fixture(f)
	usual := slices.Concat(strings.Split(text, "\n")[1:5], []string{`{"key":"a\\","db":15,"value":"\"\\\"","deadline":1798880000000}`})
	for _, line := range usual {
		_, ok := new(stringLines).parse([]byte(line))
		require.True(f, ok, line)
		f.Add(line)
	}
	for _, odd := range []string{`"db":01`, `"db":+1`, `"db":16`, `"db":-1`} {
		f.Add(`{"key":"k",` + odd + `,"value":"v"}`)
	}
	for _, odd := range []string{`"\ud800"`, "\"\xff\"", "\"\t\"", "{\"base64\":\"AA\r==\"}", `{"base64":"A"}`, `"v","deadline":5`, `"v"}`} {
		f.Add(`{"key":"k","value":` + odd + `}`)
	}
	f.Fuzz(func(t *testing.T, line string) {
		if got, ok := new(stringLines).parse([]byte(line)); ok && !strings.Contains(line, "\n") {
			l, err := parseLine([]byte(line))
			require.NoError(t, err)
			want, err := l.entry()
			require.NoError(t, err)
			require.Equal(t, want, Entry{Entry: got})
		}
	})
}
