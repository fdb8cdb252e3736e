package sim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

// TinyLeaves is a LeafSize at which a few dozen members make a tree of three levels.
const TinyLeaves = 24

var commandTable = sync.OnceValue(func() command.Table { return command.NewTable() })

// PlanCommands returns the operations of one call that gives Redis commands in a database, and
// a function that turns its results into their replies.
func PlanCommands(database kv.Space, commands ...[]string) ([]kv.Op, func([]kv.Result) []reply.Value) {
	p := command.Plan{Now: epoch}
	p.Space = database
	repliers, starts := make([]command.Replier, len(commands)), []int{0}
	for i, words := range commands {
		args := make([][]byte, len(words))
		for j, word := range words {
			args[j] = []byte(word)
		}
		cmd, err := commandTable().Find(args)
		if err == nil {
			repliers[i], err = cmd.Plan(&p, args)
		}
		if err != nil {
			panic(fmt.Sprintf("sim: %q: %v", words, err))
		}
		starts = append(starts, len(p.Ops))
	}
	return p.Ops, func(results []kv.Result) (replies []reply.Value) {
		for i, replier := range repliers {
			replies = append(replies, replier(results[starts[i]:starts[i+1]]))
		}
		return replies
	}
}

// Both of these databases have collectionKeys. The calls on the first make a history, and
// so have to be few. Those on the second go on whatever becomes of them, to strain the trees.
const modelledSpace, strainedSpace kv.Space = 6, 7

// commandCall is a call of commands on collectionKeys, which make one history.
type commandCall struct {
	commands     [][]string
	began, ended int64
	writes       bool
	// spans says that its keys lie in several segments.
	spans bool
	// replies has their summaries, unless the outcome is unknown.
	replies []string
	unknown bool
}

func (c *commandCall) names(key string) bool {
	return slices.ContainsFunc(c.commands, func(words []string) bool { return slices.Contains(words, key) })
}

func (c *commandCall) String() string {
	return fmt.Sprintf("[%d,%d] %q: unknown=%t %q", c.began, c.ended, c.commands, c.unknown, c.replies)
}

// collector has a few callers grow, shrink, move, overwrite and expire collections, and edit strings.
type collector struct {
	*scenario
	space kv.Space
	calls []*commandCall
	// guess is what the keys have if calls took effect as they were answered. It serves to choose commands that do something.
	guess model
	// members counts those that have been made up.
	members int
}

const (
	// collectors is how many calls of the history are under way at most, and mostDoubtful how many
	// writes may lack an answer. Both keep the checker's search short.
	collectors, mostDoubtful = 3, 4
	// mostMembers is about as large as a collection grows.
	mostMembers = 70
)

// start gives the trees some fair weather to grow in.
func (c *collector) start() {
	for range collectors {
		c.next()
	}
	(&collector{scenario: c.scenario, space: strainedSpace}).next()
	c.Run(2 * time.Second)
}

func (c *collector) next() {
	if c.calm {
		return
	}
	var by Caller = pick(c.World, c.Nodes...)
	if c.chance(0.3) {
		by = pick(c.World, c.clients[:2]...) // Any other is there to be cut off.
	}
	commands := make([][]string, pick(c.World, 1, 1, 1, 2, 3))
	for i := range commands {
		commands[i] = c.command()
	}
	again := func(error) { c.After(c.upTo(pickMillis(c.World, 1, 30, 200)), c.next) }
	if c.space == strainedSpace {
		again(nil)
		again = func(error) {}
	}
	c.call(by, commands, again)
}

func (c *collector) call(by Caller, commands [][]string, done func(error)) {
	ops, replies := PlanCommands(c.space, commands...)
	call := &commandCall{commands: commands, began: c.history.tick(), unknown: true, writes: kv.Writes(ops)}
	c.calls = append(c.calls, call)
	for _, key := range collectionKeys {
		call.spans = call.spans || call.names(key) && c.SegmentOf([]byte(key)) != c.SegmentOf(ops[0].Key)
	}
	c.Submit(by, ops, func(made *kv.Call) {
		switch call.ended = c.history.tick(); {
		case made.Err == nil:
			for i, r := range replies(made.Results) {
				c.guess.run(commands[i])
				call.replies, call.unknown = append(call.replies, summary(commands[i][0], r)), false
			}
		case errors.Is(made.Err, kv.ErrDamaged), errors.Is(made.Err, kv.ErrInvalid):
			if c.history.firstLoss() > call.ended {
				c.fail("%v: %v", call, made.Err)
			}
			fallthrough
		case errors.Is(made.Err, kv.ErrNotApplied):
			call.writes = false // It is then left out, as a read without an answer is.
		}
		c.tracef("database %d: %v: %v", c.space, call, made.Err)
		done(made.Err)
	})
}

func (c *collector) doubtful() (writes int) {
	for _, call := range c.calls {
		if call.unknown && call.writes {
			writes++
		}
	}
	return writes
}

func dump(key string, kind kv.Type) []string {
	return map[kv.Type][]string{
		kv.String: {"GET", key}, kv.List: {"LRANGE", key, "0", "-1"}, kv.Hash: {"HKEYS", key}, kv.SortedSet: {"ZRANGE", key, "0", "-1"},
	}[kind]
}

var modelTypes = []kv.Type{kv.String, kv.List, kv.List, kv.Hash, kv.SortedSet}

func (c *collector) command() []string {
	places := c.rand.Perm(len(collectionKeys))
	key, other, v := collectionKeys[places[0]], collectionKeys[places[1]], c.guess[places[0]]
	if v.text == "" || c.chance(0.05) {
		v.kind = pick(c.World, modelTypes...)
	}
	switch n := c.rand.IntN(20); {
	case n < 4 || c.space == modelledSpace && c.doubtful() >= mostDoubtful:
		return dump(key, v.kind)
	case n < 12 && len(v.text) < mostMembers*len("10000 "), v.text == "" && n < 18:
		return c.addition(key, v.kind)
	case n < 16:
		return c.removal(key, other, v)
	}
	return pick(c.World,
		[]string{"DEL", key}, []string{"SET", key, c.member()}, []string{"RENAME", key, other}, []string{"COPY", key, other, "REPLACE"},
		[]string{"PEXPIRE", key, strconv.Itoa(1 + c.rand.IntN(1500))}, []string{"PERSIST", key},
	)
}

func (c *collector) member() string {
	c.members++
	return strconv.Itoa(10_000 + c.members) // All have five digits, and so sort as their scores do.
}

func (c *collector) addition(key string, kind kv.Type) []string {
	words := []string{map[kv.Type]string{kv.List: "RPUSH", kv.Hash: "HSET", kv.SortedSet: "ZADD"}[kind], key}
	if kind == kv.String {
		return []string{"APPEND", key, strings.Repeat(c.member(), 1+c.rand.IntN(5))}
	}
	for range pick(c.World, 1, 3, 10, 30) {
		if words = append(words, c.member()); kind != kv.List {
			words = append(words, words[len(words)-1])
		}
	}
	return words
}

// removal returns a command that takes some members out of v, or overwrites a part of it.
func (c *collector) removal(key, other string, v modelValue) []string {
	members := append(v.members(), "0")
	first := c.rand.IntN(len(members))
	some := members[first:min(first+pick(c.World, 1, 3, 40), len(members))]
	switch v.kind {
	case kv.String:
		return []string{"SETRANGE", key, strconv.Itoa(c.rand.IntN(len(v.text) + 3)), c.member()}
	case kv.Hash:
		return append([]string{"HDEL", key}, some...)
	case kv.SortedSet:
		return append([]string{"ZREM", key}, some...)
	}
	return pick(c.World, []string{"LPOP", key, strconv.Itoa(len(some))}, []string{"LMOVE", key, other, "LEFT", "RIGHT"})
}

// readBack requires the healed grid to tell all that the keys have.
func (c *collector) readBack() {
	if len(c.calls) == 0 || c.Log.State.Grid.Format < 2 {
		return
	}
	for _, key := range collectionKeys {
		var commands [][]string
		for _, kind := range slices.Compact(slices.Clone(modelTypes)) {
			commands = append(commands, dump(key, kind))
		}
		failure := errors.New("no answer")
		running := c.Nodes[slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.process != nil })]
		c.call(running, commands, func(err error) { failure = err })
		if !c.Until(10*time.Second, func() bool { return failure == nil }) {
			c.fail("%s cannot read %s from a settled grid: %v", running.Name, key, failure)
		}
	}
}

// check requires the calls up to the first loss of any segment to be strictly serializable.
func (c *collector) check() {
	end := c.history.firstLoss()
	var operations []porcupine.Operation
	for _, call := range c.calls {
		o := porcupine.Operation{Input: call, Call: call.began, Return: call.ended}
		if call.unknown = call.unknown || call.ended > end; call.unknown {
			o.Return = math.MaxInt64
		} else if call.spans && call.writes {
			c.tracef("a write to collections in several segments is checked")
		}
		if call.began < end && (call.writes || !call.unknown) {
			operations = append(operations, o)
		}
	}
	rules := porcupine.NondeterministicModel{
		Init: func() []any { return []any{model{}} },
		Step: func(state, input, _ any) (next []any) {
			for _, m := range state.(model).outcomes(input.(*commandCall), c.Eviction == events.EvictLFU) {
				next = append(next, m)
			}
			return next
		},
	}
	if verdict := porcupine.CheckOperationsTimeout(rules.ToModel(), operations, time.Minute); verdict != porcupine.Ok {
		c.fail("the history of the collections, which the trace lists, is %s", verdict)
	}
}
