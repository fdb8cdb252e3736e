package paged

import (
	"github.com/dgraph-io/ristretto/v2"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

const (
	// For each byte to nominate, sampleRatio bytes are looked at, and the coldest
	// suspectRatio go before TinyLFU. It remembers more than heat does, so it gets a wide choice.
	sampleRatio  = 8
	suspectRatio = 4
	// minSample and minSuspects keep a choice when only a key or two are wanted.
	minSample   = 128
	minSuspects = 2 * suspectRatio
	// maxSuspects bounds a trial, and so the size of the judge's maps.
	maxSuspects = 1024
	// TinyLFU is not told of reads of keys this hot. They are most of all reads, and
	// would make it forget the others sooner.
	aboveSuspicion = 3
	// Heat is halved after this many reads per entry.
	readsPerCooling = 32
)

// evictor chooses cold keys. A page holds hot and cold keys alike, so it judges
// keys: a hand sweeps the pages for the records with the least heat, and
// Ristretto's TinyLFU, which also remembers reads of keys that were absent,
// decides which of these suspects go.
//
// A nil evictor counts nothing.
type evictor struct {
	store *Store
	// judge sees reads, but is empty between trials. TinyLFU shows its opinion
	// only by evicting, so a trial offers it more suspects than it has room for.
	judge    *ristretto.Cache[uint64, *suspect]
	counters int64

	// The hand is at this position of this copy.
	copy     int
	position kv.Position
	// reads counts since the last cooling lap of the hand.
	reads   int64
	cooling bool

	sample   []sampled
	suspects []suspect
}

type sampled struct {
	copy *segmentCopy
	page *page.Page
}

type suspect struct {
	copy      *segmentCopy
	key       []byte
	hash      uint64
	size      int64
	convicted bool
}

func newEvictor(s *Store) (*evictor, error) {
	// TinyLFU forgets half at every so many reads as it has counters. The keys at the edge
	// of a cache are read rarely, so a long memory gains more hits than its bytes would.
	counters := countersWithin(s.maxMemory / 16)
	judge, err := newRistretto(counters, func(s *suspect) { s.convicted = true })
	if err != nil {
		return nil, err
	}
	return &evictor{store: s, judge: judge, counters: counters}, nil
}

func (e *evictor) close() {
	if e != nil {
		e.judge.Close()
	}
}

func (e *evictor) used() int64 {
	if e == nil {
		return 0
	}
	return e.counters * counterCost
}

// count notes a read of the key with this hash and heat. An absent key has none.
func (e *evictor) count(hash uint64, heat int) {
	if e == nil {
		return
	}
	if e.reads++; heat < aboveSuspicion {
		e.judge.Get(hash)
	}
}

// warm notes a use of a record.
func (e *evictor) warm(p *page.Page, i int) {
	if e != nil {
		p.Warm(i)
	}
}

func (e *evictor) nominate(wanted int64, eligible func(store.Copy) bool, yield func(store.Copy, []byte)) {
	// The second bound is for pages on disk, which are read into memory for this.
	memory := e.store.maxMemory
	goal := min(wanted, memory) * sampleRatio
	if e.store.Durable() {
		goal = min(goal, memory/8)
	}
	e.sweep(goal, eligible)
	for heat := 0; heat <= page.MaxHeat && wanted > 0; heat++ {
		wanted = e.nominateAt(heat, wanted, yield)
	}
	clear(e.sample)
	e.sample = e.sample[:0]
}

// sweep moves the hand over about so many bytes of pages, but over none twice,
// and makes them the sample.
func (e *evictor) sweep(bytes int64, eligible func(store.Copy) bool) {
	copies := e.store.copies
	if len(copies) == 0 {
		return
	}
	e.copy %= len(copies)
	began, records := e.position, 0
	for step := 0; step <= len(copies); step++ {
		c, stop := copies[e.copy], kv.End
		if step == len(copies) {
			stop = began
		}
		for open := c.Len() > 0 && eligible(c); open && e.position < stop; {
			f, end := c.table.find(e.position)
			if bytes <= 0 && records >= minSample || end > stop {
				return
			}
			p := c.peek(f)
			if e.cooling {
				p.Cool()
			}
			e.sample = append(e.sample, sampled{c, p})
			bytes, records, e.position = bytes-f.size, records+p.Len(), end
		}
		if step < len(copies) {
			e.nextCopy()
		}
	}
}

func (e *evictor) nextCopy() {
	e.copy, e.position = (e.copy+1)%len(e.store.copies), 0
	if e.copy > 0 {
		return
	}
	var entries int64
	for _, c := range e.store.copies {
		entries += c.table.count
	}
	if e.cooling = e.reads > entries*readsPerCooling; e.cooling {
		e.reads = 0
	}
}

// nominateAt nominates sampled records of one heat, and returns the bytes that
// are still wanted.
func (e *evictor) nominateAt(heat int, wanted int64, yield func(store.Copy, []byte)) int64 {
	// spare is how much of this heat can stay.
	spare := -wanted
	for _, s := range e.sample {
		for i := range s.page.Len() {
			if s.page.Heat(i) == heat {
				spare += int64(s.page.At(i).Size())
			}
		}
		if spare/(suspectRatio-1) >= wanted {
			break
		}
	}
	var gathered int64
	try := func() {
		pardoned := max(min(spare, gathered-min(wanted, gathered/suspectRatio)), 0)
		convicted := e.try(pardoned, yield)
		wanted, spare, gathered = wanted-convicted, spare-(gathered-convicted), 0
	}
	for _, s := range e.sample {
		for i := range s.page.Len() {
			if s.page.Heat(i) != heat {
				continue
			}
			r := s.page.At(i)
			e.suspects = append(e.suspects, suspect{copy: s.copy, key: r.Key(), size: int64(r.Size())})
			gathered += int64(r.Size())
			if n := len(e.suspects); n == maxSuspects || n >= minSuspects && gathered/suspectRatio >= wanted {
				if try(); wanted <= 0 {
					return wanted
				}
			}
		}
	}
	try()
	return wanted
}

// try lets TinyLFU keep up to pardoned bytes of the suspects. It yields the others
// and returns their size.
func (e *evictor) try(pardoned int64, yield func(store.Copy, []byte)) (convicted int64) {
	if pardoned > 0 {
		e.judge.UpdateMaxCost(pardoned)
		for i := range e.suspects {
			s := &e.suspects[i]
			s.hash = e.store.hash(s.key)
			set(e.judge, s.hash, s, s.size)
		}
		e.judge.Wait()
	}
	for i := range e.suspects {
		if s := &e.suspects[i]; s.convicted || pardoned == 0 {
			convicted += s.size
			yield(s.copy, s.key)
		} else {
			e.judge.Del(s.hash)
		}
	}
	clear(e.suspects)
	e.suspects = e.suspects[:0]
	return convicted
}
