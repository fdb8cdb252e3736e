package system

import (
	"bytes"
	"context"
	"runtime"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pushgrid/pushgrid/tests/bench/load"
)

// Ristretto is the library used the plain way, with one item per key, in this process.
type Ristretto struct {
	cache *ristretto.Cache[[]byte, []byte]
}

// NewRistretto returns a cache whose live heap is about so many bytes once it is
// full of values like those of data.
func NewRistretto(ctx context.Context, data load.Dataset, memory int64) (*Ristretto, error) {
	// What an item costs beside its value is found by filling a small cache.
	const items = 50_000
	before := liveHeap()
	trial, err := ristrettoOf(items)
	if err != nil {
		return nil, err
	}
	defer trial.Close()
	sets := make([]load.Command, 1000)
	for i := 0; i < items; i += len(sets) {
		for n := range sets {
			sets[n] = data.Set(i+n, 0)
		}
		trial.Do(ctx, sets...)
	}
	return ristrettoOf(memory * items / (liveHeap() - before))
}

func ristrettoOf(items int64) (*Ristretto, error) {
	cache, err := ristretto.NewCache(&ristretto.Config[[]byte, []byte]{
		MaxCost: items, IgnoreInternalCost: true,
		NumCounters: 10 * items, BufferItems: 64, // as its documentation advises
	})
	return &Ristretto{cache}, err
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // pools are emptied by the second
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Do makes it a [load.Cache]. It waits for its writes, so that none is dropped for haste.
func (r *Ristretto) Do(_ context.Context, cmds ...load.Command) []load.Reply {
	replies := make([]load.Reply, len(cmds))
	for i, cmd := range cmds {
		if cmd.Verb == load.Set {
			r.cache.Set(cmd.Key, bytes.Clone(cmd.Value), 1)
		} else {
			replies[i].Value, _ = r.cache.Get(cmd.Key)
		}
	}
	r.cache.Wait()
	return replies
}

// Close frees the cache.
func (r *Ristretto) Close() { r.cache.Close() }
