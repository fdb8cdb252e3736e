package events_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/events"
)

func (l *log) requireRefused(e events.Entry, want error) {
	l.t.Helper()
	before := l.Clone()
	_, err := l.Apply(e)
	require.ErrorIs(l.t, err, want)
	require.Equal(l.t, before, l.Clone())
}

func decode(t testing.TB, position uint64, e events.Event) events.Entry {
	entry, err := events.Decode(position, events.Encode(e))
	require.NoError(t, err)
	return entry
}

func TestEntriesAlreadyFoldedArePassedOver(t *testing.T) {
	l := history(t)
	want := l.Clone()
	for position := range want.Position {
		applied, err := l.Apply(l.entry(position + 1))
		require.NoError(t, err)
		require.False(t, applied)
	}
	require.Equal(t, want, l.Clone())
}

func TestAnotherLogIsRefused(t *testing.T) {
	l := newLog(t)
	tampered := func(change func(*events.State)) events.Entry {
		checkpoint := l.checkpoint()
		change(checkpoint.State)
		return decode(t, l.Position+1, checkpoint)
	}
	l.requireRefused(decode(t, l.Position+2, down(a, b)), events.ErrHole)
	l.requireRefused(decode(t, l.Position, down(a, b)), events.ErrForked)
	l.requireRefused(tampered(func(s *events.State) { s.Digest++ }), events.ErrForked)
	l.requireRefused(tampered(func(s *events.State) { s.Grid.ID = uuid.UUID{2} }), events.ErrOtherGrid)
	l.requireRefused(tampered(func(s *events.State) { s.Grid.Format++ }), events.ErrFormat)

	newer := created
	newer.Format++
	(&log{t: t}).requireRefused(decode(t, 1, &newer), events.ErrFormat)
}

func TestAMessageThatIsNoEventOnlyTakesItsPosition(t *testing.T) {
	for _, message := range []string{"", "hello", `{"hello":1}`, `{"type":7}`} {
		l := newLog(t)
		before := l.Clone()
		entry, err := events.Decode(l.Position+1, []byte(message))
		require.Error(t, err)
		applied, err := l.Apply(entry)
		require.NoError(t, err)
		require.False(t, applied)
		require.Equal(t, before.Position+1, l.Position)
		require.NotEqual(t, before.Digest, l.Digest)
	}
}

// JSON is compared, since an empty list and a missing one are the same state.
func requireSameState(t testing.TB, want, got *events.State) {
	t.Helper()
	require.JSONEq(t, marshal(t, want), marshal(t, got))
}

func marshal(t testing.TB, s *events.State) string {
	data, err := json.MarshalIndent(s, "", "  ")
	require.NoError(t, err)
	return string(data) + "\n"
}

func TestAReaderMayStartOrCatchUpAtAnyCheckpoint(t *testing.T) {
	whole := history(t)
	l := &log{t: t}
	for position := range whole.Position {
		behind := l.Clone()
		l.must(whole.entry(position + 1).Event)

		checkpoint, want := decode(t, l.Position+1, l.checkpoint()), l.Clone()
		for _, reader := range []*events.State{want, behind, {}} {
			applied, err := reader.Apply(checkpoint)
			require.NoError(t, err)
			require.True(t, applied)
			requireSameState(t, want, reader)
		}
	}
}

func TestTheLogIsTrimmedOnlyUpToACheckpoint(t *testing.T) {
	l := newLog(t)
	for l.Trimmable() == 0 {
		l.must(l.checkpoint())
	}
	for range 10 {
		l.must(&events.Probe{By: a})
		l.must(l.checkpoint())
		require.Less(t, l.Trimmable(), l.Position)
		require.Equal(t, events.TypeCheckpoint, l.entry(l.Trimmable()).Event.Type())
	}
}

func TestAReseedCarriesEveryNodeOnFromTheMostAdvanced(t *testing.T) {
	l := newLog(t)
	behind := l.Clone()
	l.must(down(a, c))
	ahead := l.Clone()

	checkpoint := events.Reseed([]*events.State{behind, ahead})
	entry := decode(t, checkpoint.State.Position+1, checkpoint)
	for _, s := range []*events.State{behind, ahead} {
		require.True(t, entry.Reseeds(s))
		_, err := s.Apply(entry)
		require.NoError(t, err)
		require.False(t, entry.Reseeds(s))
	}
	requireSameState(t, ahead, behind)
	require.False(t, behind.Live(c))
	for i, g := range behind.Segments {
		require.Greater(t, g.Epoch, l.Segments[i].Epoch, "what was under way must be void")
	}
}

var writeFixture = flag.Bool("write-fixture", false, "write the fixture of a new format")

// The fixtures are logs that released versions wrote. They must never be changed.
func TestEveryFormatStillFoldsToTheSameState(t *testing.T) {
	name := func(format int, ext string) string {
		return filepath.Join("testdata", fmt.Sprintf("format%d.%s", format, ext))
	}
	if *writeFixture {
		l := history(t)
		require.NoError(t, os.WriteFile(name(events.Format, "jsonl"), append(bytes.Join(l.messages, []byte("\n")), '\n'), 0o644))
		require.NoError(t, os.WriteFile(name(events.Format, "state.json"), []byte(marshal(t, &l.State)), 0o644))
	}
	for format := 1; format <= events.Format; format++ {
		lines, err := os.ReadFile(name(format, "jsonl"))
		require.NoError(t, err)
		want, err := os.ReadFile(name(format, "state.json"))
		require.NoError(t, err)

		l, types := &log{t: t, messages: bytes.Split(bytes.TrimSpace(lines), []byte("\n"))}, map[events.Type]bool{}
		for range l.messages {
			entry := l.entry(l.Position + 1)
			applied, err := l.Apply(entry)
			require.NoError(t, err)
			require.True(t, applied, "position %d", entry.Position)
			types[entry.Event.Type()] = true
		}
		require.JSONEq(t, string(want), marshal(t, &l.State))
		require.Len(t, types, []int{1: 14, 2: 18}[format], "the fixture has every type of event")
	}
}

func TestEachEventIsDescribedByName(t *testing.T) {
	whole := history(t)
	var lines []string
	for l := (&log{t: t}); l.Position < whole.Position; {
		e := whole.entry(l.Position + 1).Event
		lines = append(lines, events.Describe(e, &l.State))
		l.must(e)
	}
	require.Subset(t, lines, []string{
		"view 2 of a, b, c: 1 segment to move", "a hands over 1 segment, 0 to go", "a declares c down", "b has left",
		"a joins with weight 1, site s, rack r, machine m, with old copies of 1 segment, replacing its former incarnation",
		"each segment is to have 1 owner",
	})
	require.NotContains(t, lines, events.Describe(nil, &whole.State))
}

// Each line is folded in turn, after a prefix of a real history.
func FuzzFold(f *testing.F) {
	whole := history(f)
	for i := range whole.messages {
		f.Add(uint8(i), string(bytes.Join(whole.messages[i:min(i+3, len(whole.messages))], []byte("\n"))))
	}
	f.Fuzz(func(t *testing.T, prefix uint8, lines string) {
		var s events.State
		messages := slices.Clone(whole.messages[:int(prefix)%len(whole.messages)])
		for line := range strings.SplitSeq(lines, "\n") {
			messages = append(messages, []byte(line))
		}
		for _, message := range messages {
			entry, _ := events.Decode(s.Position+1, message) // One that is no event is folded too.
			events.Describe(entry.Event, &s)
			if _, err := s.Apply(entry); err != nil {
				return
			}
		}
		if !s.Exists() {
			return
		}
		for _, g := range s.Segments {
			for _, id := range slices.Concat(g.Chain, g.Target) {
				require.NotNil(t, s.Member(id))
			}
		}
		var restored events.State
		require.NoError(t, json.Unmarshal([]byte(marshal(t, &s)), &restored))
		requireSameState(t, &s, &restored)
	})
}
