package paged

import (
	"iter"
	"math"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

const (
	// For each byte to nominate, sampleRatio bytes are looked at, and the coldest
	// candidateRatio go before TinyLFU. Higher ratios choose better and take longer.
	sampleRatio    = 32
	candidateRatio = 4
	// minSample and minCandidates keep a choice when only a key or two are wanted.
	minSample     = 128
	minCandidates = 2 * candidateRatio
	// maxSample bounds the entries in a sample. One that is cut short gives up no more
	// than one byte in minSampleRatio.
	maxSample, minSampleRatio = 32 << 10, 4
	// maxCandidates bounds a selection, and so the size of the policy's maps.
	maxCandidates = 1024
	// TinyLFU is not told of reads of keys this hot. They are most of all reads, and
	// would make it forget the others sooner.
	hotHeat = 3
	// Heat is halved after this many reads per entry.
	readsPerCooling = 32
)

// evictor chooses cold keys. A page holds hot and cold keys alike, so it looks at
// keys: a hand sweeps the pages for the entries with the least heat, and
// Ristretto's TinyLFU, which also remembers reads of keys that were absent,
// decides which of these candidates go.
//
// A nil evictor counts nothing.
type evictor struct {
	store *Store
	// policy sees reads, but is empty between selections. TinyLFU shows its opinion
	// only by evicting, so a selection offers it more candidates than it has room for.
	policy   *ristretto.Cache[uint64, *candidate]
	counters int64
	evicted  evictedKeys
	// entries is how many visible ones the store had when the hand began its lap.
	entries int64

	// The hand is at this position of this copy.
	copy     int
	position kv.Position
	// reads counts since the last cooling lap of the hand.
	reads   int64
	cooling bool

	sample     []sampled
	candidates []candidate
}

type sampled struct {
	copy *segmentCopy
	page *page.Page
}

type candidate struct {
	copy   *segmentCopy
	entry  page.Entry
	hash   uint64
	size   int64
	chosen bool
}

func newEvictor(s *Store) (*evictor, error) {
	counters := countersFor(s.maxMemory)
	policy, err := newRistretto(counters, func(s *candidate) { s.chosen = true })
	if err != nil {
		return nil, err
	}
	return &evictor{store: s, policy: policy, counters: counters, evicted: newEvictedKeys(s.maxMemory / 64)}, nil
}

func (e *evictor) close() {
	if e != nil {
		e.policy.Close()
	}
}

func (e *evictor) used() int64 {
	if e == nil {
		return 0
	}
	return e.counters*counterCost + e.evicted.used()
}

// count notes a read of the key with this hash and heat. An absent key has none.
func (e *evictor) count(hash uint64, heat int) {
	if e == nil {
		return
	}
	if e.reads++; heat < hotHeat {
		e.policy.Get(hash)
	}
}

// warm notes a use of an entry.
func (e *evictor) warm(p *page.Page, i int) {
	if e != nil {
		p.Warm(i)
	}
}

// warmIfEvicted warms the last entry of p, which is new, if its key was evicted lately.
func (e *evictor) warmIfEvicted(p *page.Page, hash uint64) {
	if e != nil && e.evicted.has(hash) {
		p.Warm(p.Len() - 1)
	}
}

func (e *evictor) nominate(wanted int64, sampler store.Sampler, yield func(store.Copy, kv.Entry)) (more bool) {
	if size, whole := e.sweep(min(wanted, e.store.maxMemory)*sampleRatio, sampler); !whole && wanted > size/minSampleRatio {
		wanted, more = size/minSampleRatio, true
	}
	for heat := 0; heat <= page.MaxHeat && wanted > 0; heat++ {
		wanted = e.nominateAt(heat, wanted, sampler, yield)
	}
	clear(e.sample)
	e.sample = e.sample[:0]
	return more
}

// sweep moves the hand over about so many bytes of pages, but over none twice,
// and makes them the sample. It returns their weight, and false if it was cut short.
func (e *evictor) sweep(bytes int64, sampler store.Sampler) (size int64, whole bool) {
	copies := e.store.copies
	if len(copies) == 0 {
		return 0, true
	}
	if e.entries == 0 {
		e.countEntries()
	}
	e.copy %= len(copies)
	began, entries, seen, skips := e.position, 0, 0, maxSkipped
	for step := 0; step <= len(copies); step++ {
		c, stop := copies[e.copy], kv.End
		if step == len(copies) {
			stop = began
		}
		for open := c.Len() > 0 && sampler.Eligible(c); open && e.position < stop; {
			x, end := c.table.find(e.position)
			if size >= bytes && entries >= minSample || end > stop {
				return size, true
			}
			if x.hidden && skips > 0 {
				e.position = min(c.table.skipHidden(e.position, &skips), stop)
				continue
			}
			if seen >= maxSample || x.hidden || !sampler.AtHand(c, e.position) {
				return size, false
			}
			p := c.peek(x)
			if e.cooling {
				p.Cool()
			}
			e.sample = append(e.sample, sampled{c, p})
			weight, visible := x.size, p.Len()
			if c.table.others != nil {
				weight, visible = weighPage(p, sampler)
			}
			size, entries, seen, e.position = size+weight, entries+visible, seen+p.Len(), end
		}
		if step < len(copies) {
			e.nextCopy()
		}
	}
	return size, true
}

// weigh returns the bytes that evicting an entry would free.
func weigh(r page.Entry, sampler store.Sampler) int64 {
	if r.Type() == kv.String {
		return int64(r.Size())
	}
	return int64(r.Size()) + sampler.TreeSize(r.Unpack())
}

// weighPage returns the weight and the number of the entries that may be evicted.
func weighPage(p *page.Page, sampler store.Sampler) (weight int64, visible int) {
	for i := range p.Len() {
		if !p.Space(i).Hidden() {
			weight, visible = weight+weigh(p.At(i), sampler), visible+1
		}
	}
	return weight, visible
}

func (e *evictor) nextCopy() {
	e.copy, e.position = (e.copy+1)%len(e.store.copies), 0
	if e.copy > 0 {
		return
	}
	e.countEntries()
	if e.cooling = e.reads > e.entries*readsPerCooling; e.cooling {
		e.reads = 0
	}
}

func (e *evictor) countEntries() {
	e.entries = 0
	for _, c := range e.store.copies {
		e.entries += c.table.visible()
	}
}

// nominateAt nominates sampled entries of one heat, and returns the bytes that
// are still wanted.
func (e *evictor) nominateAt(heat int, wanted int64, sampler store.Sampler, yield func(store.Copy, kv.Entry)) int64 {
	var cold, count int64
	for _, r := range e.sampledAt(heat) {
		cold, count = cold+weigh(r, sampler), count+1
	}
	if cold == 0 {
		return wanted
	}
	// The candidates are spread over the whole sample. Were a few pages to lose many entries
	// each, they would shrink and grow again, and leave holes all over the heap.
	share := min(float64(wanted)/float64(cold), 1)
	offered := min(max(share*candidateRatio, minCandidates/float64(count)), 1)

	var gathered, owed float64
	decide := func() {
		toEvict := min(int64(math.Ceil(gathered*share/offered)), max(wanted, 0))
		wanted -= e.choose(int64(gathered)-toEvict, yield)
		gathered = 0
	}
	for c, r := range e.sampledAt(heat) {
		size := float64(weigh(r, sampler))
		if owed += offered * size; owed <= 0 {
			continue
		}
		e.candidates = append(e.candidates, candidate{copy: c, entry: r, hash: e.store.hash(r.Key()), size: int64(size)})
		if owed, gathered = owed-size, gathered+size; len(e.candidates) == maxCandidates {
			decide()
		}
	}
	decide()
	return wanted
}

func (e *evictor) sampledAt(heat int) iter.Seq2[*segmentCopy, page.Entry] {
	return func(yield func(*segmentCopy, page.Entry) bool) {
		for _, s := range e.sample {
			for i := range s.page.Len() {
				if s.page.Heat(i) == heat && !s.page.Space(i).Hidden() && !yield(s.copy, s.page.At(i)) {
					return
				}
			}
		}
	}
}

// choose lets TinyLFU keep up to kept bytes of the candidates. It yields the others
// and returns their size.
func (e *evictor) choose(kept int64, yield func(store.Copy, kv.Entry)) (chosen int64) {
	if kept > 0 {
		e.policy.UpdateMaxCost(kept)
		for i := range e.candidates {
			s := &e.candidates[i]
			set(e.policy, s.hash, s, s.size)
		}
		e.policy.Wait()
	}
	for i := range e.candidates {
		if s := &e.candidates[i]; s.chosen || kept == 0 {
			chosen += s.size
			e.evicted.add(s.hash, e.entries)
			yield(s.copy, s.entry.Unpack())
		} else {
			e.policy.Del(s.hash)
		}
	}
	clear(e.candidates)
	e.candidates = e.candidates[:0]
	return chosen
}
