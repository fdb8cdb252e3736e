package redis

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/frontend/resp"
)

func replyOK(w *resp.Writer, _ []kv.Result) { w.OK() }

func replyQueued(w *resp.Writer, _ []kv.Result) { w.Status("QUEUED") }

// accepted reports whether the head took the operation, and otherwise says why not.
func accepted(w *resp.Writer, result *kv.Result) bool {
	if result.Code != kv.OK {
		writeError(w, refusalFor(result.Code))
	}
	return result.Code == kv.OK
}

func replyNumber(w *resp.Writer, results []kv.Result) {
	if accepted(w, &results[0]) {
		w.Int(results[0].Number)
	}
}

func replySum(w *resp.Writer, results []kv.Result) {
	if accepted(w, &results[0]) {
		w.Bulk(results[0].Value)
	}
}

// replyValue gives the value that the first operation read.
func replyValue(w *resp.Writer, results []kv.Result) {
	if results[0].Found {
		w.Bulk(results[0].Value)
	} else {
		w.Null()
	}
}

func replyValues(w *resp.Writer, results []kv.Result) {
	w.Array(len(results))
	for i := range results {
		replyValue(w, results[i:])
	}
}

// replyFound counts the keys that existed.
func replyFound(w *resp.Writer, results []kv.Result) {
	var n int64
	for i := range results {
		if results[i].Found {
			n++
		}
	}
	w.Int(n)
}

// replyApplied gives 1 if the last operation took effect, or else 0.
func replyApplied(w *resp.Writer, results []kv.Result) {
	if results[len(results)-1].Applied {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

func replyOKIfApplied(w *resp.Writer, results []kv.Result) {
	if results[0].Applied {
		w.OK()
	} else {
		w.Null()
	}
}

func replyType(w *resp.Writer, results []kv.Result) {
	if results[0].Found {
		w.Status("string")
	} else {
		w.Status("none")
	}
}

// ifFound is reply for a command that needs its key to exist.
func ifFound(reply replier) replier {
	return func(w *resp.Writer, results []kv.Result) {
		if results[0].Found {
			reply(w, results)
		} else {
			writeError(w, errNoSuchKey)
		}
	}
}
