// Package blocking does the waiting of commands such as BLPOP and XREAD BLOCK, for the Go client
// and a node's front ends alike.
//
// A head runs such a command as one try. If that finds nothing the waiter looks at each key, which
// gives it a place in the key's line. It then sends polls, which a head answers when it offers a
// turn, and tries again. Only a try takes an element, and only the waiter sends one. So a head
// keeps nothing that has to survive it, and gives nothing to a client that has gone.
//
// A [Waiter] is a state machine, and [Waiter.Run] drives it.
package blocking

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// pollTime is how long a head keeps a poll. It is what a lost offer costs, and what an idle waiter
// gets for one small message.
const pollTime = 2 * time.Second

// BriefTime is how long a BriefPoll is to be given.
const BriefTime = 50 * time.Millisecond

// Step is what a waiter does next.
type Step uint8

// The steps. Each but Done has a call.
const (
	// Anchor finds the id that "$" stands for.
	Anchor Step = iota
	Try
	Look
	// Poll may be abandoned at any time.
	Poll
	// BriefPoll stands in for a Look and a Poll where an element is likely to come soon.
	BriefPoll
	// Leave is to be made even if the client has gone.
	Leave
	Done
)

// Circumstance is how things stand with a waiter's client.
type Circumstance uint8

// The circumstances. None comes after a later one.
const (
	Waiting Circumstance = iota
	// TimeIsUp ends the wait, once it is known that there was nothing to take.
	TimeIsUp
	Gone
)

// ErrGone is the error of a waiter whose client has gone.
var ErrGone = errors.New("the client has gone")

// Waiter sees one command through.
type Waiter struct {
	command
	id    int64
	space kv.Space
	// lines has an element for each key.
	lines []line
	step  Step
	// turn is the index of the key to try, or -1 for a try that respects no line.
	turn int
	// looked says that each key has been seen, and has given the waiter a place.
	looked bool

	// habit may be nil. busy and spare are as in that, of the last command and of this one.
	habit       *Habit
	busy, spare bool

	reply reply.Value
	err   error
}

type line struct {
	probe []byte
	place uint64
	// joined says that the head may have the waiter in line.
	joined bool
}

// New returns a waiter for the command that words spell, or nil if that is not one to wait for.
// It keeps the bytes of words. The id must be random.
func New(words [][]byte, space kv.Space, id int64) *Waiter {
	c, ok := parse(words)
	if !ok {
		return nil
	}
	w := &Waiter{command: c, id: id, space: space, lines: make([]line, len(c.keys)), step: Try, reply: reply.NullArray}
	if !w.takes() {
		// A read of several streams locks them, so it is not tried in vain.
		if w.turn = -1; w.wide || w.unanchored() >= 0 {
			w.anchorOrLook()
		}
	}
	return w
}

// Timeout returns the command's, or 0 if it has none.
func (w *Waiter) Timeout() time.Duration { return w.timeout }

// Outcome returns the reply, or the error of a call, once the waiter is Done.
func (w *Waiter) Outcome() (reply.Value, error) { return w.reply, w.err }

// takes reports whether the command removes what it finds.
func (w *Waiter) takes() bool { return w.count != "" }

// unanchored returns the index of the first id that is "$", or -1.
func (w *Waiter) unanchored() int {
	return slices.IndexFunc(w.ids, func(id []byte) bool { return string(id) == "$" })
}

func (w *Waiter) anchorOrLook() {
	if w.step = Look; w.unanchored() >= 0 {
		w.step = Anchor
	}
}

// Next returns the next step, and the operations of its call. Finished must follow that call.
func (w *Waiter) Next(now Circumstance) (Step, []kv.Op) {
	switch {
	case now == Gone && w.step != Done:
		w.step, w.err = Done, ErrGone
	case now == TimeIsUp && w.step == Poll:
		w.step = Done
	}
	if ops := w.leaving(); ops != nil {
		return Leave, ops
	}
	switch w.step {
	case Anchor:
		key := w.keys[w.unanchored()]
		return Anchor, []kv.Op{w.run(spell("xrevrange", key, "+", "-", "count", "1"), key, false)}
	case Try:
		try := w.run(w.words, w.keys[0], w.wide)
		if w.turn < 0 {
			return Try, []kv.Op{try}
		}
		return Try, []kv.Op{w.about(kv.TakeTurn, w.turn), try}
	case Look, Poll, BriefPoll:
		return w.step, w.awaiting()
	}
	return Done, nil
}

// leaving gives up the places that are not about to be used. Two waiters that each kept a turn at
// one key while trying another could wait for each other.
func (w *Waiter) leaving() (ops []kv.Op) {
	for i := range w.lines {
		unused := w.step == Done || w.step == Try && (w.turn < 0 || !bytes.Equal(w.keys[i], w.keys[w.turn]))
		if l := &w.lines[i]; l.joined && unused {
			l.joined, ops = false, append(ops, w.about(kv.LeaveLine, i))
		}
	}
	return ops
}

func (w *Waiter) awaiting() []kv.Op {
	ops, kind := make([]kv.Op, len(w.keys)), kv.Await
	if w.takes() {
		kind = kv.AwaitTurn
	}
	for i := range ops {
		if ops[i], w.lines[i].joined = w.about(kind, i), w.takes(); w.step != Look {
			ops[i].Expiry = kv.Expiry{Mode: kv.After, Millis: pollTime.Milliseconds()}
		}
	}
	return ops
}

func (w *Waiter) run(words [][]byte, key []byte, wide bool) kv.Op {
	op := wire.CommandOp(words, key, w.takes(), wide)
	op.Space, op.ToSpace = w.space, w.space
	return op
}

// about returns an operation on the line of a key.
func (w *Waiter) about(kind kv.Kind, i int) kv.Op {
	l, key := &w.lines[i], w.keys[i]
	switch {
	case l.probe != nil:
	case w.takes():
		l.probe = w.run(spell(w.count, key), key, false).Value
	default:
		l.probe = w.run([][]byte{[]byte("xread"), []byte("count"), []byte("1"), []byte("streams"), key, w.ids[i]}, key, false).Value
	}
	return kv.Op{Kind: kind, Space: w.space, ToSpace: w.space, Key: key, Value: l.probe, Number: w.id, Version: l.place}
}

func spell(name string, key []byte, rest ...string) [][]byte {
	words := [][]byte{[]byte(name), key}
	for _, word := range rest {
		words = append(words, []byte(word))
	}
	return words
}

// Finished takes the call of the latest step.
func (w *Waiter) Finished(call *kv.Call) {
	switch refused := errors.Is(call.Err, kv.ErrCheckFailed) && errors.Is(call.Err, kv.ErrNotApplied); {
	case call.Ops[0].Kind == kv.LeaveLine:
	case call.Err == nil && w.step == Anchor:
		w.anchored(reply.Decode(call.Results[0].Value))
	case call.Err == nil && w.step == Try:
		w.tried(reply.Decode(call.Results[len(call.Results)-1].Value))
	case call.Err == nil:
		w.awaited(call.Results)
	case refused && w.looked:
		w.step = Poll
	case refused && w.busy:
		w.step, w.busy = BriefPoll, false
	case refused, w.step == BriefPoll, w.step == Poll && (errors.Is(call.Err, kv.ErrUnavailable) || errors.Is(call.Err, kv.ErrTimeout)):
		w.step = Look // Unlike a poll, that has all the time that a call gets.
	case !errors.Is(call.Err, ErrAbandoned):
		w.step, w.err = Done, call.Err
	}
}

// anchored takes the newest message of a stream, if it has any.
func (w *Waiter) anchored(newest reply.Value) {
	id := []byte("0-0")
	switch {
	case newest.Kind == reply.KindError:
		w.step, w.reply = Done, newest
		return
	case len(newest.Items) > 0 && len(newest.Items[0].Items) > 0:
		id = newest.Items[0].Items[0].Bytes
	}
	w.ids[w.unanchored()] = id
	w.anchorOrLook()
}

func (w *Waiter) tried(found reply.Value) {
	if w.turn >= 0 {
		for i := range w.lines { // The try has left its own line, and the others were left before it.
			w.lines[i].joined = false
		}
	}
	if w.step = Look; found.Kind != reply.KindNull && found.Kind != reply.KindNullArray {
		w.step, w.reply = Done, found
		w.noteServed()
	}
}

func (w *Waiter) awaited(results []kv.Result) {
	if w.looked = w.looked || w.step == Look; w.looked {
		w.step = Poll
	} else {
		w.step = Look
	}
	for i, result := range slices.Backward(results) { // The first key that has anything decides.
		if result.Version != 0 {
			w.lines[i].place = result.Version
		}
		if result.Applied || result.Code != kv.OK {
			if w.step, w.turn, w.spare = Try, i, result.Found; !result.Applied || !w.takes() {
				w.turn = -1
			}
		}
	}
}
