package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
)

// memberCommand is a row of the table of commands on collections.
type memberCommand struct {
	name string
	// verb fills its collections, and like is the command on strings that it is held against.
	verb   load.Verb
	like   load.Recipe
	recipe func(load.Collections) load.Recipe
}

func memberCommands() []memberCommand {
	add := func(c load.Collections) load.Recipe { return c.Add }
	return []memberCommand{
		{"HSET", load.HSet, load.Sets(1), add},
		{"HGET", load.HSet, load.Gets(1), func(c load.Collections) load.Recipe { return c.Ask("HGET") }},
		{"ZADD", load.ZAdd, load.Sets(1), add},
		{"ZRANK", load.ZAdd, load.Gets(1), func(c load.Collections) load.Recipe { return c.Ask("ZRANK") }},
		{"LPUSH and RPOP", load.LPush, load.Sets(1), func(c load.Collections) load.Recipe { return c.Queue }},
	}
}

// sizes returns many small collections of a type, one small one and one large one. The
// last two share a slot, so that their calls take the same way.
func (b *bench) sizes(verb load.Verb) (many, small, large load.Collections) {
	const few = 10
	return load.Collections{Verb: verb, Name: string(verb), Keys: b.scaled(smallValues.keys), Members: few},
		load.Collections{Verb: verb, Name: "{one}small" + string(verb), Keys: 1, Members: few},
		load.Collections{Verb: verb, Name: "{one}large" + string(verb), Keys: 1, Members: b.scaled(1_000_000)}
}

func collectionCommands(ctx context.Context, b *bench) error {
	t := b.peerTable(fmt.Sprintf("Collections through one node, %d connections", crowdSize), "A peer is one server, without a replica.")
	data := b.uniform(smallValues)
	fills := []func(context.Context, load.Endpoint) error{data.Fill}
	for _, verb := range []load.Verb{load.HSet, load.ZAdd, load.LPush} {
		if slices.ContainsFunc(memberCommands(), func(m memberCommand) bool { return m.verb == verb && b.wants(m.name) }) {
			many, small, large := b.sizes(verb)
			fills = append(fills, many.Fill, small.Fill, large.Fill)
		}
	}
	servers, err := b.startServers(ctx, fills...)
	if err != nil {
		return err
	}
	return b.repeat(func() error {
		for _, row := range memberCommands() {
			for _, s := range servers {
				if err := row.measure(ctx, b, s, data, t); err != nil {
					return fmt.Errorf("%s: %w", row.name, err)
				}
			}
		}
		return nil
	})
}

func (m memberCommand) measure(ctx context.Context, b *bench, s server, data load.Dataset, t *report.Table) (err error) {
	if !b.wants(m.name) {
		return nil
	}
	rate := func(of string, recipe load.Recipe) (rate float64) {
		if err == nil {
			rate, _, err = s.rate(ctx, b, m.name+", "+of, recipe, data)
		}
		return rate
	}
	many, small, large := b.sizes(m.verb)
	onStrings, onMany := rate("strings", m.like), rate("many", m.recipe(many))
	onSmall, onLarge := rate("small", m.recipe(small)), rate("large", m.recipe(large))
	if err != nil {
		return err
	}
	t.Add(measure(m.name+", many keys of ten members", report.PerSecond, report.Ratio), s.side, onMany)
	t.Add(measure(m.name+", as a share of SET or GET", report.Percent, report.Over(0.7)), s.side, onMany/onStrings)
	t.Add(measure(m.name+", one key of a million", report.PerSecond, report.Ratio), s.side, onLarge)
	t.Add(measure(m.name+", as a share of one key of ten", report.Percent, report.Over(0.5)), s.side, onLarge/onSmall)
	return nil
}
