package script

import (
	"iter"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// Request is what a client asks of a script.
type Request struct {
	// Args are its keys, and then its other arguments.
	Args [][]byte
	Keys int
	// Seed decides math.random, so that a run that is made again names the same keys.
	Seed     uint64
	ReadOnly bool
	// OneSlot keeps the script to one slot, as cluster mode does.
	OneSlot bool
}

// Op returns the operation that runs s. If no key is declared, its Key is made up.
func (s *Script) Op(q Request) kv.Op {
	op := kv.Op{Kind: kv.Script, Key: s.SHA[:], Expect: s.Body}
	if q.ReadOnly || s.NoWrites {
		op.Kind = kv.ReadScript
	}
	if q.Keys > 0 {
		op.Key = q.Args[0]
	}
	size, oneSlot := 48, byte(0)
	for _, arg := range q.Args {
		size += len(arg) + 4
	}
	if q.OneSlot {
		oneSlot = 1
	}
	op.Value = append(append(make([]byte, 0, size), s.SHA[:]...), oneSlot)
	op.Value = wire.AppendUint(wire.AppendFixed(op.Value, q.Seed), uint64(q.Keys))
	for _, arg := range q.Args {
		op.Value = wire.AppendBytes(op.Value, arg)
	}
	return op
}

// request is the Value of an operation, with its arguments yet to be read.
type request struct {
	sha     SHA
	oneSlot bool
	seed    uint64
	keys    int
	args    wire.Reader
}

func readRequest(op *kv.Op) (q request, ok bool) {
	if len(op.Value) < len(q.sha) {
		return q, false
	}
	q.sha, q.args = SHA(op.Value), wire.NewReader(op.Value[len(q.sha):])
	q.oneSlot, q.seed, q.keys = q.args.Byte() != 0, q.args.Fixed(), q.args.Index()
	return q, q.args.Err() == nil
}

// DeclaredKeys returns those of an operation that Op has made.
func DeclaredKeys(op *kv.Op) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		q, _ := readRequest(op)
		for range q.keys {
			if !q.args.More() || !yield(q.args.Bytes()) {
				return
			}
		}
	}
}
