package chain

import (
	"bytes"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// gatherAbove returns the number of cold keys whose pages would take too much memory.
func (s *Set) gatherAbove() int { return int(min(s.MaxMemory/8/largestPage+1, 1024)) }

const largestPage = 16 << 10

// gathering is the fetch of a read with very many keys. It brings a few pages to hand at
// a time, and keeps only the entries that the read wants. The read then runs against it.
type gathering struct {
	store.Copy
	replica *Replica
	// keys are yet to be gathered. The first batch of them are on their way.
	keys  [][]byte
	batch int
	pages store.Fetch
	// entries is nil for a key that is absent. A change to a key takes it out.
	entries map[string]*kv.Entry
	bytes   int
}

func (r *Replica) gather(ops []kv.Op) *gathering {
	g := &gathering{Copy: r.Copy, replica: r, pages: r.Fetch(), entries: map[string]*kv.Entry{}}
	for i := range ops {
		g.keys = append(g.keys, bytes.Clone(ops[i].Key))
	}
	r.gatherings = append(r.gatherings, g)
	return g
}

// Step implements store.Fetch.
func (g *gathering) Step() (read func()) {
	if read = g.pages.Step(); read != nil || len(g.keys) == 0 {
		return read
	}
	for _, key := range g.keys[:g.batch] {
		g.keep(key)
	}
	g.pages.Release()
	if g.keys = g.keys[g.batch:]; g.bytes > kv.MaxCallSize {
		g.keys = nil // The read will be refused, unless it wants no values.
	}
	g.pages, g.batch = g.Fetch(), min(len(g.keys), g.replica.set.gatherAbove())
	for _, key := range g.keys[:g.batch] {
		g.pages.AddRun(g.Position(kv.MainSpace, key), 0)
	}
	return func() {}
}

func (g *gathering) keep(key []byte) {
	if _, cold := g.Cold(kv.MainSpace, key); cold || g.bytes > kv.MaxCallSize {
		return
	}
	var kept *kv.Entry
	if e, found := g.Peek(kv.MainSpace, key); found {
		e.Key, e.Value = key, bytes.Clone(e.Value)
		kept, g.bytes = &e, g.bytes+len(e.Value)
	}
	g.entries[string(key)] = kept
}

// Add implements store.Fetch, for keys that have changed since they were gathered.
func (g *gathering) Add(at kv.Position) { g.pages.Add(at) }

// AddRun implements store.Fetch.
func (g *gathering) AddRun(from kv.Position, bytes int) { g.pages.AddRun(from, bytes) }

// Release implements store.Fetch.
func (g *gathering) Release() {
	g.pages.Release()
	g.replica.gatherings = slices.DeleteFunc(g.replica.gatherings, func(other *gathering) bool { return other == g })
}

// Cold implements resolve.Source.
func (g *gathering) Cold(space kv.Space, key []byte) (kv.Position, bool) {
	if _, kept := g.entries[string(key)]; kept && space == kv.MainSpace {
		return 0, false
	}
	return g.Copy.Cold(space, key)
}

// Get implements resolve.Source. Such a read makes no key popular.
func (g *gathering) Get(space kv.Space, key []byte) (kv.Entry, bool) { return g.Peek(space, key) }

// Peek implements resolve.Source.
func (g *gathering) Peek(space kv.Space, key []byte) (kv.Entry, bool) {
	switch e, kept := g.entries[string(key)]; {
	case !kept || space != kv.MainSpace:
		return g.Copy.Peek(space, key)
	case e == nil:
		return kv.Entry{}, false
	default:
		return *e, true
	}
}
