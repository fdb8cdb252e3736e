package paged

import (
	"slices"
	"sort"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// groupSize bounds the extents that one split or merge has to shift.
const groupSize = 128

// extent stands for the positions from start up to the next extent's. It is all
// that stays in memory of a page that is only on disk.
type extent struct {
	// id is the page's key in the cache. An extent without entries has no page.
	id uint64
	// due is at or before the page's earliest deadline. Finding that anew at each change
	// would take a pass over the page, so only Expired does. size is its packed size.
	due, size int64
	start     uint32
	count     uint32
	// patched is the size of the patches after the page's image on disk, or stale.
	patched int32
	// hidden says that the page has only hidden entries, as most have beside a large collection.
	hidden bool
}

func emptyExtent(start kv.Position) extent { return extent{start: uint32(start), due: page.Never} }

func (x *extent) from() kv.Position { return kv.Position(x.start) }

// group is a run of extents.
type group struct {
	extents []extent
	// from is that of the first. A search of the groups so touches none of their extents.
	from kv.Position
	// due is at or before that of every extent.
	due int64
}

// table is a copy's extents in order of position, in two levels so that no change
// takes long however large the copy. Once it has an extent, its first starts at 0.
// Inserting or removing an extent invalidates pointers to the others.
type table struct {
	groups []group
	// due is at or before that of every extent.
	due         int64
	count, size int64
	// others counts the entries of each key space but the main one.
	others  map[kv.Space]int64
	account account
	// dropped tells the cache that the pages which it still has are garbage.
	dropped bool
}

func newTable() *table { return &table{due: page.Never} }

func (t *table) empty() bool { return len(t.groups) == 0 }

// countIn notes that a key space has gained or lost entries.
func (t *table) countIn(space kv.Space, entries int64) {
	if space == kv.MainSpace {
		return
	}
	if t.others == nil {
		t.others = map[kv.Space]int64{}
	}
	t.others[space] += entries
}

func (t *table) entriesIn(space kv.Space) int64 {
	if space != kv.MainSpace {
		return t.others[space]
	}
	count := t.count
	for _, other := range t.others {
		count -= other
	}
	return count
}

// visible returns the number of entries that are not hidden.
func (t *table) visible() int64 {
	count := t.count
	for space, entries := range t.others {
		if space.Hidden() {
			count -= entries
		}
	}
	return count
}

// maxSkipped bounds the extents that one walk or sample passes over as hidden.
const maxSkipped = 64 << 10

// skipHidden returns the first position from pos on whose extent is not hidden, unless it has
// to pass more extents than are left in its budget.
func (t *table) skipHidden(pos kv.Position, budget *int) kv.Position {
	for s, i := t.locate(pos); s < len(t.groups); s, i = s+1, 0 {
		for extents := t.groups[s].extents; i < len(extents); i++ {
			if !extents[i].hidden || *budget <= 0 {
				return max(pos, extents[i].from())
			}
			*budget--
		}
	}
	return kv.End
}

// locate returns the group and the index in it of the extent that covers pos.
func (t *table) locate(pos kv.Position) (s, i int) {
	s, i = t.guess(pos)
	extents := t.groups[s].extents
	for extents[i].from() > pos {
		i--
	}
	for i+1 < len(extents) && extents[i+1].from() <= pos {
		i++
	}
	return s, i
}

// guess is like locate, but may be off by a few extents. Positions are hashes, so a guess
// in proportion is close, and touches less memory than a binary search.
func (t *table) guess(pos kv.Position) (s, i int) {
	s = sort.Search(len(t.groups)-1, func(s int) bool { return t.groups[s+1].from > pos })
	g := &t.groups[s]
	return s, int((pos - g.from) * kv.Position(len(g.extents)) / (t.groupEnd(s) - g.from))
}

func (t *table) groupEnd(s int) kv.Position {
	if s+1 == len(t.groups) {
		return kv.End
	}
	return t.groups[s+1].from
}

// find returns the extent that covers pos, and the position after its last.
func (t *table) find(pos kv.Position) (x *extent, end kv.Position) {
	s, i := t.locate(pos)
	extents := t.groups[s].extents
	if i+1 < len(extents) {
		return &extents[i], extents[i+1].from()
	}
	return &extents[i], t.groupEnd(s)
}

// insert adds an empty extent, which takes over the positions from start on from
// the extent that covered them.
func (t *table) insert(start kv.Position) {
	if t.empty() {
		t.groups = []group{{extents: []extent{emptyExtent(start)}, from: start, due: page.Never}}
		return
	}
	s, i := t.locate(start)
	g := &t.groups[s]
	g.extents = slices.Insert(g.extents, i+1, emptyExtent(start))
	if len(g.extents) == groupSize {
		upper := group{extents: slices.Clone(g.extents[groupSize/2:]), from: g.extents[groupSize/2].from(), due: g.due}
		g.extents = slices.Clone(g.extents[:groupSize/2])
		t.groups = slices.Insert(t.groups, s+1, upper)
	}
}

// remove takes out the empty extent at start. The one before takes its positions.
func (t *table) remove(start kv.Position) {
	s, i := t.locate(start)
	g := &t.groups[s]
	g.extents = slices.Delete(g.extents, i, i+1)
	if len(g.extents) == 0 {
		t.groups = slices.Delete(t.groups, s, s+1)
		return
	}
	if g.from = g.extents[0].from(); len(g.extents) < cap(g.extents)/4 {
		g.extents = slices.Clone(g.extents)
	}
}

// describe sets what x says of its page.
func (t *table) describe(x *extent, count int, size, due int64) {
	t.count += int64(count) - int64(x.count)
	t.size += size - x.size
	if due < x.due {
		s, _ := t.locate(x.from())
		t.groups[s].due = min(t.groups[s].due, due)
		t.due = min(t.due, due)
	}
	x.count, x.size, x.due = uint32(count), size, due
}

// visitDue visits the extents with a deadline at or before now, until visit
// returns false. It tightens the bounds of what it has passed.
func (t *table) visitDue(now int64, visit func(*extent) bool) {
	if t.due > now {
		return
	}
	tableDue := int64(page.Never)
	for s := range t.groups {
		g := &t.groups[s]
		if g.due <= now {
			groupDue := int64(page.Never)
			for i := range g.extents {
				x := &g.extents[i]
				if x.due <= now && !visit(x) {
					return
				}
				groupDue = min(groupDue, x.due)
			}
			g.due = groupDue
		}
		tableDue = min(tableDue, g.due)
	}
	t.due = tableDue
}
