package chain

import (
	"time"

	"github.com/zeebo/xxh3"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// keptRemovals is how many removals a copy tells apart. An absent key that is watched
// through more, in its own segment, counts as changed.
const keptRemovals = 32

// past is what a copy knows of when its keys changed, beyond their versions.
type past struct {
	// unlocked is the last record that applied a transaction's changes. Their versions are older.
	unlocked uint64
	// All up to steady has been shown for kv.SteadyFor, and all up to young since youngAt.
	steady, young        uint64
	youngAt, committedAt time.Duration

	// removals is a ring of the latest, and no other is later than removedBy.
	removals  []removal
	oldest    int
	removedBy uint64
}

type removal struct{ hash, seq uint64 }

func removalHash(space kv.Space, key []byte) uint64 { return xxh3.HashSeed(key, uint64(space)) }

func (p *past) noteRemoval(space kv.Space, key []byte, seq uint64) {
	latest := removal{removalHash(space, key), seq}
	if len(p.removals) < keptRemovals {
		p.removals = append(p.removals, latest)
		return
	}
	p.removedBy = max(p.removedBy, p.removals[p.oldest].seq)
	p.removals[p.oldest], p.oldest = latest, (p.oldest+1)%keptRemovals
}

// removed returns the version of an absent key: it has not been there since that record.
func (p *past) removed(space kv.Space, key []byte) uint64 {
	seq, hash := p.removedBy, removalHash(space, key)
	for _, r := range p.removals {
		if r.hash == hash {
			seq = max(seq, r.seq)
		}
	}
	return seq
}

// age is called before the committed records are added to, and before steady is used.
func (r *Replica) age() {
	shown, now, p := r.shown(), r.set.host.Now(), &r.past
	switch {
	case now-p.committedAt >= kv.SteadyFor:
		p.steady, p.young, p.youngAt = shown, shown, now
	case now-p.youngAt >= kv.SteadyFor:
		p.steady, p.young, p.youngAt = p.young, shown, now
	}
}

// mark fills in the results of the kv.Mark operations of a read.
func (r *Replica) mark(ops []kv.Op, out *resolve.Outcome) {
	newest, results := out.Newest, out.Results
	if out.Absence {
		newest = max(newest, r.removed)
	}
	if len(out.Changes) > 0 {
		newest = r.seq + 1
	}
	r.age()
	for i := range results {
		if ops[i].Kind == kv.Mark {
			// A new head may give the numbers of uncommitted records to others, so the mark
			// covers only those that the answer waits for.
			results[i].Version, results[i].Applied = max(newest, r.committed), max(newest, r.past.unlocked) <= r.past.steady
		}
	}
}
