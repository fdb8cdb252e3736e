package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pushgrid/pushgrid/tests/bench/load"
	"github.com/pushgrid/pushgrid/tests/bench/report"
	"github.com/pushgrid/pushgrid/tests/bench/system"
	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

const recoveryNote = "One node fails. Keys are served again once writes to 500 keys, spread over the slots, have all " +
	"succeeded. The clients are those of the other nodes."

var recoveryShape = shape{200_000, 256, noise}

// failure is a scenario in which a node stops working under the light load.
type failure struct {
	name string
	// within is the target for serving its keys again.
	within time.Duration
	// others is the number of nodes that stay, unless it is the usual three.
	others int
	// proxied puts the victim behind a link that strike can break.
	proxied bool
	strike  func(victim *rig.Process, link *rig.Proxy) error
}

func kill(victim *rig.Process, _ *rig.Proxy) error {
	victim.Kill()
	return nil
}

func recoveryAmongTwelve(ctx context.Context, b *bench) error {
	return failure{name: "kill -9 among twelve nodes", within: time.Second, others: 11, strike: kill}.runSolo(ctx, b)
}

func recoveryFromKill(ctx context.Context, b *bench) error {
	f := failure{name: "kill -9 among four nodes", within: time.Second, strike: kill}
	m, err := b.startMatch(ctx, system.GridConfig{}, "--cluster-node-timeout", "2000")
	if err != nil {
		return err
	}
	return f.run(ctx, b, m, recoveryNote+" A peer loses a primary, has a node timeout of 2 s, and restores no copies by itself.")
}

func recoveryFromFreeze(ctx context.Context, b *bench) error {
	return failure{name: "a freeze among four nodes", within: 4 * time.Second, strike: func(victim *rig.Process, _ *rig.Proxy) error {
		return victim.Freeze()
	}}.runSolo(ctx, b)
}

func recoveryFromCut(ctx context.Context, b *bench) error {
	return failure{name: "a cut link among four nodes", within: 4 * time.Second, proxied: true, strike: func(_ *rig.Process, link *rig.Proxy) error {
		link.Blackhole(rig.Both)
		return nil
	}}.runSolo(ctx, b)
}

func (f failure) runSolo(ctx context.Context, b *bench) error {
	m, err := b.startSolo(ctx, system.GridConfig{Nodes: f.others})
	if err != nil {
		return err
	}
	return f.run(ctx, b, m, recoveryNote)
}

func (f failure) run(ctx context.Context, b *bench, m match, note string) error {
	t := b.peerTable(fmt.Sprintf("Recovery from %s: %s", f.name, b.describe(recoveryShape)), note)
	if err := b.fill(ctx, m, b.uniform(recoveryShape)); err != nil {
		return err
	}
	for run := range b.Runs {
		err := m.inTurn(func(c *contender) error {
			if cluster, isPeer := c.cluster.(*system.Cluster); isPeer {
				return f.inPeer(ctx, b, c, cluster, run, t)
			}
			return f.inGrid(ctx, b, m, t)
		})
		if err != nil {
			return err
		}
	}
	return m.grid.Command(ctx, "verify")
}

func (f failure) served() report.Measure {
	return measure("Keys served again", report.Seconds, report.Under(f.within.Seconds()))
}

func (f failure) inGrid(ctx context.Context, b *bench, m match, t *report.Table) (err error) {
	var link *rig.Proxy
	if f.proxied {
		if link, err = rig.NewProxy(m.grid.Bus.Addrs()...); err != nil {
			return err
		}
		defer link.Close()
	}
	m.grid.Link = link
	victim, err := m.grid.Victim(ctx)
	if err != nil {
		return err
	}
	defer victim.Kill()

	var served, restored time.Duration
	outcome, err := b.underLoad(ctx, m.ours(), "recovery", func() (err error) {
		struck := time.Now()
		if served, err = f.outage(ctx, m.grid.Endpoint(), victim.Process, link); err != nil {
			return err
		}
		err = m.grid.Settle(ctx)
		restored = time.Since(struck)
		return err
	})
	if err != nil {
		return err
	}
	t.Add(f.served(), report.Ours, served.Seconds())
	t.Add(measure("Copies restored", report.Seconds, report.Ratio), report.Ours, restored.Seconds())
	addFaults(t, report.Ours, outcome)
	return m.ours().awaitCopies(ctx)
}

// inPeer strikes another shard in each run, as one that has just failed over must wait to do so again.
func (f failure) inPeer(ctx context.Context, b *bench, c *contender, cluster *system.Cluster, run int, t *report.Table) error {
	var served time.Duration
	outcome, err := b.underLoad(ctx, c, "recovery", func() (err error) {
		served, err = f.outage(ctx, c.Endpoint(), cluster.Primary(run), nil)
		return err
	})
	if err != nil {
		return err
	}
	t.Add(f.served(), c.side, served.Seconds())
	addFaults(t, c.side, outcome)
	return cluster.Mend(ctx, run)
}

// outage strikes, and returns how long it is until all slots take writes again.
func (f failure) outage(ctx context.Context, at load.Endpoint, victim *rig.Process, link *rig.Proxy) (time.Duration, error) {
	const probes = 500
	var sets, deletes []load.Command
	for i := range probes {
		key := fmt.Append(nil, "probe-", i)
		sets = append(sets, load.Command{Verb: load.Set, Key: key, Value: key})
		deletes = append(deletes, load.Command{Verb: load.Del, Key: key})
	}
	client, err := at.Dial(ctx, 0)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	persist := func(cmds []load.Command) error {
		return system.Await(ctx, func() error { return load.FirstError(client.Do(ctx, cmds...)) })
	}

	struck := time.Now()
	if err := f.strike(victim, link); err != nil {
		return 0, err
	}
	err = persist(sets)
	outage := time.Since(struck)
	return outage, errors.Join(err, persist(deletes))
}
