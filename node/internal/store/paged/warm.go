package paged

import (
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// trail is how far Warm has come on the way to a key.
type trail struct {
	table  *table
	hash   uint64
	extent *extent
	page   *resident
	entry  []byte
}

// Warm implements store.Store. Each pointer on the way to an entry is likely to miss the
// processor's cache. So it follows one at a time for all keys, in loops that are short enough
// for their misses to overlap.
func (s *Store) Warm(keys []store.Key) {
	if s.Durable() {
		return // Looking a page up would count as a use of it.
	}
	var touched int
	trails := s.trails[:0]
	for _, k := range keys {
		trails = append(trails, trail{table: k.Copy.(*segmentCopy).table})
	}
	for i := range trails {
		touched += int(trails[i].table.count)
	}
	filled := 0
	for i, t := range trails {
		if t.table.count > 0 {
			trails[filled] = trail{table: t.table, hash: s.hash(keys[i].Space, keys[i].Key)}
			filled++
		}
	}
	all := trails
	trails = trails[:filled]
	for i := range trails {
		touched += len(trails[i].table.groups[0].extents)
	}
	for i := range trails {
		t := &trails[i]
		g, near := t.table.guess(position(t.hash))
		t.extent = &t.table.groups[g].extents[near]
	}
	for i := range trails {
		touched += int(trails[i].extent.start)
	}
	for i := range trails {
		t := &trails[i]
		if t.extent, _ = t.table.find(position(t.hash)); t.extent.count > 0 {
			t.page = s.cache.get(t.extent.id)
		}
	}
	for i := range trails {
		if r := trails[i].page; r != nil {
			touched += r.Len() + int(r.id)
		}
	}
	for i := range trails {
		if r := trails[i].page; r != nil {
			touched += touch(r.Slots()) + r.Size() // That reads the list of its blocks.
		}
	}
	for i := range trails {
		if t := &trails[i]; t.page != nil {
			t.entry = t.page.Likeliest(t.hash)
		}
	}
	for i := range trails {
		touched += touch(trails[i].entry)
	}
	clear(all)
	s.trails, s.touched = all, touched
}

// touch reads a byte from each of the first few cache lines of b, and from its last.
func touch(b []byte) (sum int) {
	const line, most = 64, 512
	for i := 0; i < min(len(b), most); i += line {
		sum += int(b[i])
	}
	if len(b) > 0 {
		sum += int(b[len(b)-1])
	}
	return sum
}
