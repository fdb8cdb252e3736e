package command

import (
	"math"
	"math/big"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// An end is one of a list or a sorted set.
type end bool

const (
	front end = false // LEFT or MIN
	back  end = true  // RIGHT or MAX
)

// of returns the count members at e, or as many as there are.
func (e end) of(c sized, count int64) span { return span{0, c.Len()}.take(count, e == back) }

// A poppable is a type of collection whose members can be taken from either end.
type poppable[C sized] struct {
	open opener[C]
	// frontWord and backWord are the arguments that name the ends.
	frontWord, backWord string
	// pop removes up to count members at an end, and appends what a reply has of them.
	pop func(items []reply.Value, c C, at end, count int64) []reply.Value
	// group arranges those items for LMPOP or ZMPOP.
	group func(items []reply.Value) reply.Value
}

func (p poppable[C]) endArg(arg []byte) (end, error) {
	if !IsWord(arg, p.frontWord) && !IsWord(arg, p.backWord) {
		return front, ErrSyntax
	}
	return end(IsWord(arg, p.backWord)), nil
}

// popFirst pops from the first of keys that has members. It returns that key and then what it has popped, or nothing.
func (p poppable[C]) popFirst(k *resolve.Keys, keys [][]byte, at end, count int64) ([]reply.Value, error) {
	for _, key := range keys {
		c, err := p.open(k, key)
		if err != nil {
			return nil, err
		}
		if c.Len() > 0 {
			return p.pop(append(make([]reply.Value, 0, 3), reply.Bulk(key)), c, at, count), nil
		}
	}
	return nil, nil
}

// tryPop returns BLPOP, BRPOP, BZPOPMIN or BZPOPMAX as one try.
func (p poppable[C]) tryPop(at end) Evaluator {
	return func(k *resolve.Keys, args [][]byte) (reply.Value, error) {
		last := len(args) - 1
		if err := checkSeconds(args[last], k.Now()); err != nil {
			return reply.Null, err
		}
		items, err := p.popFirst(k, args[1:last], at, 1)
		if items == nil {
			return reply.NullArray, err
		}
		return reply.Array(items...), nil
	}
}

// multiPop returns LMPOP or ZMPOP, or with a timeout before their arguments, one try of BLMPOP or BZMPOP.
func (p poppable[C]) multiPop(timeout bool) Evaluator {
	return func(k *resolve.Keys, args [][]byte) (reply.Value, error) {
		rest := args[1:]
		if timeout {
			rest = args[2:]
		}
		keys, at, count, err := p.parseMultiPop(rest)
		if err == nil && timeout {
			err = checkSeconds(args[1], k.Now())
		}
		if err != nil {
			return reply.Null, err
		}
		items, err := p.popFirst(k, keys, at, count)
		if items == nil {
			return reply.NullArray, err
		}
		return reply.Array(items[0], p.group(items[1:])), nil
	}
}

// parseMultiPop reads "numkeys key... END [COUNT count]".
func (p poppable[C]) parseMultiPop(args [][]byte) (keys [][]byte, at end, count int64, err error) {
	n, err := intAtLeast(args[0], 1, errNoKeys)
	if err != nil {
		return nil, at, 0, err
	}
	if n > int64(len(args)-2) {
		return nil, at, 0, ErrSyntax
	}
	keys, options := args[1:1+n], args[2+n:]
	if at, err = p.endArg(args[1+n]); err != nil || len(options) == 0 {
		return keys, at, 1, err
	}
	if len(options) < 2 || !IsWord(options[0], "count") {
		return nil, at, 0, ErrSyntax
	}
	if count, err = intAtLeast(options[1], 1, "ERR count should be greater than 0"); err == nil && len(options) > 2 {
		err = ErrSyntax
	}
	return keys, at, count, err
}

// checkSeconds checks the timeout of a blocking command, which a try has no other use for.
// now is in Unix milliseconds.
func checkSeconds(arg []byte, now int64) error {
	if seconds, ok := resolve.ParseInt(arg); ok && 0 <= seconds && seconds <= math.MaxInt32 {
		return nil
	}
	seconds, ok := resolve.ParseFloat(arg)
	if !ok {
		return Refusal("ERR timeout is not a float or out of range")
	}
	millis, accuracy := seconds.Mul(seconds, big.NewFloat(1000)).Int64()
	if accuracy == big.Below && millis < math.MaxInt64 {
		millis++
	}
	if arg[0] == '-' && seconds.IsInf() {
		millis = -1
	}
	return checkTimeout(millis, now)
}

// millisTimeout reads a timeout that is a whole number of milliseconds.
func millisTimeout(arg []byte, now int64) (int64, error) {
	millis, ok := resolve.ParseInt(arg)
	if !ok {
		return 0, Refusal("ERR timeout is not an integer or out of range")
	}
	return millis, checkTimeout(millis, now)
}

func checkTimeout(millis, now int64) error {
	switch {
	case millis < 0:
		return Refusal("ERR timeout is negative")
	case millis > math.MaxInt64-now:
		return Refusal("ERR timeout is out of range")
	}
	return nil
}
