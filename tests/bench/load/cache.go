package load

import (
	"context"
	"math/rand/v2"
)

// Cache is a store that may drop keys.
type Cache interface {
	// Do is as [Client.Do], for Get and Set.
	Do(ctx context.Context, cmds ...Command) []Reply
}

// Trace is a fixed sequence of requests to a cache, whose popularity follows
// Zipf's law.
type Trace struct {
	data   Dataset
	random *rand.Rand
	scans  bool
	// scanned counts the keys that scans have asked for.
	scanned int
}

// NewTrace starts the sequence. With scans, the last quarter of each part asks for
// keys that are never asked for again.
func NewTrace(data Dataset, scans bool) *Trace {
	return &Trace{data: data, random: rand.New(rand.NewPCG(1, 2)), scans: scans}
}

// next returns the key of a request that comes at some point of a part, from 0 to 1.
func (t *Trace) next(point float64) int {
	if t.scans && point >= 0.75 {
		t.scanned++
		return t.data.Keys + t.scanned
	}
	return zipf(t.data.Keys, t.random.Float64())
}

// Play makes the next part of the trace, a request for every five keys of the
// dataset. It stores each key that is missed, and returns the share that hit.
func (t *Trace) Play(ctx context.Context, cache Cache) (hitRatio float64, err error) {
	const depth = 200
	keys, gets := make([]int, depth), make([]Command, depth)
	var sets []Command
	requests, made, missed := t.data.Keys/5, 0, 0
	for ; made < requests; made += depth {
		for n := range keys {
			keys[n] = t.next(float64(made) / float64(requests))
			gets[n] = Command{Verb: Get, Key: t.data.Key(keys[n])}
		}
		sets = sets[:0]
		for n, reply := range cache.Do(ctx, gets...) {
			if reply.Err != nil {
				return 0, reply.Err
			}
			if reply.Value == nil {
				sets = append(sets, t.data.Set(keys[n], 0))
			}
		}
		if err := FirstError(cache.Do(ctx, sets...)); err != nil {
			return 0, err
		}
		missed += len(sets)
	}
	return 1 - float64(missed)/float64(made), nil
}
