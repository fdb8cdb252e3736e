package redis

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
)

func (t commandTable) names() []string { return slices.Sorted(maps.Keys(t)) }

func (cmd *command) help(c *conn, _ [][]byte) error {
	c.out.Array(1 + len(cmd.subcommands))
	c.out.Status(strings.ToUpper(cmd.name) + " <subcommand> [<arg> ...]. Subcommands are:")
	for _, name := range cmd.subcommands.names() {
		c.out.Status(strings.ToUpper(name))
	}
	return nil
}

func (c *conn) commandCount([][]byte) error {
	c.out.Int(int64(len(c.listener.commands)))
	return nil
}

func (c *conn) commandList([][]byte) error {
	c.out.Array(len(c.listener.commands))
	c.out.String(c.listener.commands.names()...)
	return nil
}

func (c *conn) commandInfo(args [][]byte) error {
	if len(args) <= 2 {
		c.listener.commands.describe(c.out)
		return nil
	}
	c.out.Array(len(args) - 2)
	for _, name := range args[2:] {
		name, sub, isSub := bytes.Cut(name, []byte("|"))
		cmd := c.listener.commands.named(name)
		if cmd != nil && isSub {
			cmd = cmd.subcommands.named(sub)
		}
		if cmd == nil {
			c.out.Null()
		} else {
			cmd.describe(c.out)
		}
	}
	return nil
}

func (t commandTable) describe(w *resp.Writer) {
	w.Array(len(t))
	for _, name := range t.names() {
		t[name].describe(w)
	}
}

// describe writes an entry of COMMAND, from which cluster clients learn to find keys.
func (cmd *command) describe(w *resp.Writer) {
	var flags, categories []string
	switch {
	case cmd.is(reads):
		flags, categories = []string{"readonly"}, []string{"@read"}
	case cmd.is(writes):
		flags, categories = []string{"write"}, []string{"@write"}
	case cmd.is(noAuth):
		flags = []string{"no_auth"}
	case cmd.is(noMulti):
		flags = []string{"no_multi"}
	}
	statuses := func(words []string) {
		w.Set(len(words))
		for _, word := range words {
			w.Status(word)
		}
	}
	w.Array(10)
	w.String(cmd.name)
	w.Int(int64(cmd.arity))
	statuses(flags)
	w.Int(int64(cmd.keys.first))
	w.Int(int64(cmd.keys.last))
	w.Int(int64(cmd.keys.step))
	statuses(categories)
	w.Set(len(cmd.tips))
	w.String(cmd.tips...)
	w.Set(0) // key specifications, which the three numbers above make needless
	cmd.subcommands.describe(w)
}

func (c *conn) commandGetKeys(args [][]byte) error {
	args = args[2:]
	cmd, err := c.listener.commands.find(args)
	switch {
	case cmd == nil:
		return refusal("ERR Invalid command specified")
	case cmd.keys.first == 0:
		return refusal("ERR The command has no key arguments")
	case err != nil:
		return refusal("ERR Invalid number of arguments specified for command")
	}
	first, last := cmd.keys.first, cmd.keys.lastIn(args)
	c.out.Array((last-first)/cmd.keys.step + 1)
	for i := first; i <= last; i += cmd.keys.step {
		c.out.Bulk(args[i])
	}
	return nil
}
