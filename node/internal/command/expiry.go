package command

import (
	"bytes"
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// timeUnit is one of the four ways in which Redis states a deadline.
type timeUnit struct {
	mode   kv.ExpiryMode
	millis int64
}

var (
	inSeconds = timeUnit{kv.After, 1000}
	inMillis  = timeUnit{kv.After, 1}
	atSecond  = timeUnit{kv.At, 1000}
	atMilli   = timeUnit{kv.At, 1}
)

// parse reads a time of at least least units, given to command.
func (u timeUnit) parse(command, arg []byte, least int64) (kv.Expiry, error) {
	n, err := intArg(arg)
	if err != nil {
		return kv.Expiry{}, err
	}
	most := int64(math.MaxInt64)
	if u.mode == kv.After {
		const latestNow = 1 << 44 // The sum stays in range by any head's clock, for five centuries.
		most -= latestNow
	}
	if n < max(least, math.MinInt64/u.millis) || n > most/u.millis {
		return kv.Expiry{}, Refusef("ERR invalid expire time in '%s' command", bytes.ToLower(command))
	}
	return kv.Expiry{Mode: u.mode, Millis: n * u.millis}, nil
}

// ttlOption is what the options of SET or GETEX say about the deadline.
type ttlOption struct {
	unit timeUnit
	time []byte
	// bare says that the command's option without a time was given: KEEPTTL or PERSIST.
	bare bool
}

// take reads an option from the front of args, and returns how many arguments that
// took: 0 if it is not about the deadline, or contradicts an earlier one.
func (o *ttlOption) take(args [][]byte, bare string) int {
	var unit timeUnit
	switch option := args[0]; {
	case IsWord(option, bare) && o.unit == unit:
		o.bare = true
		return 1
	case IsWord(option, "ex"):
		unit = inSeconds
	case IsWord(option, "px"):
		unit = inMillis
	case IsWord(option, "exat"):
		unit = atSecond
	case IsWord(option, "pxat"):
		unit = atMilli
	default:
		return 0
	}
	if len(args) < 2 || o.bare || o.unit != unit && o.unit.mode != kv.Never {
		return 0
	}
	o.unit, o.time = unit, args[1]
	return 2
}

func (o *ttlOption) expiry(command []byte) (kv.Expiry, error) {
	if o.unit.mode == kv.Never {
		return kv.Expiry{}, nil
	}
	return o.unit.parse(command, o.time, 1)
}

func (u timeUnit) planExpire(p *Plan, args [][]byte) (_ Replier, err error) {
	op := kv.Op{Kind: kv.Expire, Key: args[1]}
	for _, option := range args[3:] {
		switch {
		case IsWord(option, "nx"):
			op.If |= kv.IfNoDeadline
		case IsWord(option, "xx"):
			op.If |= kv.IfDeadline
		case IsWord(option, "gt"):
			op.If |= kv.IfLater
		case IsWord(option, "lt"):
			op.If |= kv.IfSooner
		default:
			return nil, Refusef("ERR Unsupported option %s", Excerpt(option))
		}
	}
	switch {
	case op.If&kv.IfNoDeadline != 0 && op.If != kv.IfNoDeadline:
		return nil, Refusal("ERR NX and XX, GT or LT options at the same time are not compatible")
	case op.If&kv.IfLater != 0 && op.If&kv.IfSooner != 0:
		return nil, Refusal("ERR GT and LT options at the same time are not compatible")
	}
	if op.Expiry, err = u.parse(args[0], args[2], math.MinInt64); err != nil {
		return nil, err
	}
	p.Add(op)
	return replyApplied, nil
}

func persist(key []byte) kv.Op { return kv.Op{Kind: kv.Expire, If: kv.IfDeadline, Key: key} }

func planPersist(p *Plan, args [][]byte) (Replier, error) {
	p.Add(persist(args[1]))
	return replyApplied, nil
}

// planDeadline plans TTL and its kin, which answer to the nearest unit.
func (u timeUnit) planDeadline(p *Plan, args [][]byte) (Replier, error) {
	p.Add(kv.Op{Kind: kv.Stat, Key: args[1]})
	return func(results []kv.Result) reply.Value { return u.replyDeadline(results, p.now()) }, nil
}

func (u timeUnit) replyDeadline(results []kv.Result, now int64) reply.Value {
	const noKey, noDeadline = -2, -1
	switch millis := results[0].Deadline; {
	case !results[0].Found:
		return reply.Int(noKey)
	case millis == 0:
		return reply.Int(noDeadline)
	default:
		if u.mode == kv.After {
			millis = max(millis-now, 0)
		}
		return reply.Int(millis/u.millis + millis%u.millis*2/u.millis)
	}
}
