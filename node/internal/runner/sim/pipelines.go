package sim

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/protocol/core"
	"github.com/pushgrid/pushgrid/ring"
)

// Overwrite sends operations as the Ordered calls of one run, which are in no history.
// done gets each call when it has finished, unless the node crashes first.
func (n *Node) Overwrite(ops []kv.Op, done func(*kv.Call)) {
	n.process.step(func(m *core.Machine) {
		w := m.Router().Together(len(ops), unrecorded{n.world, done})
		for i := range ops {
			m.Router().Submit(&kv.Call{Ops: ops[i : i+1], Ordered: true}, w)
		}
	})
}

// pipeline is a client that writes rising numbers to some keys, in one run after another.
// Whoever reads a number in one key must then find it, or a later one, in any other.
type pipeline struct {
	*scenario
	keys []string
	// origins has the member through which each round went, and failed the rounds with an error.
	origins []ring.ID
	failed  map[int]bool
}

func (s *scenario) startPipeline() {
	p := &pipeline{scenario: s, keys: []string{"{b}p", "{c}p", "{d}p", "{a}p"}, failed: map[int]bool{}}
	p.write()
	p.read()
}

func (p *pipeline) later(do func()) {
	if !p.calm {
		p.After(p.upTo(pickMillis(p.World, 5, 100, 600)), do)
	}
}

func (p *pipeline) write() {
	n := pick(p.World, p.Nodes...)
	if n.process == nil || n.process.frozen {
		p.later(p.write)
		return
	}
	round, left, inDoubt := len(p.origins), len(p.keys), false
	p.origins = append(p.origins, n.Machine().Incarnation())
	ops := make([]kv.Op, len(p.keys))
	for i, key := range p.keys {
		ops[i] = kv.Op{Kind: kv.Put, Key: []byte(key), Value: fmt.Append(nil, round)}
	}
	n.Overwrite(ops, func(call *kv.Call) {
		p.failed[round] = p.failed[round] || call.Err != nil
		inDoubt = inDoubt || errors.Is(call.Err, kv.ErrOutcomeUnknown)
		if left--; left == 0 && !inDoubt { // A write in doubt could land after the next round's.
			p.later(p.write)
		}
	})
}

func (p *pipeline) read() {
	first, second := pick(p.World, p.keys...), pick(p.World, p.keys...)
	p.readRound(first, func(seen int) {
		p.readRound(second, func(found int) {
			p.check(first, seen, second, found)
		})
	})
	both := []kv.Op{{Kind: kv.Get, Key: []byte(first)}, {Kind: kv.Get, Key: []byte(second)}, {Kind: kv.Check, Key: []byte(first)}}
	p.Submit(pick(p.World, p.Nodes...), both[:2+p.rand.IntN(2)], func(call *kv.Call) { // The check makes it lock.
		if call.Err == nil && call.Results[0].Found && call.Results[1].Found {
			p.check(first, roundOf(call.Results[0]), second, roundOf(call.Results[1]))
		}
	})
	p.later(p.read)
}

func (p *pipeline) check(first string, seen int, second string, found int) {
	// A run that its origin left unfinished, or whose writes failed, promises nothing.
	if found < seen && p.Log.State.Live(p.origins[seen]) && !p.failed[seen] && len(p.history.losses)+len(p.history.breaks) == 0 {
		p.fail("%s had round %d of a pipeline, and no sooner %s had round %d", first, seen, second, found)
	}
}

func roundOf(r kv.Result) int {
	round, _ := strconv.Atoi(string(r.Value)) // Only a pipeline sets its keys.
	return round
}

// readRound tells done the round that a key has, if it can be read and is there.
func (p *pipeline) readRound(key string, done func(round int)) {
	p.Submit(pick(p.World, p.Nodes...), []kv.Op{{Kind: kv.Get, Key: []byte(key)}}, func(call *kv.Call) {
		if call.Err == nil && call.Results[0].Found {
			done(roundOf(call.Results[0]))
		}
	})
}
