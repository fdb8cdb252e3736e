package service

import (
	"context"
	"errors"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

// address is a key in its key space.
type address struct {
	space kv.Space
	key   string
}

// appendKeys appends those that op is known to need.
func appendKeys(keys []address, op *kv.Op) []address {
	if !op.Kind.IsScript() {
		return append(keys, address{op.Space, string(op.Key)})
	}
	for key := range script.DeclaredKeys(op) {
		keys = append(keys, address{op.Space, string(key)})
	}
	return keys
}

// snapshot is a resolve.Source that reads each key from the grid, once. What it has read
// is of one instant only if its checks hold.
type snapshot struct {
	// Source is nil. Its other methods are for operations on a whole segment.
	resolve.Source
	ctx  context.Context
	grid kv.Executor

	entries map[address]marked
	order   []address
	size    int
	// err is why a read has failed. Keys read as absent from then on.
	err error
}

type marked struct {
	kv.Entry
	found bool
	mark  uint64
}

// Get implements resolve.Source.
func (s *snapshot) Get(space kv.Space, key []byte) (kv.Entry, bool) {
	at := address{space, string(key)}
	s.fetch(at)
	return s.entries[at].Entry, s.entries[at].found
}

// Peek implements resolve.Source.
func (s *snapshot) Peek(space kv.Space, key []byte) (kv.Entry, bool) { return s.Get(space, key) }

// Cold implements resolve.Source.
func (*snapshot) Cold(kv.Space, []byte) (kv.Position, bool) { return 0, false }

// fetch reads the keys that it lacks. Values that are larger than usual come one at a time,
// so that no more is read than a script may hold.
func (s *snapshot) fetch(keys ...address) {
	const atOnce, usualSize = 256, 64 << 10
	if s.entries == nil {
		s.entries = map[address]marked{}
	}
	for keys := range slices.Chunk(keys, atOnce) {
		var calls []kv.Call
		for _, at := range keys {
			if _, has := s.entries[at]; !has && s.err == nil {
				s.entries[at], s.order = marked{}, append(s.order, at)
				key := []byte(at.key)
				calls = append(calls, kv.Call{Room: usualSize, Ops: []kv.Op{
					{Kind: kv.Load, Space: at.space, Key: key}, {Kind: kv.Mark, Space: at.space, Key: key},
				}})
			}
		}
		if len(calls) > 0 {
			s.grid.Do(s.ctx, calls)
		}
		for i := 0; i < len(calls) && s.err == nil; i++ {
			if errors.Is(calls[i].Err, kv.ErrNoRoom) {
				calls[i].Room = 0
				s.grid.Do(s.ctx, calls[i:i+1])
			}
			s.err = s.take(&calls[i])
		}
	}
}

func (s *snapshot) take(call *kv.Call) error {
	if call.Err != nil {
		return call.Err
	}
	op, got := &call.Ops[0], &call.Results[0]
	var entry kv.Entry
	if len(got.Entries) > 0 {
		entry = got.Entries[0]
	}
	if s.size += len(op.Key) + len(entry.Value); s.size > kv.MaxCallSize || len(s.order) > kv.MaxCallOps {
		return kv.NotApplied(kv.ErrCallTooLarge)
	}
	entry.Key, entry.Space = op.Key, op.Space
	s.entries[address{op.Space, string(op.Key)}] = marked{entry, got.Found, call.Results[1].Version}
	return nil
}

// appendChecks appends the operations that fail a call unless all is still as it was read.
// A root is read before its tree, and changes with it.
func (s *snapshot) appendChecks(ops []kv.Op) []kv.Op {
	for _, at := range s.order {
		if at.space != kv.TreeSpace {
			ops = append(ops, kv.Op{Kind: kv.Unchanged, Space: at.space, Key: s.entries[at].Key, Version: s.entries[at].mark})
		}
	}
	return ops
}
