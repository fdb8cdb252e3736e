// Package cli is the pushgrid command: its flags, its output and its exit codes.
package cli

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/pushgrid/pushgrid/bus"
)

const description = `Read, write, watch and operate a Pushgrid grid.

Exit codes: 0 done, 1 failed, 2 bad input, 3 not found, 4 condition failed, 5 unavailable or timed out, 6 outcome unknown, 7 denied, 8 copies differ.`

// Streams are the command's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// globals are the flags that every command takes.
type globals struct {
	Bus     bus.Config    `embed:""`
	JSON    bool          `help:"Print JSON, one object a line."`
	Timeout time.Duration `placeholder:"DURATION" help:"Give up after this long. Without it, waits last as long as they need."`
}

type commands struct {
	globals
	Version kong.VersionFlag `help:"Print the version and exit."`

	Get    getCommand    `cmd:"" group:"Keys" help:"Print a key's value."`
	Put    putCommand    `cmd:"" group:"Keys" help:"Store a value."`
	Del    delCommand    `cmd:"" group:"Keys" aliases:"delete" help:"Remove keys, by name or by pattern."`
	Incr   incrCommand   `cmd:"" group:"Keys" help:"Add to a counter."`
	Expire expireCommand `cmd:"" group:"Keys" help:"Change a key's TTL."`
	Scan   scanCommand   `cmd:"" group:"Keys" help:"List keys."`
	Follow followCommand `cmd:"" group:"Keys" help:"Print keys as they are, and then each change to them."`
	Count  countCommand  `cmd:"" group:"Keys" help:"Count the keys, or those that match."`
	Redis  redisCommand  `cmd:"" group:"Keys" help:"Run a Redis command, such as HSET or ZRANGE."`
	Top    topCommand    `cmd:"" group:"Keys" help:"Show the hottest and the largest keys, and memory by prefix."`

	Status  statusCommand  `cmd:"" group:"Observe" help:"Show the members, their shares, and any rehash."`
	Wait    waitCommand    `cmd:"" group:"Observe" help:"Wait until the grid has settled."`
	Watch   watchCommand   `cmd:"" group:"Observe" help:"Print events as they happen."`
	History historyCommand `cmd:"" group:"Observe" help:"List past events, or show the grid as it was after one."`
	Locate  locateCommand  `cmd:"" group:"Observe" help:"Show a key's slot, segment and owners."`

	Plan        planCommand       `cmd:"" group:"Operate" help:"Show what a change of members would move, without making it."`
	Leave       leaveCommand      `cmd:"" group:"Operate" help:"Make a node hand its segments over and stop."`
	Weight      weightCommand     `cmd:"" group:"Operate" help:"Change a node's share of the data."`
	Owners      ownersCommand     `cmd:"" group:"Operate" help:"Change the number of copies of each key."`
	RestartHold holdCommand       `cmd:"" group:"Operate" help:"Prepare a node for a restart that moves no data."`
	Verify      verifyCommand     `cmd:"" group:"Operate" help:"Compare the copies of every segment."`
	Resume      resumeCommand     `cmd:"" group:"Operate" help:"Serve unavailable segments from the stores that are back, even if they are behind."`
	Resolve     resolveCommand    `cmd:"" group:"Operate" help:"Choose between the copies that a node has set aside and what the grid serves."`
	AcceptLoss  acceptLossCommand `cmd:"" group:"Operate" help:"Give up the data of segments that have no live owner."`
	Reseed      reseedCommand     `cmd:"" group:"Operate" help:"Rebuild a lost or damaged log from the nodes."`
	Destroy     destroyCommand    `cmd:"" group:"Operate" help:"Remove the log of a grid whose nodes have stopped."`

	Export exportCommand `cmd:"" group:"Backups" help:"Write the keys to a file."`
	Import importCommand `cmd:"" group:"Backups" help:"Copy keys from a file, Redis, Valkey or NATS KV."`

	Completion completionCommand `cmd:"" help:"Print the script that sets up completion in a shell."`
}

// exit is how kong, having printed help or the like, ends Run and not the process.
type exit int

// Run runs one command, and returns its exit code.
func Run(ctx context.Context, version string, args []string, streams Streams) (code int) {
	defer func() {
		if r := recover(); r != nil {
			e, ok := r.(exit)
			if !ok {
				panic(r)
			}
			code = int(e)
		}
	}()
	var c commands
	parser := kong.Must(&c,
		kong.Name("pushgrid"), kong.Description(description), kong.Vars{"version": "pushgrid " + version},
		kong.Writers(streams.Out, streams.Err), kong.Exit(func(code int) { panic(exit(code)) }),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true}), kong.PostBuild(readBusFromEnvironment),
	)
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))
	if len(args) == 0 {
		args = []string{"--help"}
	}

	s := &session{Streams: streams, globals: &c.globals}
	command, err := parser.Parse(args)
	if err != nil {
		return s.report(badInput("%w (see pushgrid --help)", err))
	}
	if c.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	defer s.close()
	command.BindTo(ctx, (*context.Context)(nil))
	return s.report(s.explain(ctx, command.Run(s)))
}

// readBusFromEnvironment gives each NATS flag the variable that it has in a node.
// The other flags get none: a stray PUSHGRID_FORCE must not switch off a guard.
func readBusFromEnvironment(k *kong.Kong) error {
	for _, flag := range k.Model.Flags {
		if flag.Group != nil {
			flag.Envs = []string{"PUSHGRID_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))}
			flag.Tag.Envs = flag.Envs
		}
	}
	return nil
}
