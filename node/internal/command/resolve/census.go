package resolve

import (
	"encoding/binary"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
)

// deadlineSample is how many entries of a segment a census looks at, if they are at hand.
const deadlineSample = 64

// Samples reports whether op looks at the first page of its segment.
func Samples(op *kv.Op) bool { return op.Kind == kv.Count && op.Number == kv.WithDeadlines }

func (e *Resolver) count(op *kv.Op) kv.Result {
	r := kv.Result{Number: int64(e.src.Count(op.Space))}
	if op.Number == kv.EveryDatabase || Samples(op) {
		for space := kv.MainSpace + 1; space < kv.Databases; space++ {
			r.Value = binary.AppendUvarint(r.Value, uint64(e.src.Count(space)))
		}
	}
	if Samples(op) {
		for _, sample := range e.sampleDeadlines() {
			r.Value = sample.Append(r.Value)
		}
	}
	return r
}

// sampleDeadlines takes the first entries, which are as good as random ones: they lie in order of hash.
func (e *Resolver) sampleDeadlines() (samples [kv.Databases]kv.DeadlineSample) {
	visited := 0
	e.src.WalkVisible(0, func(entry kv.Entry) bool {
		if visited++; entry.Space < kv.Databases {
			samples[entry.Space].Add(entry, e.now)
		}
		return visited < deadlineSample
	})
	e.work += visited * entryOverhead
	return samples
}

// storedSize returns the Value that kv.ScanSizes gives for an entry.
func storedSize(entry kv.Entry) []byte {
	return binary.AppendUvarint(nil, uint64(collection.Size(entry)))
}
