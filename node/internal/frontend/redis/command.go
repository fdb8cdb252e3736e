package redis

import (
	"fmt"
	"strings"

	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// command describes a command. It has one of plan, steer and run, or else subcommands.
type command struct {
	// name is in lower case; a subcommand's is like "client|id".
	name string
	// arity is the number of arguments with the name, or negated, the least number.
	arity  int
	traits trait
	keys   keyRange
	// tips tell cluster clients where to send the command and how to join the replies.
	tips []string

	// plan is for a command that is only operations on keys.
	plan planner
	// steer is for one that changes the transaction. It adds its own reply to the batch.
	steer func(c *conn, args [][]byte)
	// run is for any other, and is called with the batch empty.
	run         func(c *conn, args [][]byte) error
	subcommands commandTable
}

type trait uint8

const (
	reads trait = 1 << iota
	writes
	// noAuth commands are served before the password is given.
	noAuth
	// noMulti commands are refused in a transaction, and immediate ones not queued.
	noMulti
	immediate
	// indivisible commands cannot work key by key, so their keys must share a slot.
	indivisible
	// wholeGrid commands cover every segment, so no transaction can hold them.
	wholeGrid
)

func (cmd *command) is(t trait) bool { return cmd.traits&t != 0 }

func (cmd *command) takes(args int) bool {
	return args == cmd.arity || cmd.arity < 0 && args >= -cmd.arity
}

// keyRange says which arguments are keys. A last of -1 is the last argument.
type keyRange struct{ first, last, step int }

func (k keyRange) lastIn(args [][]byte) int {
	if k.last < 0 {
		return len(args) - 1
	}
	return k.last
}

// commandTable finds commands by the last word of their names.
type commandTable map[string]*command

func tableOf(commands ...*command) commandTable {
	table := make(commandTable, len(commands))
	for _, cmd := range commands {
		table[cmd.name[strings.IndexByte(cmd.name, '|')+1:]] = cmd
	}
	return table
}

func (t commandTable) named(name []byte) *command {
	var buf [32]byte
	if len(name) > len(buf) {
		return nil
	}
	for i, c := range name {
		buf[i] = lower(c)
	}
	return t[string(buf[:len(name)])]
}

// find returns the command that args call for. It comes with an error if only the
// number of arguments is wrong.
func (t commandTable) find(args [][]byte) (*command, error) {
	cmd := t.named(args[0])
	if cmd == nil {
		return nil, errUnknown(args)
	}
	if cmd.subcommands != nil && len(args) > 1 {
		parent := cmd
		if cmd = parent.subcommands.named(args[1]); cmd == nil {
			return nil, refusef("ERR unknown subcommand '%s'. Try %s HELP.", excerpt(args[1]), strings.ToUpper(parent.name))
		}
	}
	if !cmd.takes(len(args)) {
		return cmd, errArity(cmd.name)
	}
	return cmd, nil
}

func errUnknown(args [][]byte) error {
	name := excerpt(args[0])
	if isWord(name, "post") || isWord(name, "host:") {
		return errHTTP
	}
	if feature, known := unsupported[strings.ToLower(string(name))]; known {
		return refusef("ERR unknown command '%s': Pushgrid does not support %s", name, feature)
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) >= maxExcerpt {
			break
		}
		quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), maxExcerpt-len(quoted))])
	}
	return refusef("ERR unknown command '%s', with args beginning with: %s", name, quoted)
}

// isWord reports whether arg is the lower-case word, in any case.
func isWord(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, c := range arg {
		if lower(c) != word[i] {
			return false
		}
	}
	return true
}

func lower(c byte) byte {
	if 'A' <= c && c <= 'Z' {
		return c - 'A' + 'a'
	}
	return c
}

func intArg(arg []byte) (int64, error) {
	n, ok := resolve.ParseInt(arg)
	if !ok {
		return 0, errNotInteger
	}
	return n, nil
}
