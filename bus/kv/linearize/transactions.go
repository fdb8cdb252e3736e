package linearize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// MaxKeys is how many keys the transactions of one history may use.
const MaxKeys = 6

// Transaction is a call of several operations that had an answer or may have had an effect.
// Beside what a Call may do, it may use Check with IfValue, Rename, Mark and Unchanged. It
// changes a key at most once.
type Transaction struct {
	By      string
	Ops     []kv.Op
	Results []kv.Result
	// Began, Ended and Unknown are as in a Call.
	Began, Ended int64
	Unknown      bool
	// Partial is as in a Call.
	Partial bool
	// Failed says that a Check did not hold.
	Failed bool
	// Watcher, below 8, pairs a Mark with the Unchanged that follows it.
	Watcher int
}

func (t Transaction) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "[%d,%d] %s: unknown=%t failed=%t", t.Began, t.Ended, t.By, t.Unknown, t.Failed)
	for i, op := range t.Ops {
		fmt.Fprintf(&text, "\n    kind %d %s %s%s %d", op.Kind, op.Key, op.Value, op.Expect, op.Number)
		if i < len(t.Results) {
			r := t.Results[i]
			fmt.Fprintf(&text, ": found=%t applied=%t %s %d version %d", r.Found, r.Applied, r.Value, r.Number, r.Version)
		}
	}
	return text.String()
}

// Transactions is all that happened to a few keys, which started absent.
type Transactions struct {
	Keys  []string
	Calls []Transaction
	// Evictable says that a key may vanish at any moment.
	Evictable bool
}

// Check returns an error, with the calls concerned, unless the history is strictly
// serializable: linearizable with all the keys taken as one object.
func (h Transactions) Check() error {
	operations := make([]porcupine.Operation, len(h.Calls))
	for i, t := range h.Calls {
		operations[i] = operation(&h.Calls[i], t.Began, t.Ended, t.Unknown)
	}
	model := porcupine.NondeterministicModel{
		Init: func() []any { return []any{registers{}} },
		Step: func(state, input, _ any) (next []any) {
			before, t := state.(registers), input.(*Transaction)
			for _, r := range h.vanishings(before, t) {
				if h.step(&r, t) {
					next = append(next, r)
				}
			}
			if t.Unknown {
				next = append(next, before)
			}
			return next
		},
	}
	return check(model.ToModel(), operations, h.Calls, func(t Transaction) bool { return t.Unknown })
}

// registers are the keys of a history. Each has a bit for the watchers that it has not changed for.
type registers [MaxKeys]struct {
	register
	watchers uint8
}

func (h Transactions) place(key []byte) int { return slices.Index(h.Keys, string(key)) }

// vanishings returns r with each choice of the keys of t that may have gone by themselves.
func (h Transactions) vanishings(r registers, t *Transaction) []registers {
	choices := []registers{r}
	for i, key := range h.Keys {
		named := slices.ContainsFunc(t.Ops, func(op kv.Op) bool { return string(op.Key) == key || string(op.Subject()) == key })
		if !named || r[i].value == "" || !r[i].expiring && !h.Evictable {
			continue
		}
		for _, gone := range choices {
			gone[i].register, gone[i].watchers = register{version: r[i].version}, 0
			choices = append(choices, gone)
		}
	}
	return choices
}

// step applies t to r, and reports whether that explains its results.
func (h Transactions) step(r *registers, t *Transaction) bool {
	if t.Failed {
		return slices.ContainsFunc(t.Ops, func(op kv.Op) bool { return op.Kind == kv.Check && r[h.place(op.Key)].value != string(op.Expect) })
	}
	for i, op := range t.Ops {
		c, key, ok := Call{Op: op, Unknown: t.Unknown, Partial: t.Partial}, &r[h.place(op.Key)], true
		if !t.Unknown {
			c.Result = t.Results[i]
		}
		switch was := key.value; op.Kind {
		case kv.Stat:
			ok = t.Unknown || c.Result.Found == (was != "")
		case kv.Check:
			ok = was == string(op.Expect)
		case kv.Mark:
			key.watchers |= 1 << t.Watcher
		case kv.Unchanged:
			ok = key.watchers&(1<<t.Watcher) != 0
		case kv.Rename:
			if to := &r[h.place(op.Value)]; was != "" {
				to.value, to.expiring, to.watchers = was, key.expiring, 0
				key.value, key.expiring, key.watchers = "", false, 0
			}
			ok = t.Unknown || c.Result.Applied == (was != "")
		default:
			if key.register, ok = key.step(&c); key.value != was {
				key.watchers = 0
			}
		}
		if !ok {
			return false
		}
	}
	return true
}
