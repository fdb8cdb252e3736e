package sim

import (
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// For going cold, a table is cut into a few equal pages.
const (
	coldPages = 4
	pageWidth = kv.End / coldPages
)

// coldness says which pages of a store are not at hand.
type coldness struct {
	// share is the chance that a page is cold.
	share float64
	// Which pages are cold is drawn anew in each round, whenever the real store's could change.
	round uint64
	draw  func(chance float64) bool
	// misused is told when a cold page is used while that is forbidden.
	misused   func(segment int)
	forbidden bool
}

// pageState is whether a page is cold in a round, unless it is pinned.
type pageState struct {
	round uint64
	cold  bool
	pins  int
}

// cold is never true of an empty page.
func (t *table) cold(at kv.Position) bool {
	c := &t.store.coldness
	if c.share == 0 || at >= kv.End {
		return false
	}
	page := &t.pages[at/pageWidth]
	if page.round != c.round {
		page.round, page.cold = c.round, c.draw(c.share)
	}
	if !page.cold || page.pins > 0 {
		return false
	}
	first := t.first(at / pageWidth * pageWidth)
	next := t.first((at/pageWidth + 1) * pageWidth)
	return first < next
}

// use notes that the page at a position is read or changed. It then stays at hand for the round.
func (t *table) use(at kv.Position) {
	c := &t.store.coldness
	if c.share == 0 || !c.forbidden || at >= kv.End {
		return
	}
	if t.cold(at) {
		c.misused(t.segment)
	}
	t.warm(at)
}

func (t *table) warm(at kv.Position) {
	page := &t.pages[at/pageWidth]
	page.round, page.cold = t.store.round, false
}

func (t *table) Cold(space kv.Space, key []byte) (kv.Position, bool) {
	at := t.Position(space, key)
	return at, t.cold(at)
}

func (t *table) AtHand(from kv.Position, _ int) bool { return !t.cold(from) }

func (t *table) Fetch() store.Fetch { return &fetch{table: t} }

// fetch implements store.Fetch, and reads one page in each step.
type fetch struct {
	table          *table
	wanted, pinned []kv.Position
	reading        bool
}

func (f *fetch) Add(at kv.Position)             { f.wanted = append(f.wanted, at) }
func (f *fetch) AddRun(from kv.Position, _ int) { f.Add(from) }

func (f *fetch) Step() (read func()) {
	f.table.store.round++
	for ; len(f.wanted) > 0; f.wanted, f.reading = f.wanted[1:], false {
		at := f.wanted[0]
		if !f.reading && f.table.cold(at) {
			f.reading = true
			return func() {}
		}
		f.table.pages[at/pageWidth].pins++
		f.pinned = append(f.pinned, at)
	}
	return nil
}

func (f *fetch) Release() {
	for _, at := range f.pinned {
		f.table.pages[at/pageWidth].pins--
	}
	f.pinned = nil
}

// forbidCold has misused told of any cold page that is used within step. The simulator's
// own checks, between steps, may read what they like.
func (c *coldness) forbidCold(step func()) {
	outer := c.forbidden
	c.forbidden = true
	step()
	c.forbidden = outer
}

func (p *process) usedColdPage(segment int) {
	p.world.fail("%s waits for the disk within a step, for segment %d", p.Name, segment)
}
