package collection_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

var (
	key = []byte("key")
	// words are those of every command, since segment.Evaluate reads none.
	words = [][]byte{key}
)

// segment runs functions as commands, through the resolver and its changes.
type segment struct {
	resolve.Interpreter
	resolvetest.Copy
	t        testing.TB
	random   *rand.Rand
	resolver resolve.Resolver
	version  uint64
	command  func(k *resolve.Keys)
	// fetched, unless nil, has the positions of the only hidden entries that are at hand.
	fetched map[kv.Position]bool
	// runs and sent are those of the last call, and the bytes of its changes.
	runs, sent int
}

func newSegment(t testing.TB, seed uint64) *segment {
	s := &segment{t: t, Copy: resolvetest.Copy{}, random: rand.New(rand.NewPCG(seed, 0))}
	s.resolver.Scripts = s
	return s
}

func (s *segment) Evaluate(k *resolve.Keys, _ [][]byte) reply.Value {
	s.command(k)
	return reply.OK
}

func (s *segment) Cold(space kv.Space, key []byte) (kv.Position, bool) {
	at := kv.Position(xxh3.Hash(key))
	return at, s.fetched != nil && space.Hidden() && !s.fetched[at]
}

// until repeats a run until it has all that it needs, and applies its changes.
func (s *segment) until(run func() resolve.Outcome) kv.Code {
	s.version++
	clear(s.fetched)
	for s.runs = 1; ; s.runs++ {
		s.resolver.Seed = resolve.Seed{1, s.version}
		out := run()
		for _, at := range out.Cold {
			s.fetched[at] = true
		}
		if len(out.Cold) == 0 {
			s.sent = len(new(wire.Record).Encode(out.Changes))
			s.Apply(out, s.version)
			return out.Code
		}
	}
}

func (s *segment) try(now int64, ops ...kv.Op) kv.Code {
	return s.until(func() resolve.Outcome { return s.resolver.Run(s, ops, now, s.version) })
}

func (s *segment) run(ops ...kv.Op) {
	if code := s.try(1000, ops...); code != kv.OK {
		s.t.Fatal(code)
	}
}

func (s *segment) do(command func(k *resolve.Keys)) {
	s.command = command
	s.run(wire.CommandOp(words, key, true, true))
}

// free removes the trees that have notes, and returns how many steps that took.
func (s *segment) free() (steps int) {
	for s.Count(kv.NoteSpace) > 0 {
		for _, e := range s.Copy {
			if e.Space == kv.NoteSpace {
				steps++
				require.Equal(s.t, kv.OK, s.until(func() resolve.Outcome { return s.resolver.Free(s, e.Key, 256, s.version) }))
			}
		}
	}
	return steps
}

// requireAccounted checks that each node belongs to a root or a note.
func (s *segment) requireAccounted() {
	var claimed, found int64
	for _, e := range s.Copy {
		if e.Space == kv.TreeSpace {
			found += int64(len(e.Key) + len(e.Value))
		}
		claimed += collection.TreeSize(e)
	}
	require.Equal(s.t, claimed, found)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
