package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
)

// bystanders are the strings that the light load uses while collections move.
var bystanders = shape{4000, 32, noise}

func collectionScenarios() []scenario {
	return []scenario{
		{"collections-sorted", manyCollections{"sorted sets", load.Collections{Verb: load.ZAdd, Keys: 60, Members: 50_000}, 2.5}.run},
		{"collections-hashes", manyCollections{"hashes", load.Collections{Verb: load.HSet, Keys: 1_000_000, Members: 10}, 1.5}.run},
		{"collections-one", oneLargeCollection},
		{"collections-commands", collectionCommands},
	}
}

// manyCollections is a rehash of them.
type manyCollections struct {
	what string
	load.Collections
	times float64
}

func (m manyCollections) run(ctx context.Context, b *bench) error {
	if m.Name = "collection"; m.Keys > m.Members {
		m.Keys = b.scaled(m.Keys)
	} else {
		m.Members = b.scaled(m.Members)
	}
	r := rehash{joiners: 1, speed: report.AsFast(m.times)}
	t := r.table(b, fmt.Sprintf("%s %s of %s members", report.Number(float64(m.Keys)), m.what, report.Number(float64(m.Members))))
	return b.afresh(ctx, func(c *contender) error {
		if err := b.prepare(ctx, c, r.joiners); err != nil {
			return err
		}
		if err := b.fillCollections(ctx, c, m.Collections, t); err != nil {
			return err
		}
		if err := r.joinAndLeave(ctx, b, c, t); err != nil {
			return err
		}
		return c.verify(ctx)
	})
}

// fillCollections loads them beside the bystanders, and records what they take.
func (b *bench) fillCollections(ctx context.Context, c *contender, data load.Collections, t *report.Table) error {
	if err := b.fillOne(ctx, c, b.uniform(bystanders)); err != nil {
		return err
	}
	before, err := system.Usage(c.Processes()...)
	if err != nil {
		return err
	}
	c.otherKeys = data.Keys
	seconds, err := timed(func() error {
		return c.Profile(ctx, "fill", func() error { return data.Fill(ctx, c.Endpoint()) })
	})
	if err == nil {
		err = c.CatchUp(ctx)
	}
	if err != nil {
		return err
	}
	time.Sleep(b.Window) // As for strings, memory is taken a window after loading.
	after, err := system.Usage(c.Processes()...)
	members := float64(data.Keys * data.Members)
	t.Add(measure("Members loaded", report.PerSecond, report.Ratio), c.side, members/seconds)
	t.Add(measure("Resident memory for each copy of a member", report.Bytes, report.Below()), c.side, growthOf(before, after)/members/system.Owners)
	return err
}

// oneLargeCollection has a sorted set move off a node that leaves, and then deletes it.
func oneLargeCollection(ctx context.Context, b *bench) error {
	data := load.Collections{Verb: load.ZAdd, Keys: 1, Members: b.scaled(5_000_000)}
	t := b.peerTable(fmt.Sprintf("One sorted set of %s members, under load", report.Number(float64(data.Members))),
		"It lies on a fourth node, which leaves. It is then deleted with DEL, and the load goes on for two windows.")
	return b.afresh(ctx, func(c *contender) (err error) {
		if err = b.prepare(ctx, c, 1); err == nil {
			_, err = c.Join(ctx)
		}
		if err == nil {
			data.Name, err = c.KeyOfJoiner(ctx)
		}
		if err == nil {
			err = b.fillCollections(ctx, c, data, t)
		}
		if err != nil {
			return err
		}
		leave, err := b.move(ctx, c, "leave", c.Leave)
		if err != nil {
			return err
		}
		deletion, err := b.underLoad(ctx, c, "delete", func() error { return b.deleteAndWait(ctx, c, data.Key(0)) })
		t.Add(measure("Leave", report.Seconds, report.Speedup), c.side, leave.Took.Seconds())
		t.Add(measure("Slowest write while it moves", report.Milliseconds, report.AtMost(1)), c.side, leave.SlowestWrite.Seconds())
		t.Add(measure("Slowest write while it is deleted", report.Milliseconds, report.AtMost(1)), c.side, deletion.SlowestWrite.Seconds())
		addFaults(t, c.side, leave.Outcome)
		addFaults(t, c.side, deletion)
		return err
	})
}

func (b *bench) deleteAndWait(ctx context.Context, c *contender, key []byte) error {
	client, err := c.Endpoint().Dial(ctx, 0)
	if err != nil {
		return err
	}
	defer client.Close()
	defer time.Sleep(2 * b.Window)
	return load.FirstError(client.Do(ctx, load.Command{Verb: load.Del, Key: key}))
}
