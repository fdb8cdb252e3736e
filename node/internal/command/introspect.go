package command

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/bus/reply"
)

// introspection returns COMMAND, which describes t.
func (t Table) introspection() Command {
	cmd := Group("command", []Command{
		{Name: "count", Arity: 2, Run: t.count},
		{Name: "list", Arity: 2, Run: t.list},
		{Name: "info", Arity: -2, Run: t.info},
		{Name: "getkeys", Arity: -3, Run: t.getKeys},
	})
	cmd.Arity, cmd.Run = -1, t.info // It may be called without a subcommand.
	return cmd
}

func (t Table) names() []string { return slices.Sorted(maps.Keys(t)) }

func (cmd *Command) help(context.Context, Caller, [][]byte) (reply.Value, error) {
	lines := []string{strings.ToUpper(cmd.Name) + " <subcommand> [<arg> ...]. Subcommands are:"}
	for _, name := range cmd.subcommands.names() {
		lines = append(lines, strings.ToUpper(name))
	}
	return reply.Array(reply.Each(lines, reply.Status)...), nil
}

func (t Table) count(context.Context, Caller, [][]byte) (reply.Value, error) {
	return reply.Int(len(t)), nil
}

func (t Table) list(context.Context, Caller, [][]byte) (reply.Value, error) {
	return reply.Array(reply.Each(t.names(), reply.String)...), nil
}

func (t Table) info(_ context.Context, _ Caller, args [][]byte) (reply.Value, error) {
	if len(args) <= 2 {
		return t.describe(), nil
	}
	// Each is described once, however often it is named.
	described := map[*Command]reply.Value{nil: reply.Null}
	return reply.Array(reply.Each(args[2:], func(name []byte) reply.Value {
		name, sub, isSub := bytes.Cut(name, []byte("|"))
		cmd := t.named(name)
		if cmd != nil && isSub {
			cmd = cmd.subcommands.named(sub)
		}
		if _, done := described[cmd]; !done {
			described[cmd] = cmd.describe()
		}
		return described[cmd]
	})...), nil
}

func (t Table) describe() reply.Value {
	return reply.Array(reply.Each(t.names(), func(name string) reply.Value { return t[name].describe() })...)
}

// describe returns an entry of COMMAND, from which cluster clients learn to find keys.
func (cmd *Command) describe() reply.Value {
	var flags, categories []string
	switch {
	case cmd.Is(Reads):
		flags, categories = []string{"readonly"}, []string{"@read"}
	case cmd.Is(Writes):
		flags, categories = []string{"write"}, []string{"@write"}
	case cmd.Is(NoAuth):
		flags = []string{"no_auth"}
	case cmd.Is(NoMulti):
		flags = []string{"no_multi"}
	}
	if cmd.Is(Blocks) {
		flags, categories = append(flags, "blocking"), append(categories, "@blocking")
	}
	keys := cmd.Keys
	if keys.movable() {
		flags = append(flags, "movablekeys")
	}
	return reply.Array(
		reply.String(cmd.Name), reply.Int(cmd.Arity), reply.Set(reply.Each(flags, reply.Status)...),
		reply.Int(keys.first), reply.Int(keys.last), reply.Int(keys.step),
		reply.Set(reply.Each(categories, reply.Status)...), reply.Set(reply.Each(cmd.Tips, reply.String)...),
		reply.Set(), // key specifications, which the three numbers above and GETKEYS make needless
		cmd.subcommands.describe())
}

func (t Table) getKeys(_ context.Context, _ Caller, args [][]byte) (reply.Value, error) {
	args = args[2:]
	cmd, err := t.Find(args)
	switch {
	case cmd == nil:
		return reply.Null, Refusal("ERR Invalid command specified")
	case !cmd.Keys.Any():
		return reply.Null, Refusal("ERR The command has no key arguments")
	case err != nil:
		return reply.Null, Refusal("ERR Invalid number of arguments specified for command")
	case cmd.Eval != nil && cmd.Keys.movable() && len(cmd.Keys.movableIn(args)) == 0: // A script need have no keys.
		return reply.Null, Refusal("ERR Invalid arguments specified for command")
	}
	return reply.Array(reply.Each(slices.Collect(cmd.Keys.In(args)), reply.Bulk)...), nil
}
