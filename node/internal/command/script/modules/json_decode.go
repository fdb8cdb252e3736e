package modules

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// token is a kind of token, or a fault, by the name that errors give it.
type token string

const (
	objectBegin token = "T_OBJ_BEGIN"
	objectEnd   token = "T_OBJ_END"
	arrayBegin  token = "T_ARR_BEGIN"
	arrayEnd    token = "T_ARR_END"
	colon       token = "T_COLON"
	comma       token = "T_COMMA"
	textToken   token = "T_STRING"
	end         token = "T_END"
)

var punctuation = [256]token{'{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma, 0: end}

var literals = []struct {
	text  string
	token token
	value lua.LValue
}{{"true", "T_BOOLEAN", lua.LTrue}, {"false", "T_BOOLEAN", lua.LFalse}, {"null", "T_NULL", null}}

type jsonDecoder struct {
	sandbox.Call
	*jsonSettings
	input  string
	offset int

	// The present token began at start. It has a scalar, or else nil.
	token  token
	start  int
	scalar lua.LValue
}

func (s *jsonSettings) decode(c sandbox.Call) int {
	if c.Args() != 1 {
		return c.BadArg(1, "expected 1 argument")
	}
	d := jsonDecoder{Call: c, jsonSettings: s, input: c.String(1)}
	if c.Scan(len(d.input)); len(d.input) >= 2 && (d.input[0] == 0 || d.input[1] == 0) {
		return c.Fail("JSON parser does not support UTF-16 or UTF-32")
	}
	d.next()
	value := d.value(1)
	d.expect(d.next() == end, "the end")
	return c.Return(value)
}

func (d *jsonDecoder) expect(found bool, what string) {
	if !found {
		d.Fail("Expected %s but found %s at character %d", what, d.token, d.start+1)
	}
}

// value reads the one that begins with the present token.
func (d *jsonDecoder) value(depth int) lua.LValue {
	if d.scalar != nil {
		return d.scalar
	}
	d.expect(d.token == objectBegin || d.token == arrayBegin, "value")
	if depth > min(d.decodeDepth, maxJSONDepth) {
		d.Fail("Found too many nested data structures (%d) at character %d", depth, d.offset)
	}
	if d.token == objectBegin {
		return d.object(depth)
	}
	t := d.NewTable(4)
	for i, more := 1, d.next() != arrayEnd; more; i++ {
		d.SetItem(t, i, d.value(depth+1))
		more = d.more(arrayEnd, "comma or array end")
	}
	return t
}

func (d *jsonDecoder) object(depth int) lua.LValue {
	t := d.NewTable(0)
	for more := d.next() != objectEnd; more; more = d.more(objectEnd, "comma or object end") {
		d.expect(d.token == textToken, "object key string")
		key := d.scalar
		d.expect(d.next() == colon, "colon")
		d.next()
		d.Set(t, key, d.value(depth+1))
	}
	return t
}

// more passes over a comma, or reports false at the closing token.
func (d *jsonDecoder) more(closing token, expected string) bool {
	if d.next() == closing {
		return false
	}
	d.expect(d.token == comma, expected)
	d.next()
	return true
}

func (d *jsonDecoder) next() token {
	d.Spend(2)
	rest := strings.TrimLeft(d.input[d.offset:], " \t\r\n")
	d.start, d.scalar = len(d.input)-len(rest), nil
	switch d.offset = d.start; {
	case rest == "":
		d.token = end
	case punctuation[rest[0]] != "":
		d.token, d.offset = punctuation[rest[0]], d.offset+1
	case rest[0] == '"':
		if d.token = d.text(); d.token != textToken {
			d.start = d.offset
		}
	default:
		d.token = d.word(rest)
	}
	return d.token
}

var (
	// anyNumber is what C's strtod reads, and strictNumber how a number of JSON's begins.
	anyNumber    = regexp.MustCompile(`^(?i)[-+]?(0x[0-9a-f]+|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf(inity)?|nan)`)
	strictNumber = regexp.MustCompile(`^-?([1-9]|0($|[^0-9xX]))`)
)

func (d *jsonDecoder) word(rest string) token {
	for _, literal := range literals {
		if strings.HasPrefix(rest, literal.text) {
			d.scalar, d.offset = literal.value, d.offset+len(literal.text)
			return literal.token
		}
	}
	const longest = 512
	text := anyNumber.FindString(rest[:min(len(rest), longest)])
	d.Spend(12 + 2*len(text))
	n, ok := sandbox.ParseNumber(text)
	switch begins := rest[0] == '-' || rest[0]-'0' < 10; {
	case ok && rest[0] != '.' && (d.decodeInvalid == "on" || strictNumber.MatchString(text)):
		d.scalar, d.offset = lua.LNumber(n), d.offset+len(text)
		return "T_NUMBER"
	case begins:
		return "invalid number"
	}
	return "invalid token"
}

// text reads a string. After a fault, offset is where that lies.
func (d *jsonDecoder) text() token {
	var out *sandbox.Buffer
	for d.offset++; ; {
		rest := d.input[d.offset:]
		at := strings.IndexAny(rest, "\"\\\x00")
		if at < 0 {
			at = len(rest)
		}
		switch d.offset += at; {
		case at == len(rest) || rest[at] == 0:
			return "unexpected end of string"
		case rest[at] == '"' && out == nil:
			d.scalar, d.offset = d.NewString(rest[:at]), d.offset+1
			return textToken
		case out == nil:
			out = d.NewBuffer()
		}
		if out.Add(rest[:at]); rest[at] == '"' {
			d.scalar, d.offset = out.Value(), d.offset+1
			return textToken
		}
		if fault := d.escape(rest[at:], out); fault != "" {
			return fault
		}
	}
}

func (d *jsonDecoder) escape(s string, out *sandbox.Buffer) (fault token) {
	if !strings.HasPrefix(s, `\u`) {
		if len(s) < 2 || strings.IndexByte(escapeLetters, s[1]) < 0 {
			return "invalid escape code"
		}
		out.AddBytes(escaped[strings.IndexByte(escapeLetters, s[1])])
		d.offset += 2
		return ""
	}
	r, size := codeUnit(s), unitSize
	if utf16.IsSurrogate(r) {
		if r, size = utf16.DecodeRune(r, codeUnit(s[unitSize:])), 2*unitSize; r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		return "invalid unicode escape code"
	}
	out.Add(string(r))
	d.offset += size
	return ""
}

const unitSize = len(`\u0000`)

// codeUnit reads the \u escape at the start of s, or returns -1.
func codeUnit(s string) rune {
	if len(s) < unitSize || !strings.HasPrefix(s, `\u`) {
		return -1
	}
	unit, err := strconv.ParseUint(s[2:unitSize], 16, 16)
	if err != nil {
		return -1
	}
	return rune(unit)
}
