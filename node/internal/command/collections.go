package command

import (
	"iter"
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// This file has what the commands on several types of collection share. Each command checks
// its arguments and its keys' types in Valkey's order, so that of two faults it names the same.

// sized is any collection. Only a stream can exist with a length of 0.
type sized interface{ Len() int }

// An opener is the method of resolve.Keys for a type of collection.
type opener[C sized] func(k *resolve.Keys, key []byte) (C, error)

// with returns a command that begins by opening its key. run gets the arguments after the key.
func with[C sized](open opener[C], run func(c C, args [][]byte) reply.Value) Evaluator {
	return func(k *resolve.Keys, args [][]byte) (reply.Value, error) {
		c, err := open(k, args[1])
		if err != nil {
			return reply.Null, err
		}
		return run(c, args[2:]), nil
	}
}

func replyLen[C sized](c C, _ [][]byte) reply.Value { return reply.Int(c.Len()) }

// deleteMembers is HDEL, SREM and ZREM.
func deleteMembers[C interface{ Delete(member []byte) bool }](c C, members [][]byte) reply.Value {
	return countTrue(members, c.Delete)
}

// countTrue calls do with each of members, and replies with how often it has returned true.
func countTrue(members [][]byte, do func(member []byte) bool) reply.Value {
	n := 0
	for _, member := range members {
		if do(member) {
			n++
		}
	}
	return reply.Int(n)
}

// openEach opens all of keys, so that a wrong type is an error even where an earlier key settles the reply.
func openEach[C sized](k *resolve.Keys, open opener[C], keys [][]byte) ([]C, error) {
	all := make([]C, len(keys))
	for i, key := range keys {
		var err error
		if all[i], err = open(k, key); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// replace opens key as an empty collection, in place of whatever it holds.
func replace[C sized](k *resolve.Keys, open opener[C], key []byte) (C, error) {
	k.Remove(key)
	return open(k, key)
}

func sortByLen[C sized](collections []C) {
	slices.SortStableFunc(collections, func(a, b C) int { return a.Len() - b.Len() })
}

func appendMembers(items []reply.Value, members iter.Seq[[]byte]) []reply.Value {
	for member := range members {
		items = append(items, reply.Bulk(member))
	}
	return items
}

func bulkOrNull(value []byte, found bool) reply.Value {
	if !found {
		return reply.Null
	}
	return reply.Bulk(value)
}

// roomFor returns an empty slice for a reply of n items. A long one has to grow as it is filled,
// since the call may be ended for its size before then.
func roomFor(n int) []reply.Value { return make([]reply.Value, 0, min(n, 1024)) }
