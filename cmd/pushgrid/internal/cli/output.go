package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

// show prints v as JSON if that was asked for, and otherwise what text writes.
// Tabs in the text separate the columns of a table.
func show[T any](s *session, v T, text func(io.Writer)) error {
	if s.JSON {
		return writeJSON(s.Out, v)
	}
	table := tabwriter.NewWriter(s.Out, 0, 0, 2, ' ', 0)
	text(table)
	return table.Flush()
}

// showLine is show for text of one line.
func showLine[T any](s *session, v T, format string, args ...any) error {
	return show(s, v, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}

// writeJSON writes one line. It escapes the controls that JSON allows in a string
// but a terminal would obey.
func writeJSON[T any](w io.Writer, v T) error {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	escaped := make([]byte, 0, line.Len())
	for _, r := range line.String() {
		if r >= 0x7f && r <= 0xffff && !strconv.IsGraphic(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	_, err := w.Write(escaped)
	return err
}

// quoted returns a name, key or value as it is if that is unambiguous and safe on
// a terminal, and otherwise as a quoted string with escapes.
func quoted(s string) string {
	if s == "" || s[0] == '"' || s != strings.TrimSpace(s) || !utf8.ValidString(s) ||
		strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

// inert escapes what a terminal would obey in running text, and keeps its layout.
func inert(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if char := text[:size]; r == '\n' || r == '\t' || strconv.IsGraphic(r) && utf8.ValidString(char) {
			b.WriteString(char)
		} else {
			b.WriteString(strings.Trim(strconv.Quote(char), `"`))
		}
		text = text[size:]
	}
	return b.String()
}

func list(names []string, separator string) string {
	if len(names) == 0 {
		return "nobody"
	}
	all := make([]string, len(names))
	for i, name := range names {
		all[i] = quoted(name)
	}
	return strings.Join(all, separator)
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// counted puts a number before a noun, in the plural unless the number is 1.
func counted[N int | int64](n N, noun string) string {
	switch stem, endsInY := strings.CutSuffix(noun, "y"); {
	case n == 1:
	case endsInY && !strings.HasSuffix(stem, "e"):
		noun = stem + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func isTerminal[T any](stream T) bool {
	f, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
