package differential

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// scripts has one to a line, apart from comments. In them "¶" stands for a line break.
//
//go:embed testdata/scripts.lua.txt
var scripts string

// scriptCommands are sent in this order. The SHA is that of "return 1".
var scriptCommands = func() (commands []command) {
	const sha = "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"
	for _, line := range []string{
		"SCRIPT|FLUSH", "EVALSHA|@|0", "SCRIPT|EXISTS|@|x", "SCRIPT|SHOW|@", "SCRIPT|LOAD|return 1", "SCRIPT|EXISTS|x|@", "SCRIPT|SHOW|@",
		"FLUSHALL", "DBSIZE", "KEYS|*", "EVALSHA|@|0", "EVALSHA_RO|" + strings.ToUpper(sha) + "|1|k", "EVALSHA|abc|0",
		"SCRIPT|FLUSH|ASYNC", "EVALSHA|@|0", "EVAL|return 1|0", "EVALSHA|@|0", "SCRIPT|FLUSH|x", "SCRIPT|KILL", "SCRIPT|LOAD|return +",
		"EVAL|return 1|-1", "EVAL|return 1|2|a", "EVAL|return 1|x", "EVAL||0", "EVAL|return 1",
		"EVAL_RO|return redis.call('set', 'k', 1)|0", "EVAL_RO|return redis.pcall('del', 'k')|0", "EVAL_RO|#!lua\nreturn 1|0",
		"EVAL_RO|#!lua flags=no-writes\nreturn 1|0", "EVAL|return {KEYS, ARGV}|2|a|b|c||\x00",
		"COMMAND|GETKEYS|EVAL|x|2|a|b|c", "COMMAND|GETKEYS|EVAL|x|0",
		"MULTI", "SET|a|1", "EVAL|redis.call('incr', 'a') error('x')|0", "SCRIPT|LOAD|return 2",
		"EVALSHA|7f923f79fe76194c868d7e1d0820de36700eb649|0", "EVALSHA|ffffffffffffffffffffffffffffffffffffffff|0", "GET|a", "EXEC",
	} {
		commands = append(commands, strings.Split(strings.ReplaceAll(line, "@", sha), "|"))
	}
	return commands
}()

// CompareScripts empties both servers, gives them scripts that cover Lua, its libraries
// and the commands for it, and reports all replies that differ.
func CompareScripts(ctx context.Context, subject, reference string, protocol int) error {
	commands := append([]command{{"HELLO", strconv.Itoa(protocol)}}, scriptCommands...)
	for line := range strings.Lines(scripts) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "--") {
			commands = append(commands, command{"EVAL", strings.ReplaceAll(line, "¶", "\n"), "1", "k", "3", "010"})
		}
	}
	p := newPair(subject, reference)
	defer p.close()
	var differences []error
	for i, cmd := range commands {
		got, want, err := both(p, func(c *resptest.Client) (resptest.Reply, error) { return c.Ask(ctx, cmd[0], cmd[1:]...) })
		if err != nil {
			return fmt.Errorf("%q: %w", cmd, err)
		}
		if i > 0 && got.String() != want.String() {
			differences = append(differences, fmt.Errorf("%q\n\tgot  %s\n\twant %s", cmd, got, want))
		}
	}
	return errors.Join(differences...)
}

// viaScript are ways for a script to give the command in its arguments.
var viaScript = []string{
	"return redis.call(unpack(ARGV))",
	"return redis.pcall(unpack(ARGV))",
	"redis.setresp(3) return {redis.pcall(unpack(ARGV))}",
	"local reply = redis.pcall(unpack(ARGV)) return {type(reply), reply, redis.call('get', KEYS[1])}",
	"redis.call('append', KEYS[1], '1') return {pcall(redis.call, unpack(ARGV))}",
}

// partlyScripted has scripts give some of a pipeline's commands, whose keys they do not declare.
func (g *generator) partlyScripted(pipeline []command) []command {
	for i, cmd := range pipeline {
		isIts := func(template string) bool {
			return strings.HasPrefix(template, cmd[0]+" key") || template == cmd[0]+" pair pair*"
		}
		if g.oneIn(8) && slices.ContainsFunc(queueable, isIts) {
			pipeline[i] = append(command{g.pick("EVAL", "EVAL", "EVAL", "EVAL_RO"), g.pick(viaScript...), "1", g.word("key")}, cmd...)
		}
	}
	return pipeline
}
