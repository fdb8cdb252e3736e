// Package command gives the commands of Redis their meaning, for every front end.
//
// A command turns its arguments into operations, and their results into a reply
// value. It knows no socket and no encoding. Package resolve in turn gives the
// operations theirs, at the head.
package command

import (
	"context"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// Command describes a command. It has one of Plan, Eval and Run, unless it only groups subcommands.
type Command struct {
	// Name is in lower case; a subcommand's is like "client|id".
	Name string
	// Arity is the number of arguments with the name, or negated, the least number.
	Arity int
	Flags Flag
	Keys  KeyRange
	// Tips tell cluster clients where to send the command and how to join the replies.
	Tips []string

	// Plan is for a command that is only operations on keys. Whoever calls it runs
	// them, and so may join those of many commands in one call.
	Plan Planner
	// Eval is for one that runs at the head. The table gives it a Plan, of one operation.
	Eval Evaluator
	// Run is for any other, and must come after the caller's earlier commands have ended.
	Run Runner

	subcommands Table
}

// A Planner adds a command's operations to p, or adds none and refuses it. The
// operations and the Replier may keep the bytes of args.
type Planner func(p *Plan, args [][]byte) (Replier, error)

// A Replier returns a command's reply, given one result for each of its operations.
type Replier func(results []kv.Result) reply.Value

// An Evaluator does what a command means. It may be run several times for one call, so it
// depends on nothing but its parameters. An error undoes nothing.
type Evaluator func(k *resolve.Keys, args [][]byte) (reply.Value, error)

// A Runner does all that a command does. Failure gives the reply for its error.
type Runner func(ctx context.Context, c Caller, args [][]byte) (reply.Value, error)

// Caller is whoever gives commands, such as a connection.
type Caller interface {
	// Keyspace returns the same pointer each time.
	Keyspace() *Keyspace
	Server() Server
	// Reserve waits until the caller may spend so many more bytes on the reply.
	Reserve(ctx context.Context, bytes int) error
}

// Plan collects the operations of a caller's commands.
type Plan struct {
	// Caller is nil for a script.
	Caller Caller
	// Database is that of the next command. Cluster says that there is no other.
	Database
	Cluster bool
	Rights  Rights
	Ops     []kv.Op
	// Now, unless 0, stands in for the clock, in Unix milliseconds. A script has its call's.
	Now int64
}

// Add adds an operation on the plan's database.
func (p *Plan) Add(op kv.Op) { p.addTo(p.Space, op) }

// addTo is Add for an operation whose destination may be in another.
func (p *Plan) addTo(to kv.Space, op kv.Op) {
	op.Space, op.ToSpace = p.Space, to
	p.Ops = append(p.Ops, op)
}

func (p *Plan) now() int64 {
	if p.Now != 0 {
		return p.Now
	}
	return time.Now().UnixMilli()
}

// Flag is a set of facts about a command.
type Flag uint16

// The flags.
const (
	Reads Flag = 1 << iota
	Writes
	// NoAuth commands are served before the password is given.
	NoAuth
	// NoMulti commands are refused in a transaction, and Immediate ones not queued.
	NoMulti
	Immediate
	// Indivisible commands cannot work key by key, so their keys must share a slot.
	Indivisible
	// WholeGrid commands cover every segment, so no transaction can hold them.
	WholeGrid
	// Pure commands use nothing but their arguments, so a script can run them at a head.
	Pure
	// Blocks commands are planned as one try. Package blocking waits with them.
	Blocks
	// These matter only to Rights. Affects commands write no key but act on other clients,
	// Flushes ones remove things wholesale, and AllDatabases ones do not keep to one.
	Affects
	Flushes
	AllDatabases
)

// Is reports whether cmd has any of flags.
func (cmd *Command) Is(flags Flag) bool { return cmd.Flags&flags != 0 }

func (cmd *Command) takes(args int) bool {
	return args == cmd.Arity || cmd.Arity < 0 && args >= -cmd.Arity
}
