package linearize

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func get(value string) Call {
	return Call{Op: kv.Op{Kind: kv.Get}, Result: kv.Result{Value: []byte(value)}, Partial: true}
}

func write(op kv.Op) Call { return Call{Op: op, Result: kv.Result{Applied: true}, Partial: true} }

func put(value string) Call { return write(kv.Op{Kind: kv.Put, Value: []byte(value)}) }

func create(value string) Call {
	return write(kv.Op{Kind: kv.Put, Value: []byte(value), If: kv.IfAbsent})
}

func remove() Call { return write(kv.Op{Kind: kv.Delete}) }

func increment(sum int64) Call {
	c := write(kv.Op{Kind: kv.Increment, Number: 1})
	c.Result.Number = sum
	return c
}

func (c Call) unanswered() Call {
	c.Unknown = true
	return c
}

func (c Call) found(found bool, version uint64) Call {
	c.Partial, c.Result.Found, c.Result.Version = false, found, version
	return c
}

// inTurn has each call end before the next begins. The i-th begins at 10 i.
func inTurn(calls ...Call) []Call {
	for i := range calls {
		calls[i].Began, calls[i].Ended = int64(10*i), int64(10*i+1)
	}
	return calls
}

func atOnce(calls ...Call) []Call {
	for i := range calls {
		calls[i].Began, calls[i].Ended = int64(i), 100
	}
	return calls
}

func TestPossibleHistoriesPass(t *testing.T) {
	for name, h := range map[string]History{
		"a read overlaps a write":      {Calls: atOnce(put("x"), get(""))},
		"an unknown write lands late":  {Calls: inTurn(put("x").unanswered(), get(""), get("x"))},
		"an unknown write never lands": {Calls: inTurn(put("x").unanswered(), get(""))},
		"an unknown increment lands":   {Calls: inTurn(increment(0).unanswered(), increment(2), get("2"))},
		"a key is evicted":             {Calls: inTurn(put("x"), get("")), Evictable: true},
		"a segment is declared LOST":   {Calls: inTurn(put("x"), get("")), Losses: []int64{5}},
		"versions rise":                {Calls: inTurn(put("x").found(false, 2), put("y").found(true, 3))},
	} {
		assert.NoError(t, h.Check(), name)
	}
}

func TestImpossibleHistoriesFail(t *testing.T) {
	for name, h := range map[string]History{
		"a write is lost":              {Calls: inTurn(put("x"), get(""))},
		"a deleted key returns":        {Calls: inTurn(put("x"), remove(), get("x"))},
		"an evicted key returns":       {Calls: inTurn(put("x"), get(""), get("x")), Evictable: true},
		"a key outlives LOST":          {Calls: inTurn(put("x"), get("x")), Losses: []int64{5}},
		"two conditions hold":          {Calls: atOnce(create("x"), create("y"))},
		"an unknown write lands twice": {Calls: inTurn(put("x").unanswered(), remove(), get("x"))},
		"an increment lands twice":     {Calls: inTurn(increment(1), get("2"))},
		"an increment is lost":         {Calls: atOnce(increment(1), increment(1))},
		"sums run backwards":           {Calls: inTurn(increment(2), increment(1))},
		"a version falls":              {Calls: inTurn(put("x").found(false, 3), put("y").found(true, 2))},
		"a write misses its key":       {Calls: inTurn(put("x").found(false, 1), put("y").found(false, 2))},
	} {
		assert.ErrorContains(t, h.Check(), "not linearizable", name)
	}
}

// An outage leaves a counter with increments of unknown outcome, each of which
// widens the search.
func TestACounterIsCheckedThroughOutages(t *testing.T) {
	var calls []Call
	sum := int64(0)
	for i := range 2000 {
		if unknown, landed := i%50 == 0, i%100 == 0; !unknown {
			sum++
			calls = append(calls, increment(sum))
		} else if calls = append(calls, increment(0).unanswered()); landed {
			sum++
		}
	}
	assert.NoError(t, History{Calls: inTurn(append(calls, get(strconv.FormatInt(sum, 10)))...)}.Check())
}
