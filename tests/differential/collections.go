package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// CompareCollections is Compare for hashes, sets, lists, sorted sets and streams. It also
// fails unless collections of each type have become trees at the subject, and been packed again.
func CompareCollections(ctx context.Context, subject, reference string, opts Options) error {
	p := newPair(subject, reference)
	defer p.close()
	g := newGenerator(opts.Seed)
	err := p.begin(ctx, opts.Protocol)
	if err == nil {
		err = p.compareExamples(ctx)
	}
	for sent := 0; sent < opts.Commands && err == nil; sent += len(families) * commandsInRound {
		for _, g.family = range families {
			if err = p.round(ctx, g); err != nil {
				break
			}
		}
	}
	for _, f := range families {
		if err == nil && !slices.Contains(g.packedAgain, f) {
			err = fmt.Errorf("no %s was packed again after it had been a tree", f.name)
		}
	}
	if err != nil {
		return fmt.Errorf("seed %d, RESP%d: %w", opts.Seed, opts.Protocol, err)
	}
	return nil
}

const (
	commandsInStage = 60
	commandsInRound = 4 * commandsInStage
)

// round takes the keys of a family from small to large and back, with random commands at each stage.
func (p pair) round(ctx context.Context, g *generator) error {
	f := g.family
	stages := []func(key string) error{
		func(key string) error { return p.compare(ctx, g, []command{{"DEL", key}}) },
		func(key string) error { return p.thereAndBack(ctx, g, key) },
		func(key string) error { return p.compare(ctx, g, g.growth(key)) },
		func(key string) error { return p.compare(ctx, g, []command{g.onKey(g.pick(f.grow, f.shrink), key)}) },
	}
	for _, prepare := range stages {
		for _, key := range f.keys() {
			if err := prepare(key); err != nil {
				return err
			}
		}
		err := errors.Join(p.compareMemberScans(ctx, g), p.comparePicks(ctx, g))
		for sent := 0; sent < commandsInStage && err == nil; {
			pipeline := g.collectionPipeline()
			err, sent = p.compare(ctx, g, pipeline), sent+len(pipeline)
		}
		if err == nil {
			err = p.compare(ctx, g, g.dumps())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// thereAndBack makes key a tree, has the subject confirm that, and shrinks it to a few members.
// Those are mostly packed again, but may lie in nodes that have had no occasion to merge.
func (p pair) thereAndBack(ctx context.Context, g *generator, key string) error {
	steps := [][]command{append([]command{{"DEL", key}}, g.growth(key)...), {g.onKey(g.family.shrink, key)}}
	for i, step := range steps {
		if err := p.compare(ctx, g, append(step, g.onKey(g.family.dump, key))); err != nil {
			return err
		}
		encoding, err := p.subject.Ask(ctx, "OBJECT", "ENCODING", key)
		if err != nil {
			return err
		}
		usage, err := p.subject.Ask(ctx, "MEMORY", "USAGE", key)
		if err != nil {
			return err
		}
		size, _ := strconv.Atoi(string(usage.Text))
		packed := string(encoding.Text) == "listpack" || g.family == streams && size < 1024 // which have one encoding
		if packed && i == 0 || size == 0 {
			return fmt.Errorf("after %s, %q has the encoding %s and %d bytes", step[len(step)-1][0], key, encoding, size)
		}
		if packed {
			g.packedAgain = append(g.packedAgain, g.family)
		}
	}
	return nil
}

// onKey fills in a template, without mistakes, for one key.
func (g *generator) onKey(template, key string) command {
	g.group = []string{key}
	return g.fill(template)
}

func (g *generator) growth(key string) []command {
	commands := []command{g.onKey(g.family.grow, key)}
	if g.family == streams { // which grow by one message at a time
		for range 100 {
			commands = append(commands, g.onKey("XADD key nextid field", key))
		}
	}
	return commands
}

// dumps reads all that the family's keys hold, in both of the databases that it uses.
func (g *generator) dumps() (commands []command) {
	for _, db := range []string{"1", "0"} {
		commands = append(commands, command{"SELECT", db})
		for _, key := range g.family.keys() {
			commands = append(commands, g.onKey(g.family.dump, key), command{"TTL", key})
			if db == "1" {
				commands = append(commands, command{"DEL", key})
			}
		}
	}
	return commands
}

func (g *generator) collectionPipeline() (pipeline []command) {
	for range 1 + g.rng.IntN(1<<g.rng.IntN(5)) {
		if g.group = g.family.keys(); g.oneIn(2) {
			g.group = g.group[:2]
		}
		if other := families[g.rng.IntN(len(families))]; g.oneIn(12) && other != dictionaries && g.family != dictionaries {
			g.group = append(g.group, g.pick(other.keys()...))
		}
		switch {
		case g.oneIn(12):
			pipeline = append(pipeline, command{"MULTI"})
			for range 1 + g.rng.IntN(5) {
				pipeline = append(pipeline, g.collectionCommand(true))
			}
			pipeline = append(pipeline, command{"EXEC"})
		case g.oneIn(7):
			pipeline = append(pipeline, g.scripted(g.collectionCommand(true)))
		case g.oneIn(30):
			pipeline = append(pipeline, append(command{"COMMAND", "GETKEYS"}, g.collectionCommand(true)...))
		default:
			pipeline = append(pipeline, g.collectionCommand(false))
		}
	}
	return pipeline
}

func (g *generator) collectionCommand(cannotBlock bool) command {
	switch f := g.family; {
	case g.oneIn(15):
		return g.command(g.pick(anyType...))
	case cannotBlock && f.blocking != nil && g.oneIn(3):
		return g.command(g.pick(f.blocking...))
	default:
		return g.command(g.pick(f.templates...))
	}
}

// scripted has a script give cmd and pass its reply on, having seen it in either protocol.
func (g *generator) scripted(cmd command) command {
	script := g.pick("", "redis.setresp(3) ") + g.pick("return redis.call(unpack(ARGV))", "return redis.pcall(unpack(ARGV))")
	return append(command{g.pick("EVAL", "EVAL", "EVAL", "EVAL_RO"), script, "1", g.word("key")}, cmd...)
}

func (p pair) compareMemberScans(ctx context.Context, g *generator) error {
	f := g.family
	if f.scan == "" {
		return p.compareScans(ctx, command{"SCAN"}, 1, "COUNT", "10000", "TYPE", g.pick("hash", "set", "list", "zset", "stream", "string"))
	}
	width, options := 1, []string{"MATCH", g.pick("*", "*", "m1*", "?", "*[27]"), "COUNT", g.pick("7", "40")}
	if f.with != "" && g.oneIn(3) {
		options = append(options, strings.Replace(f.with, "WITH", "NO", 1))
	} else if f.with != "" {
		width = 2
	}
	return p.compareScans(ctx, command{f.scan, g.pick(f.keys()...)}, width, options...)
}

// comparePicks checks that what the subject picks at random is in the reference's collection,
// and is as much as it would pick. What the subject pops is removed from the reference.
func (p pair) comparePicks(ctx context.Context, g *generator) error {
	f := g.family
	if f.pick == "" {
		return nil
	}
	key, count := g.pick(f.keys()...), g.pick("1", "2", "5", "90", "-1", "-20")
	cmd, width := command{f.pick, key, count}, 1
	if f.with != "" {
		cmd, width = append(cmd, f.with), 2
	} else if count[0] != '-' && g.oneIn(2) {
		cmd[0] = "SPOP"
	}
	got, err := p.subject.Ask(ctx, cmd[0], cmd[1:]...)
	if err != nil {
		return err
	}
	dump := g.onKey(f.dump, key)
	all, err := p.reference.Ask(ctx, dump[0], dump[1:]...)
	if err != nil || all.Kind == resptest.Error && got.String() == all.String() {
		return err
	}
	picked, members := sortedGroups(got, width), sortedGroups(all, width)
	want, _ := strconv.Atoi(count)
	if want > 0 || len(members) == 0 {
		want, picked = min(max(want, -want), len(members)), slices.Compact(picked)
	}
	if len(picked) != max(want, -want) || slices.ContainsFunc(picked, func(m string) bool { return !slices.Contains(members, m) }) {
		return fmt.Errorf("%q got %s, of %s", cmd, got, all)
	}
	if cmd[0] == "SPOP" && len(picked) > 0 {
		removal := []string{key}
		for _, item := range got.Items {
			removal = append(removal, string(item.Text))
		}
		_, err = p.reference.Ask(ctx, "SREM", removal...)
	}
	return err
}
