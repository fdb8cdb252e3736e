package paged

import (
	"math"
	"math/bits"

	"github.com/dgraph-io/ristretto/v2"

	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// What things take on the heap, on average, beyond the pages' bytes.
const (
	copyCost     = 152
	extentCost   = 56
	residentCost = 112
	// indexCost is a page's share of Ristretto's maps, which never shrink.
	indexCost = 128
	// counterCost is one of TinyLFU's counters with its share of the doorkeeper.
	counterCost = 4
)

const (
	// New pages are handed to Ristretto once there are so many, or they are so
	// large. More would make the wait for Ristretto rarer but longer.
	insertPages = 128
	insertBytes = 1 << 20
	// usesPerBatch is how many reads Ristretto gathers before it wakes its policy.
	usesPerBatch = 256

	minCounters, maxCounters = 1 << 10, 1 << 24
	unlimited                = math.MaxInt64 / 2
)

// resident is a page in memory.
type resident struct {
	page.Page
	id    uint64
	owner *table
	// cost is what the page is charged at, or 0 once it is forgotten.
	cost int64
	// journaled is what it adds to the backlog of the next commit, if it is in that.
	journaled int64
	// sibling is the next page that lies in the same borrowed buffer, if this one does.
	// One of them is charged the buffer's slack.
	sibling *resident
	slack   int64
	// pins counts the reasons to keep the page whatever Ristretto thinks of it.
	pins int32
	// queued says that the page waits for Ristretto, and cached that it is there.
	queued, cached bool
}

func (r *resident) live() bool { return r.cost != 0 && !r.owner.dropped }

func (r *resident) footprint() int64 { return int64(r.Footprint()) + r.slack + residentCost }

// account is memory in use.
type account struct {
	// pageBytes is the cost of so many residents, and otherBytes all the rest.
	residents, pageBytes, otherBytes int64
}

func (a *account) add(b account) {
	a.residents += b.residents
	a.pageBytes += b.pageBytes
	a.otherBytes += b.otherBytes
}

// cache keeps the pages in Ristretto, and the account of memory.
//
// Ristretto inserts on another goroutine and may refuse. So a new page is pinned
// here until insertIfDue inserts a batch and waits for the outcome. Since only inserts
// evict, no page that Ristretto has disappears at any other time.
type cache struct {
	pages *ristretto.Cache[uint64, *resident]
	// limit is the memory for pages and tables if pages are on disk too, or unlimited.
	limit    int64
	counters int64

	pinned      map[uint64]*resident
	queue       []*resident
	queuedBytes int64
	// evicted belongs to Ristretto's goroutine while insertQueued waits for it.
	evicted []*resident

	// latest has the pages that were last looked up, by their ids' low bits, unless the
	// cache evicts. Most are wanted again at once, by the same call.
	latest [1024]*resident

	lastID uint64
	// account is the sum of all tables' accounts and of what belongs to none.
	account
	mostResidents int64
}

func newCache(limit int64) (*cache, error) {
	c := &cache{limit: limit, counters: minCounters, pinned: map[uint64]*resident{}}
	if c.evicts() {
		c.counters = countersFor(limit)
	}
	c.otherBytes = c.counters * counterCost
	var err error
	c.pages, err = newRistretto(c.counters, func(r *resident) { c.evicted = append(c.evicted, r) })
	return c, err
}

// countersFor sizes a TinyLFU at 1/64 of memory or less. Ristretto would round
// anything but a power of two up.
func countersFor(memory int64) int64 {
	return powerOfTwoWithin(min(max(memory/64/counterCost, minCounters), maxCounters))
}

func powerOfTwoWithin(n int64) int64 { return 1 << (bits.Len64(uint64(n)) - 1) }

// newRistretto returns a cache without a limit that tells lost of each item which
// it evicts or rejects.
func newRistretto[V any](counters int64, lost func(*V)) (*ristretto.Cache[uint64, *V], error) {
	report := func(item *ristretto.Item[*V]) {
		if item.Value != nil { // Nil if it was deleted meanwhile, or sampled twice.
			lost(item.Value)
		}
	}
	return ristretto.NewCache(&ristretto.Config[uint64, *V]{
		NumCounters:        counters,
		MaxCost:            unlimited,
		BufferItems:        usesPerBatch,
		IgnoreInternalCost: true,
		OnEvict:            report,
		OnReject:           report,
		// An odd factor spreads serial numbers, and maps no two keys to one.
		KeyToHash: func(key uint64) (uint64, uint64) { return key * 0x9e3779b97f4a7c15, 0 },
	})
}

// set queues an insert, waiting for room in Ristretto's queue if need be.
func set[V any](r *ristretto.Cache[uint64, *V], key uint64, value *V, cost int64) {
	if r.Set(key, value, cost) {
		return
	}
	if r.Wait(); !r.Set(key, value, cost) {
		panic("paged: the store was used after Close")
	}
}

func (c *cache) evicts() bool { return c.limit != unlimited }

func (c *cache) used() int64 { return c.pageBytes + c.otherBytes + c.mostResidents*indexCost }

func (c *cache) newID() uint64 {
	c.lastID++
	return c.lastID
}

// get returns a page if it is in memory. Either way it counts as a use.
func (c *cache) get(id uint64) *resident {
	latest := c.latestSlot(id)
	if r := *latest; r != nil && r.id == id {
		return r
	}
	r, ok := c.pages.Get(id)
	if !ok {
		return c.pinned[id]
	}
	if !c.evicts() {
		*latest = r
	}
	return r
}

func (c *cache) latestSlot(id uint64) **resident { return &c.latest[id%uint64(len(c.latest))] }

// has reports whether a page is in memory. It does not count as a use.
func (c *cache) has(id uint64) bool {
	if _, ok := c.pages.GetTTL(id); ok {
		return true
	}
	return c.pinned[id] != nil
}

// peek is get, except that a page which is not in memory gains no popularity.
func (c *cache) peek(id uint64) *resident {
	if c.evicts() {
		if _, ok := c.pages.GetTTL(id); !ok {
			return c.pinned[id]
		}
	}
	return c.get(id)
}

// add takes in a page of owner's.
func (c *cache) add(owner *table, id uint64, p page.Page) *resident {
	r := c.addUncached(owner, id, p)
	c.enqueue(r)
	return r
}

// addUncached takes in a page that is to stay only while the caller pins it.
func (c *cache) addUncached(owner *table, id uint64, p page.Page) *resident {
	r := &resident{Page: p, id: id, owner: owner}
	r.cost = r.footprint()
	c.charge(owner, account{residents: 1, pageBytes: r.cost})
	c.mostResidents = max(c.mostResidents, c.residents)
	return r
}

// recharge brings the account up to date after r has changed.
func (c *cache) recharge(r *resident) {
	cost := r.footprint()
	if cost == r.cost {
		return
	}
	c.charge(r.owner, account{pageBytes: cost - r.cost})
	r.cost = cost
	if c.evicts() {
		c.enqueue(r) // Ristretto makes room for inserts only, not for growth.
	}
}

func (c *cache) charge(owner *table, change account) {
	owner.account.add(change)
	c.account.add(change)
}

func (c *cache) enqueue(r *resident) {
	if !r.queued {
		r.queued = true
		c.pin(r)
		c.queue = append(c.queue, r)
		c.queuedBytes += r.cost
	}
}

// pin keeps r in memory until unpin.
func (c *cache) pin(r *resident) {
	r.pins++
	c.pinned[r.id] = r
}

func (c *cache) unpin(r *resident) {
	if r.pins--; r.pins == 0 {
		delete(c.pinned, r.id)
		c.forgetIfLost(r)
	}
}

// remove takes out a page whose id will not be used again.
func (c *cache) remove(r *resident) {
	c.uncache(r)
	c.forget(r)
}

func (c *cache) uncache(r *resident) {
	if r.cached {
		*c.latestSlot(r.id) = nil
		c.pages.Del(r.id)
		r.cached = false
	}
}

func (c *cache) forgetIfLost(r *resident) {
	if r.pins == 0 && !r.cached {
		c.forget(r)
	}
}

func (c *cache) forget(r *resident) {
	if r.live() {
		c.charge(r.owner, account{residents: -1, pageBytes: -r.cost})
		r.cost = 0
	}
}

// drop writes off all of t at once. The cleaner takes its pages out of Ristretto.
func (c *cache) drop(t *table) {
	t.dropped = true
	clear(c.latest[:])
	c.account.add(account{-t.account.residents, -t.account.pageBytes, -t.account.otherBytes})
	c.insertQueued()
}

// insertIfDue inserts the queued pages if they are many. The caller must not be using a page.
func (c *cache) insertIfDue() {
	if len(c.queue) >= insertPages || c.queuedBytes >= min(insertBytes, c.limit/16) {
		c.insertQueued()
	}
}

// insertIfHarmless is insertIfDue for the middle of a call, whose pages must stay at hand.
func (c *cache) insertIfHarmless() {
	if !c.evicts() {
		c.insertIfDue()
	}
}

func (c *cache) insertQueued() {
	if len(c.queue) == 0 {
		return
	}
	// All deletes come first, so that an eviction is always of the page's last insert.
	for _, r := range c.queue {
		c.uncache(r)
	}
	if c.evicts() {
		overhead := c.used() - c.pageBytes
		c.pages.UpdateMaxCost(max(c.limit-overhead, c.limit/8))
	}
	for _, r := range c.queue {
		if r.live() {
			r.cached = true
			set(c.pages, r.id, r, r.cost)
		}
	}
	c.pages.Wait()
	for _, r := range c.evicted {
		r.cached = false
		c.forgetIfLost(r)
	}
	for _, r := range c.queue {
		r.queued = false
		c.unpin(r)
	}
	clear(c.evicted)
	clear(c.queue)
	c.evicted, c.queue, c.queuedBytes = c.evicted[:0], c.queue[:0], 0
}
