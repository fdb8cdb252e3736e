package resp

import (
	"encoding/hex"
	"strings"
)

const errUnbalanced = ProtocolError("unbalanced quotes in request")

// splitInline appends the words of a typed command to args. Undoing quotes and
// escapes never lengthens a word, so each is written over its own text.
func splitInline(args [][]byte, line []byte) ([][]byte, error) {
	for {
		for len(line) > 0 && isSpace(line[0]) {
			line = line[1:]
		}
		if len(line) == 0 {
			return args, nil
		}
		word := line[:0]
		var quote byte
		for len(line) > 0 && (quote != 0 || !isSpace(line[0])) {
			c, width := line[0], 1
			switch {
			case quote == 0 && (c == '"' || c == '\''):
				quote, line = c, line[1:]
				continue
			case quote != 0 && c == quote:
				quote, line = 0, line[1:]
				continue
			case quote != 0 && c == '\\' && len(line) > 1:
				c, width = unescape(line, quote)
			}
			word, line = append(word, c), line[width:]
		}
		if quote != 0 {
			return nil, errUnbalanced
		}
		args = append(args, word[:len(word):len(word)])
	}
}

// unescape decodes the backslash that text starts with, and says how many bytes that took.
func unescape(text []byte, quote byte) (c byte, width int) {
	if quote == '\'' {
		if text[1] == quote {
			return quote, 2
		}
		return text[0], 1
	}
	if len(text) >= 4 && text[1] == 'x' {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
