package client

import (
	"context"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// waveSize bounds the operations of a batch that are under way at once, so that
// those of a huge one do not time out while they wait their turn.
const waveSize = 4096

// Batch runs operations on any keys together, and returns a result for each.
// They succeed or fail one by one. Those on one key run in the order given, and
// the rest in any order.
func (k Keyspace) Batch(ctx context.Context, ops ...Op) []Result {
	results := make([]Result, 0, len(ops))
	seen := make(map[string]struct{}, min(len(ops), waveSize))
	for len(ops) > 0 {
		// A retry could reorder two calls, so a repeated key starts the next wave.
		clear(seen)
		for _, op := range ops[:min(len(ops), waveSize)] {
			if _, repeated := seen[op.key]; repeated || len(seen) > 0 && op.isWide() {
				break
			}
			if seen[op.key] = struct{}{}; op.isWide() { // Its other keys are not known here.
				break
			}
		}
		results = k.runWave(ctx, ops[:len(seen)], results)
		ops = ops[len(seen):]
	}
	return results
}

func (k Keyspace) runWave(ctx context.Context, ops []Op, results []Result) []Result {
	lowered, answers := make([]kv.Op, len(ops)), make([]kv.Result, len(ops))
	calls := make([]kv.Call, 0, len(ops))
	for i := range ops {
		if op := &ops[i]; op.fault == kv.OK {
			lowered[i] = op.lower([]byte(op.key))
			calls = append(calls, kv.Call{Ops: lowered[i : i+1], Results: answers[i : i : i+1]})
		}
	}
	k.executor.Do(ctx, calls)
	for i := range ops {
		if op := &ops[i]; op.fault != kv.OK {
			results = append(results, op.failure(kv.NotApplied(op.fault)))
		} else {
			results, calls = append(results, op.outcome(&calls[0])), calls[1:]
		}
	}
	return results
}

// Atomic runs operations in order as one step, and returns a result for each.
// They may have any keys. Those that share a slot, as "{cart}:total" and
// "{cart}:items" do, cost no more than one write. Until a grid has been upgraded
// from release 0.1.0 they must, or Atomic returns [ErrCrossSlot].
//
// If any operation's condition fails, none is applied and Atomic returns
// [ErrCheckFailed]. An operation that fails otherwise, as with [ErrNotFound] or
// [ErrNotInteger], says so in its result and does not stop the rest.
func (k Keyspace) Atomic(ctx context.Context, ops ...Op) ([]Result, error) {
	if len(ops) == 0 {
		return nil, nil
	}
	lowered, places := make([]kv.Op, 0, len(ops)), make([]int, len(ops))
	for i := range ops {
		op := &ops[i]
		if op.fault != kv.OK {
			return nil, kv.NotApplied(op.fault)
		}
		key := []byte(op.key)
		if op.condition != 0 && op.kind != kv.Check {
			lowered = append(lowered, kv.Op{Kind: kv.Check, If: op.condition, Key: key, Version: op.version})
		}
		places[i], lowered = len(lowered), append(lowered, op.lower(key))
	}
	calls := []kv.Call{{Ops: lowered}}
	if k.executor.Do(ctx, calls); calls[0].Err != nil {
		return nil, calls[0].Err
	}
	results := make([]Result, len(ops))
	for i, place := range places {
		results[i] = ops[i].result(&calls[0].Results[place])
	}
	return results, nil
}
