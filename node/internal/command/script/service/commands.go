package service

import (
	"context"
	"log/slog"
	"math/rand/v2"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
	"github.com/pushgrid/pushgrid/node/internal/command/topic"
)

const errNoScript = command.Refusal("NOSCRIPT No matching script.")

// Commands returns those for scripts. Their operations must be run through s.
func (s *Service) Commands() []command.Command {
	var (
		everywhere = []string{"request_policy:all_nodes", "response_policy:all_succeeded"}
		anywhere   = []string{"request_policy:all_shards", "response_policy:one_succeeded"}
	)
	return []command.Command{
		{Name: "eval", Arity: -3, Keys: command.CountedKeys, Plan: s.evaluating(s.byBody, false)},
		{Name: "evalsha", Arity: -3, Keys: command.CountedKeys, Plan: s.evaluating(s.bySHA, false)},
		{Name: "eval_ro", Arity: -3, Flags: command.Reads, Keys: command.CountedKeys, Plan: s.evaluating(s.byBody, true)},
		{Name: "evalsha_ro", Arity: -3, Flags: command.Reads, Keys: command.CountedKeys, Plan: s.evaluating(s.bySHA, true)},
		command.Group("script", []command.Command{
			{Name: "load", Arity: 3, Plan: s.load, Tips: everywhere},
			{Name: "exists", Arity: -3, Run: s.exists},
			{Name: "show", Arity: 3, Run: s.show},
			{Name: "flush", Arity: -2, Flags: command.Flushes | command.AllDatabases, Run: s.flush, Tips: everywhere},
			{Name: "kill", Arity: 2, Flags: command.Affects, Run: s.kill, Tips: anywhere},
		}),
	}
}

func (s *Service) byBody(body []byte) (*script.Script, error) { return s.known.evaluated(s.ctx, body) }

func (s *Service) bySHA(text []byte) (*script.Script, error) {
	sha, ok := script.ParseSHA(text)
	if !ok {
		return nil, errNoScript
	}
	return s.known.named(s.ctx, sha)
}

func (s *Service) evaluating(find func([]byte) (*script.Script, error), readOnly bool) command.Planner {
	replier := func(results []kv.Result) reply.Value {
		script.ReadMessages(&results[0], s.publish)
		return script.ReadResult(&results[0], s.logLine)
	}
	return func(p *command.Plan, args [][]byte) (command.Replier, error) {
		keys, err := command.CountKeys(args)
		if err != nil {
			return nil, err
		}
		found, err := find(args[1])
		switch {
		case err != nil:
			return nil, err
		case readOnly && found.Declared && !found.NoWrites:
			return nil, command.Refusal("ERR Can not execute a script with write flag using *_ro command.")
		case s.cluster && found.NoCluster:
			return nil, command.Refusal("ERR Can not run script on cluster, 'no-cluster' flag is set.")
		}
		op := found.Op(script.Request{Args: args[3:], Keys: keys, Seed: rand.Uint64(), ReadOnly: readOnly, OneSlot: s.cluster, Rights: p.Rights})
		if len(op.Value) > kv.MaxValueSize {
			return nil, command.Refusal("ERR a script's keys and arguments are limited to 32 MiB together")
		}
		if keys == 0 && len(p.Ops) > 0 { // It stays in the slot of its transaction.
			op.Key = p.Ops[len(p.Ops)-1].Key
		}
		p.Add(op)
		return replier, nil
	}
}

// publish cannot fail the script, whose writes stand.
func (s *Service) publish(m topic.Message) {
	if _, err := s.publisher.Publish(s.ctx, m); err != nil && s.lines.Allow() {
		s.log.Warn("lost a message that a script has published", "error", err)
	}
}

func (s *Service) logLine(level slog.Level, line []byte) {
	if s.log.Enabled(s.ctx, level) && s.lines.Allow() {
		s.log.Log(s.ctx, level, "a script has logged", "text", string(line))
	}
}

// load does its work while it is planned, so that an EVALSHA in the same transaction finds the script.
func (s *Service) load(_ *command.Plan, args [][]byte) (command.Replier, error) {
	sha, err := s.known.load(s.ctx, args[2])
	return func([]kv.Result) reply.Value { return reply.String(sha.String()) }, err
}

func (s *Service) exists(ctx context.Context, _ command.Caller, args [][]byte) (reply.Value, error) {
	found := make([]reply.Value, len(args[2:]))
	for i, text := range args[2:] {
		sha, exists := script.ParseSHA(text)
		if exists {
			var err error
			if exists, err = s.known.registry.has(ctx, sha); err != nil {
				return reply.Null, err
			}
		}
		found[i] = reply.Bool(exists)
	}
	return reply.Array(found...), nil
}

func (s *Service) show(_ context.Context, _ command.Caller, args [][]byte) (reply.Value, error) {
	found, err := s.bySHA(args[2])
	if err != nil {
		return reply.Null, err
	}
	return reply.Bulk(found.Body), nil
}

func (s *Service) flush(ctx context.Context, _ command.Caller, args [][]byte) (reply.Value, error) {
	if !command.IsFlushMode(args[2:]) {
		return reply.Null, command.Refusal("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	return reply.OK, s.known.flush(ctx)
}

func (s *Service) kill(context.Context, command.Caller, [][]byte) (reply.Value, error) {
	if !s.long.kill() {
		return reply.Null, command.Refusal("NOTBUSY No scripts in execution right now.")
	}
	return reply.OK, nil
}
