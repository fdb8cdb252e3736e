package command

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

func replyOK([]kv.Result) reply.Value { return reply.OK }

var (
	replyNumber = ifAccepted(func(results []kv.Result) reply.Value { return reply.Int(results[0].Number) })
	// replyValue gives the value that the first operation read.
	replyValue = ifAccepted(func(results []kv.Result) reply.Value { return valueOf(&results[0]) })
	replySum   = ifAccepted(func(results []kv.Result) reply.Value { return reply.Bulk(results[0].Value) })
)

// valueOf gives the string that an operation read, or null if there was none.
func valueOf(result *kv.Result) reply.Value {
	switch {
	case !result.Found || result.Code == kv.ErrWrongType:
		return reply.Null
	case result.Code != kv.OK:
		return Failure(refusalFor(result.Code))
	}
	return reply.Bulk(result.Value)
}

func replyValues(results []kv.Result) reply.Value {
	values := make([]reply.Value, len(results))
	for i := range results {
		values[i] = valueOf(&results[i])
	}
	return reply.Array(values...)
}

// replyFound counts the keys that existed.
func replyFound(results []kv.Result) reply.Value {
	n := 0
	for i := range results {
		if results[i].Found {
			n++
		}
	}
	return reply.Int(n)
}

// replyApplied gives 1 if the last operation took effect, or else 0.
func replyApplied(results []kv.Result) reply.Value {
	return reply.Bool(results[len(results)-1].Applied)
}

var replyOKIfApplied = ifAccepted(func(results []kv.Result) reply.Value {
	if !results[0].Applied {
		return reply.Null
	}
	return reply.OK
})

func replyLength(results []kv.Result) reply.Value {
	if results[0].Type != kv.String {
		return Failure(refusalFor(kv.ErrWrongType))
	}
	return reply.Int(results[0].Number)
}

func replyType(results []kv.Result) reply.Value {
	if !results[0].Found {
		return reply.Status("none")
	}
	return reply.Status(results[0].Type.String())
}

// ifAccepted is replier for a command whose first operation the head may refuse.
func ifAccepted(replier Replier) Replier {
	return func(results []kv.Result) reply.Value {
		if code := results[0].Code; code != kv.OK {
			return Failure(refusalFor(code))
		}
		return replier(results)
	}
}

// ifFound is replier for a command that needs its key to exist.
func ifFound(replier Replier) Replier {
	return func(results []kv.Result) reply.Value {
		if !results[0].Found {
			return Failure(errNoSuchKey)
		}
		return replier(results)
	}
}
