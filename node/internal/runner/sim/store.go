package sim

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/store"
)

// disk is what a store has synced.
type disk struct {
	id           uuid.UUID
	copies       []table
	state, syncs []byte
	// shortfall is how much smaller than largestDisk it is.
	shortfall int64
	exhausted bool
}

const largestDisk = 1 << 50

// LimitDisk gives the node's disk room for so many bytes of entries.
func (n *Node) LimitDisk(bytes int64) { n.disk.shortfall = largestDisk - bytes }

// ExhaustDisk says whether something else has filled the node's disk.
func (n *Node) ExhaustDisk(exhausted bool) { n.disk.exhausted = exhausted }

// memory implements store.Store with sorted slices. The real store has goroutines,
// which would make runs differ.
type memory struct {
	disk         *disk
	limit        int64
	copies       []*table
	recovered    []store.Copy
	state, syncs []byte
	backlog      int64
	// walks counts the times that any copy has been walked, and stateSaves those of SaveState.
	walks, stateSaves int
	coldness
}

// table implements store.Copy, with one entry to a page. It replaces its slice and
// map rather than change them, so that a copy of the struct is a snapshot.
type table struct {
	store   *memory
	segment int
	entries []kv.Entry
	notes   map[uint64][]byte
	bytes   int64
	pages   [coldPages]pageState
}

func open(d *disk, limit int64) *memory {
	m := &memory{disk: d, limit: limit}
	if d == nil {
		return m
	}
	m.state, m.syncs = d.state, d.syncs
	for _, t := range d.copies {
		if t.store, t.pages = m, [coldPages]pageState{}; t.notes[store.Label] != nil {
			m.copies, m.recovered = append(m.copies, &t), append(m.recovered, &t)
		}
	}
	return m
}

func (m *memory) ID() uuid.UUID              { return m.disk.id }
func (m *memory) Durable() bool              { return m.disk != nil }
func (m *memory) Bind(uuid.UUID, bool) error { return nil }
func (m *memory) Recovered() []store.Copy    { return m.recovered }
func (m *memory) SavedState() []byte         { return m.state }
func (m *memory) SavedSyncs() []byte         { return m.syncs }
func (m *memory) Backlog() int64             { return m.backlog }
func (m *memory) Err() error                 { return nil }

func (m *memory) SaveState(state []byte, _ int) {
	m.state = state
	m.stateSaves++
	m.touch()
}

func (m *memory) SaveSyncs(counts []byte) {
	m.syncs = bytes.Clone(counts)
	m.touch()
}

func (m *memory) touch() {
	if m.Durable() {
		m.backlog++
	}
}

func (m *memory) Create(segment int) store.Copy {
	t := &table{store: m, segment: segment}
	m.copies = append(m.copies, t)
	return t
}

func (m *memory) Used() (used int64) {
	for _, t := range m.copies {
		used += t.bytes
	}
	return used
}

func (m *memory) Room() int64 {
	switch {
	case !m.Durable():
		return m.limit - m.Used()
	case m.disk.exhausted:
		return store.Exhausted
	}
	return m.free()
}

func (m *memory) free() int64 { return largestDisk - m.disk.shortfall - m.Used() }

func (m *memory) Disk() *admin.Disk {
	if !m.Durable() {
		return nil
	}
	return &admin.Disk{Used: m.Used(), Free: m.free(), Room: max(m.Room(), 0)}
}

func (m *memory) Capacity() int64 { return max(m.Used()+m.Room(), 0) }

func (*memory) Warm([]store.Key) {}

func (m *memory) Nominate(bytes int64, sampler store.Sampler, yield func(store.Copy, kv.Entry)) (more bool) {
	for _, t := range m.copies {
		for i := 0; i < len(t.entries) && bytes > 0 && sampler.Eligible(t); i++ {
			e := t.entries[i]
			if !sampler.AtHand(t, t.Position(e.Space, e.Key)) {
				return true
			}
			if !e.Space.Hidden() {
				bytes -= size(e) + sampler.TreeSize(e)
				yield(t, e)
			}
		}
	}
	return false
}

func (m *memory) Commit() func() error {
	m.round++
	covered := m.backlog
	if covered == 0 {
		return nil
	}
	next := disk{state: m.state, syncs: m.syncs, copies: make([]table, 0, len(m.copies))}
	for _, t := range m.copies {
		next.copies = append(next.copies, *t)
	}
	return func() error {
		m.disk.copies, m.disk.state, m.disk.syncs = next.copies, next.state, next.syncs
		m.backlog -= covered
		return nil
	}
}

func size(e kv.Entry) int64 { return int64(len(e.Key) + len(e.Value)) }

func (t *table) Segment() int { return t.segment }
func (t *table) Len() int     { return len(t.entries) }
func (t *table) Bytes() int64 { return t.bytes }

func (t *table) Count(space kv.Space) (n int) {
	for _, e := range t.entries {
		if e.Space == space {
			n++
		}
	}
	return n
}

func (t *table) Position(space kv.Space, key []byte) kv.Position {
	return kv.Position(xxh3.HashSeed(key, uint64(space)) >> 32)
}

// first returns the index of the first entry at a position or beyond.
func (t *table) first(at kv.Position) int {
	i, _ := slices.BinarySearchFunc(t.entries, at, func(e kv.Entry, at kv.Position) int { return cmp.Compare(t.Position(e.Space, e.Key), at) })
	return i
}

// find returns the index of a key's entry, or where that belongs. Keys may share a position.
func (t *table) find(space kv.Space, key []byte) (i int, found bool) {
	at := t.Position(space, key)
	for i = t.first(at); t.liesAt(i, at); i++ {
		if e := &t.entries[i]; e.Space == space && bytes.Equal(e.Key, key) {
			return i, true
		}
	}
	return i, false
}

func (t *table) liesAt(i int, at kv.Position) bool {
	return i < len(t.entries) && t.Position(t.entries[i].Space, t.entries[i].Key) == at
}

func (t *table) Peek(space kv.Space, key []byte) (kv.Entry, bool) { return t.Get(space, key) }

func (t *table) Get(space kv.Space, key []byte) (kv.Entry, bool) {
	t.use(t.Position(space, key))
	if i, ok := t.find(space, key); ok {
		return t.entries[i], true
	}
	return kv.Entry{}, false
}

func (t *table) Put(e kv.Entry) {
	e.Key, e.Value = bytes.Clone(e.Key), bytes.Clone(e.Value)
	t.replace(e.Space, e.Key, e)
}

func (t *table) Splice(e kv.Entry, edits kv.Splices) bool {
	old, found := t.Get(e.Space, e.Key)
	if _, _, fits := edits.Fit(len(old.Value)); !found || !fits {
		return false
	}
	e.Value = edits.Apply(bytes.Clone(old.Value))
	t.Put(e)
	return true
}

func (t *table) Delete(space kv.Space, key []byte) { t.replace(space, key) }

func (t *table) replace(space kv.Space, key []byte, with ...kv.Entry) {
	t.use(t.Position(space, key))
	i, found := t.find(space, key)
	after := t.entries[i:]
	if found {
		t.bytes, after = t.bytes-size(after[0]), after[1:]
	}
	for _, e := range with {
		t.bytes += size(e)
	}
	t.entries = slices.Concat(t.entries[:i], with, after)
	t.store.touch()
}

func (t *table) Clear() {
	t.entries, t.bytes = nil, 0
	t.store.touch()
}

func (t *table) Drop() {
	t.store.copies = slices.DeleteFunc(t.store.copies, func(other *table) bool { return other == t })
	t.Clear()
}

func (t *table) Walk(from kv.Position, visit func(kv.Entry) bool) kv.Position {
	t.store.walks++
	t.use(from)
	for i, more := t.first(from), true; i < len(t.entries); i++ {
		at := t.Position(t.entries[i].Space, t.entries[i].Key)
		if more && t.store.forbidden && at/pageWidth > from/pageWidth && t.cold(at) {
			return at / pageWidth * pageWidth
		}
		if more = visit(t.entries[i]) && more; !more && i+1 < len(t.entries) && !t.liesAt(i+1, at) {
			return at + 1
		}
	}
	return kv.End
}

func (t *table) WalkVisible(from kv.Position, visit func(kv.Entry) bool) kv.Position {
	return t.Walk(from, func(e kv.Entry) bool { return e.Space.Hidden() || visit(e) })
}

func (t *table) Expired(now int64, _ int, yield func(kv.Entry), cold func(kv.Position)) (work int) {
	for _, e := range t.entries {
		if !e.Expired(now) {
			continue
		}
		if at, isCold := t.Cold(e.Space, e.Key); isCold {
			cold(at)
		} else {
			yield(e)
		}
		work++
	}
	return work
}

func (t *table) Export(dst []byte, from kv.Position, budget int) ([]byte, kv.Position) {
	limit := len(dst) + budget
	next := t.Walk(from, func(e kv.Entry) bool {
		dst = wire.AppendEntry(dst, e)
		return len(dst) < limit
	})
	return dst, next
}

func (t *table) Import(chunk []byte, _ int) error {
	r := wire.NewReader(chunk)
	for r.More() {
		e := r.Entry()
		t.warm(t.Position(e.Space, e.Key)) // A chunk has whole pages.
		t.Put(e)
	}
	return r.Err()
}

func (t *table) SetNote(id uint64, note []byte) {
	notes := map[uint64][]byte{}
	maps.Copy(notes, t.notes)
	if notes[id] = note; note == nil {
		delete(notes, id)
	}
	t.notes = notes
	t.store.touch()
}

func (t *table) Notes(visit func(uint64, []byte)) {
	for id, note := range t.notes {
		visit(id, note)
	}
}
