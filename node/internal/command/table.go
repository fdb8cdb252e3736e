package command

import (
	"fmt"
	"slices"
	"strings"
)

// Table finds commands by the last word of their names. It does not change once made.
type Table map[string]*Command

// NewTable returns the table of all commands. A front end adds those that are about
// its own state, such as a connection's password.
func NewTable(own ...Command) Table {
	t := Table{}
	t.add(commands()...)
	t.add(slices.Concat(hashCommands(), listCommands(), setCommands(), sortedSetCommands(), streamCommands(), bitmapCommands(), objectCommands())...)
	t.add(own...)
	t.add(t.introspection())
	return t
}

func (t Table) add(commands ...Command) {
	for _, cmd := range commands {
		if cmd.Eval != nil {
			cmd.Plan = cmd.planAtHead
		}
		t[cmd.Name[strings.IndexByte(cmd.Name, '|')+1:]] = &cmd
	}
}

// Group returns a command that has the given subcommands, and HELP.
func Group(name string, subcommands []Command) Command {
	group := Command{Name: name, Arity: -2, subcommands: Table{}}
	for _, sub := range append(subcommands, Command{Name: "help", Arity: 2, Run: group.help}) {
		sub.Name = name + "|" + sub.Name
		group.subcommands.add(sub)
	}
	return group
}

func (t Table) named(name []byte) *Command {
	var buf [32]byte
	if len(name) > len(buf) {
		return nil
	}
	for i, c := range name {
		buf[i] = lower(c)
	}
	return t[string(buf[:len(name)])]
}

// Find returns the command that args call for. It comes with an error if only the
// number of arguments is wrong.
func (t Table) Find(args [][]byte) (*Command, error) {
	cmd := t.named(args[0])
	if cmd == nil {
		return nil, errUnknown(args)
	}
	if cmd.subcommands != nil && len(args) > 1 {
		parent := cmd
		if cmd = parent.subcommands.named(args[1]); cmd == nil {
			return nil, errUnknownSubcommand(parent.Name, Excerpt(args[1]))
		}
	}
	if !cmd.takes(len(args)) {
		return cmd, errArity(cmd.Name)
	}
	return cmd, nil
}

// FindAfter is Find, but quicker if args call for the previous command again. That may be nil.
func (t Table) FindAfter(previous *Command, args [][]byte) (*Command, error) {
	if previous != nil && previous.subcommands == nil && previous.takes(len(args)) && previous.isCalled(args[0]) {
		return previous, nil
	}
	return t.Find(args)
}

// isCalled is false for a subcommand, whose name has its parent's and a bar in front.
func (cmd *Command) isCalled(name []byte) bool {
	return IsWord(name, cmd.Name) && !strings.Contains(cmd.Name, "|")
}

func errUnknownSubcommand(parent string, name []byte) error {
	if feature, known := unsupported[parent+"|"+strings.ToLower(string(name))]; known {
		return Refusef("ERR unknown subcommand '%s': Pushgrid does not support %s", name, feature)
	}
	return Refusef("ERR unknown subcommand '%s'. Try %s HELP.", name, strings.ToUpper(parent))
}

func errUnknown(args [][]byte) error {
	name := Excerpt(args[0])
	if feature, known := unsupported[strings.ToLower(string(name))]; known {
		return Refusef("ERR unknown command '%s': Pushgrid does not support %s", name, feature)
	}
	var quoted []byte
	for _, arg := range args[1:] {
		if len(quoted) >= maxExcerpt {
			break
		}
		quoted = fmt.Appendf(quoted, "'%s' ", arg[:min(len(arg), maxExcerpt-len(quoted))])
	}
	return Refusef("ERR unknown command '%s', with args beginning with: %s", name, quoted)
}
