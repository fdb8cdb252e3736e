package command

import (
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// onEachKey plans a command whose arguments are all keys.
func onEachKey(kind kv.Kind, replier Replier) Planner {
	return func(p *Plan, args [][]byte) (Replier, error) {
		for _, key := range args[1:] {
			p.Add(kv.Op{Kind: kind, Key: key})
		}
		return replier, nil
	}
}

// withValue plans a command whose arguments are a key and a value.
func withValue(kind kv.Kind, replier Replier) Planner {
	return func(p *Plan, args [][]byte) (Replier, error) {
		p.Add(kv.Op{Kind: kind, Key: args[1], Value: args[2]})
		return replier, nil
	}
}

// counting plans INCR and its kin, which count by 1 unless given a number.
func counting(sign int64) Planner {
	return func(p *Plan, args [][]byte) (_ Replier, err error) {
		by := int64(1)
		if len(args) > 2 {
			if by, err = intArg(args[2]); err != nil {
				return nil, err
			}
		}
		if sign < 0 && by == math.MinInt64 {
			return nil, Refusal("ERR decrement would overflow")
		}
		p.Add(kv.Op{Kind: kv.Increment, Key: args[1], Number: sign * by})
		return replyNumber, nil
	}
}

func planSet(p *Plan, args [][]byte) (_ Replier, err error) {
	put := kv.Op{Kind: kv.Put, Key: args[1], Value: args[2]}
	var get bool
	var ttl ttlOption
	for rest := args[3:]; len(rest) > 0; {
		taken := 1
		switch option := rest[0]; {
		case IsWord(option, "nx") && put.If&^kv.IfAbsent == 0:
			put.If = kv.IfAbsent
		case IsWord(option, "xx") && put.If&^kv.IfPresent == 0:
			put.If = kv.IfPresent
		case IsWord(option, "ifeq") && put.If == 0 && len(rest) > 1:
			put.If, put.Expect, taken = kv.IfValue, rest[1], 2
		case IsWord(option, "get"):
			get = true
		default:
			if taken = ttl.take(rest, "keepttl"); taken == 0 {
				return nil, ErrSyntax
			}
		}
		rest = rest[taken:]
	}
	if put.Expiry, err = ttl.expiry(args[0]); err != nil {
		return nil, err
	}
	if ttl.bare {
		put.Expiry.Mode = kv.Keep
	}
	if get {
		return readThen(p, put)
	}
	p.Add(put)
	return replyOKIfApplied, nil
}

// readThen plans a command that answers with the value that op finds.
func readThen(p *Plan, op kv.Op) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Get, Key: op.Key})
	op.If |= kv.IfString // A command that cannot read the value does not change it.
	p.Add(op)
	return replyValue, nil
}

func planSetNX(p *Plan, args [][]byte) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Put, If: kv.IfAbsent, Key: args[1], Value: args[2]})
	return replyApplied, nil
}

func (u timeUnit) planSetEx(p *Plan, args [][]byte) (Replier, error) {
	expiry, err := u.parse(args[0], args[2], 1)
	if err != nil {
		return nil, err
	}
	p.Add(kv.Op{Kind: kv.Put, Key: args[1], Value: args[3], Expiry: expiry})
	return replyOK, nil
}

func planGetSet(p *Plan, args [][]byte) (Replier, error) {
	return readThen(p, kv.Op{Kind: kv.Put, Key: args[1], Value: args[2]})
}

func planGetDel(p *Plan, args [][]byte) (Replier, error) {
	return readThen(p, kv.Op{Kind: kv.Delete, Key: args[1]})
}

func planGetEx(p *Plan, args [][]byte) (Replier, error) {
	var ttl ttlOption
	for rest := args[2:]; len(rest) > 0; {
		taken := ttl.take(rest, "persist")
		if taken == 0 {
			return nil, ErrSyntax
		}
		rest = rest[taken:]
	}
	switch expiry, err := ttl.expiry(args[0]); {
	case err != nil:
		return nil, err
	case ttl.bare:
		return readThen(p, persist(args[1]))
	case expiry.Mode != kv.Never:
		return readThen(p, kv.Op{Kind: kv.Expire, Key: args[1], Expiry: expiry})
	}
	p.Add(kv.Op{Kind: kv.Get, Key: args[1]})
	return replyValue, nil
}

func planMSet(p *Plan, args [][]byte) (Replier, error) {
	if len(args)%2 == 0 {
		return nil, errArity("mset")
	}
	putPairs(p, args[1:])
	return replyOK, nil
}

func planMSetNX(p *Plan, args [][]byte) (Replier, error) {
	if len(args)%2 == 0 {
		return nil, errArity("msetnx")
	}
	// A check that fails skips the rest of this command, but not of its call. There
	// are as many operations as arguments: a check and a put for each pair.
	following := int64(len(args) - 1)
	for i := 1; i < len(args); i += 2 {
		following--
		p.Add(kv.Op{Kind: kv.Check, If: kv.IfAbsent, Key: args[i], Number: following})
	}
	putPairs(p, args[1:])
	return replyApplied, nil
}

func putPairs(p *Plan, pairs [][]byte) {
	for i := 0; i < len(pairs); i += 2 {
		p.Add(kv.Op{Kind: kv.Put, Key: pairs[i], Value: pairs[i+1]})
	}
}

func planSetRange(p *Plan, args [][]byte) (Replier, error) {
	offset, err := intArg(args[2])
	switch {
	case err != nil:
		return nil, err
	case offset < 0:
		return nil, Refusal("ERR offset is out of range")
	}
	p.Add(kv.Op{Kind: kv.Overwrite, Key: args[1], Number: offset, Value: args[3]})
	return replyNumber, nil
}

func planGetRange(p *Plan, args [][]byte) (Replier, error) {
	first, err := intArg(args[2])
	if err != nil {
		return nil, err
	}
	last, err := intArg(args[3])
	if err != nil {
		return nil, err
	}
	g := resolve.Range{First: first, Last: last}
	p.Add(kv.Op{Kind: kv.Get, Key: args[1], Value: g.Encode()})
	return ifAccepted(func(results []kv.Result) reply.Value {
		if results[0].Applied {
			return reply.Bulk(results[0].Value)
		}
		return reply.Bulk(g.Of(results[0].Value)) // A head of release 0.1.0 knows no ranges.
	}), nil
}
