package paged

import (
	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/node/internal/store"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/disk"
)

const (
	// maxSpareBuffers bounds the memory set aside for spare buffers.
	maxSpareBuffers = 2 << 20
	// A change is on disk twice for a while, in Pebble's log and in a table. That is
	// allowed for in the last maxWrittenTwice bytes of room.
	maxWrittenTwice = 64 << 20
	// A store that evicts leaves 1/garbageShare of its disk to entries that are deleted
	// but not yet compacted. Less would hold more keys, and rewrite them more often.
	garbageShare = 8
)

func (s *Store) spareBuffers() int64 { return min(s.maxMemory/64, maxSpareBuffers) }

// Room implements store.Store.
func (s *Store) Room() int64 {
	if !s.Durable() {
		return s.maxMemory - s.spareBuffers() - s.Used()
	}
	space := s.journal.space()
	room := s.diskRoom(space)
	switch {
	case s.evictor == nil && space.Room < -space.Margin/2:
		return store.Exhausted
	case s.evictor != nil && space.Room < 0 && space.Garbage >= allowedGarbage(space)/2:
		return store.Exhausted // Enough has been evicted. It has yet to be compacted.
	}
	return room - min(max(room, 0)/2, maxWrittenTwice)
}

// diskRoom counts garbage as free in a store that evicts. Otherwise the heads would go
// on evicting for as long as a compaction takes.
func (s *Store) diskRoom(space disk.Space) int64 {
	if s.evictor == nil {
		return space.Room
	}
	return space.Room + space.Garbage - allowedGarbage(space)
}

func allowedGarbage(space disk.Space) int64 { return max(space.Used+space.Room, 0) / garbageShare }

// Capacity implements store.Store.
func (s *Store) Capacity() int64 {
	capacity := s.Room()
	if s.Durable() {
		space := s.journal.space()
		if capacity = s.diskRoom(space); s.evictor == nil {
			capacity += space.Garbage // Otherwise giving segments away would seem to shrink the disk.
		}
	}
	for _, c := range s.copies {
		capacity += c.Bytes()
	}
	return max(capacity, 0)
}

// Disk implements store.Store.
func (s *Store) Disk() *admin.Disk {
	if !s.Durable() {
		return nil
	}
	space := s.journal.space()
	return &admin.Disk{
		Used: space.Used, Reserve: space.Reserve, Free: space.Free, Room: max(s.diskRoom(space), 0),
		BlockingReads: s.journal.blockingReads,
	}
}

// space is the disk's account as it will be once all changes so far are durable.
func (j *journal) space() disk.Space {
	j.releaseSynced()
	space := j.db.Space()
	space.Room, space.Garbage = space.Room-j.added, space.Garbage+j.batch.Garbage
	if j.pending != nil {
		space.Room, space.Garbage = space.Room-j.pending.added, space.Garbage+j.pending.garbage
	}
	return space
}

// count notes a change that adds and removes so many bytes of entries.
func (j *journal) count(added, removed int64) {
	if j != nil {
		j.added += added
		j.batch.Garbage += removed
	}
}
