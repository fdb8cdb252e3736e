package usage

import (
	"bytes"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Cause says in a word why a command had an error for its reply.
type Cause string

// causes are told by how a reply begins.
var causes = []struct {
	reply string
	cause Cause
}{
	{"MOVED ", nameOf(kv.ErrMoved)},
	{"OOM ", nameOf(kv.ErrFull)},
	{"WRONGTYPE ", nameOf(kv.ErrWrongType)},
	{"CROSSSLOT ", nameOf(kv.ErrCrossSlot)},
	{"NOSCRIPT ", nameOf(kv.ErrNoScript)},
	{"NOPERM ", nameOf(kv.ErrDenied)},
	{"NOAUTH ", "no_password"},
	{"WRONGPASS ", "wrong_password"},
	{"EXECABORT ", "aborted"},
	{"ERR unknown command", "unsupported"},
	{"ERR unknown subcommand", "unsupported"},
	{"ERR Unknown command called from script", "unsupported"},
	{"ERR wrong number of arguments", "syntax"},
	{"ERR syntax error", "syntax"},
	{"ERR Protocol error", "protocol"},
	{"ERR value is not an integer", nameOf(kv.ErrNotInteger)},
	{"ERR value is not a valid float", nameOf(kv.ErrNotFloat)},
}

func nameOf(code kv.Code) Cause { return Cause(code.Name()) }

// causeOf returns one of a fixed set, since a script can make an error of any text.
func causeOf(reply []byte) Cause {
	for _, c := range causes {
		if begins(reply, c.reply) {
			return c.cause
		}
	}
	// The grid's own errors say what became of the command, and then why.
	_, why, _ := bytes.Cut(reply, []byte(": "))
	for code := kv.OK + 1; code.Known(); code++ {
		if begins(why, code.Error()) {
			return nameOf(code)
		}
	}
	return "other"
}

func begins(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// Code returns the first word of the errors that have this cause.
func (c Cause) Code() string {
	for _, known := range causes {
		if known.cause == c {
			code, _, _ := strings.Cut(known.reply, " ")
			return code
		}
	}
	return "ERR"
}
