package script

import (
	"log/slog"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script/sandbox"
)

// versionNumber is command.RedisVersion, a byte to each part.
const versionNumber = 0x07_02_04

// installServer gives scripts the table that they know as both redis and server.
func (r *run) installServer() {
	m := r.machine
	returning := func(values ...lua.LValue) sandbox.Func {
		return func(c sandbox.Call) int { return c.Return(values...) }
	}
	server := m.Library(map[string]sandbox.Func{
		"call":               r.call,
		"pcall":              func(c sandbox.Call) int { return c.Return(r.toLua(r.command(c))) },
		"error_reply":        errorReply,
		"status_reply":       statusReply,
		"sha1hex":            sha1Hex,
		"log":                r.addToLog,
		"setresp":            r.setProtocol,
		"acl_check_cmd":      r.checkCommand,
		"set_repl":           setReplication,
		"replicate_commands": returning(lua.LTrue),
		"breakpoint":         returning(lua.LFalse),
		"debug":              returning(),
	}, map[string]lua.LValue{
		"LOG_DEBUG": lua.LNumber(0), "LOG_VERBOSE": lua.LNumber(1), "LOG_NOTICE": lua.LNumber(2), "LOG_WARNING": lua.LNumber(3),
		"REPL_NONE": lua.LNumber(0), "REPL_AOF": lua.LNumber(1), "REPL_SLAVE": lua.LNumber(2), "REPL_REPLICA": lua.LNumber(2),
		"REPL_ALL":    lua.LNumber(3),
		"SERVER_NAME": lua.LString("pushgrid"), "REDIS_VERSION": lua.LString(command.RedisVersion), "REDIS_VERSION_NUM": lua.LNumber(versionNumber),
	})
	m.SetGlobal("redis", server)
	m.SetGlobal("server", server)
}

// tagged returns a table of one field.
func tagged(m *sandbox.Machine, field string, value lua.LValue) *lua.LTable {
	t := m.NewTable(0)
	m.Set(t, lua.LString(field), value)
	return t
}

func refusal(c sandbox.Call, why string) lua.LValue {
	return tagged(c.Machine, "err", lua.LString("ERR "+why))
}

const wrongArguments = "wrong number or type of arguments"

// errorReply gives the code ERR to a text of one word.
func errorReply(c sandbox.Call) int {
	if c.Args() != 1 || c.Arg(1).Type() != lua.LTString {
		return c.Return(refusal(c, wrongArguments))
	}
	code, text, coded := strings.Cut(strings.TrimPrefix(c.String(1), "-"), " ")
	if !coded {
		code, text = "ERR", code
	}
	return c.Return(tagged(c.Machine, "err", c.NewString(code+" "+strings.Trim(text, "\r\n"))))
}

func statusReply(c sandbox.Call) int {
	if c.Args() != 1 || c.Arg(1).Type() != lua.LTString {
		return c.Return(refusal(c, wrongArguments))
	}
	return c.Return(tagged(c.Machine, "ok", c.Arg(1)))
}

func sha1Hex(c sandbox.Call) int {
	if c.Args() != 1 {
		return c.Raise(refusal(c, "wrong number of arguments"))
	}
	text, _ := c.ToString(c.Arg(1))
	c.Scan(128 + len(text))
	return c.Return(c.NewString(Sum([]byte(text)).String()))
}

// maxLog is how many bytes one run may log. The lines leave with its result, so that a run
// which is thrown away logs nothing.
const maxLog = 4 << 10

var logLevels = [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}

func (r *run) addToLog(c sandbox.Call) int {
	level, ok := c.ToNumber(c.Arg(1))
	switch {
	case c.Args() < 2:
		return c.Raise(refusal(c, "server.log() requires two arguments or more."))
	case !ok:
		return c.Raise(refusal(c, "First argument must be a number (log level)."))
	case !(level > -1 && level < float64(len(logLevels))):
		return c.Raise(refusal(c, "Invalid log level."))
	}
	var line []byte
	for n := 2; n <= c.Args() && len(r.log)+len(line) < maxLog; n++ {
		if text, ok := c.ToString(c.Arg(n)); ok {
			c.Spend(4)
			line = append(append(line, ' '), text[:min(len(text), maxLog-len(r.log)-len(line))]...)
		}
	}
	if len(line) > 0 {
		r.log = wire.AppendBytes(wire.AppendInt(r.log, int64(logLevels[int(level)])), line[1:])
	}
	return 0
}

func (r *run) setProtocol(c sandbox.Call) int {
	switch version, _ := c.ToNumber(c.Arg(1)); {
	case c.Args() != 1:
		return c.Raise(refusal(c, "server.setresp() requires one argument."))
	case version != 2 && version != 3:
		return c.Raise(refusal(c, "RESP version must be 2 or 3."))
	default:
		r.protocol = int(version)
		return 0
	}
}

// setReplication changes nothing: every owner of a key gets all its writes.
func setReplication(c sandbox.Call) int {
	switch flags, _ := c.ToNumber(c.Arg(1)); {
	case c.Args() != 1:
		return c.Raise(refusal(c, "server.set_repl() requires one argument."))
	case flags <= -1 || flags >= 4:
		return c.Raise(refusal(c, "Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE."))
	}
	return 0
}

// checkCommand says whether the client's rights allow a command.
func (r *run) checkCommand(c sandbox.Call) int {
	args, err := arguments(c, nil)
	if err != nil {
		return c.Raise(tagged(c.Machine, "err", lua.LString(err.Error())))
	}
	cmd, _ := commands().Find(args)
	if cmd == nil {
		return c.Raise(refusal(c, "Invalid command passed to server.acl_check_cmd()"))
	}
	return c.Return(lua.LBool(r.plan.Rights.Admit(cmd, r.plan.Space) == nil))
}
