package script

import (
	"iter"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command"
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
	// Rights are those of the client, and hold for the script's commands.
	Rights command.Rights
}

// The flags of a request.
const (
	oneSlotFlag byte = 1 << iota
	readOnlyFlag
	noFlushFlag
)

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

// Op returns the operation that runs s. If no key is declared, its Key is made up.
func (s *Script) Op(q Request) kv.Op {
	op := kv.Op{Kind: kv.Script, Key: s.SHA[:], Expect: s.Body}
	if q.ReadOnly || s.NoWrites || q.Rights.ReadOnly {
		op.Kind = kv.ReadScript
	}
	if q.Keys > 0 {
		op.Key = q.Args[0]
	}
	size := 48
	for _, arg := range q.Args {
		size += len(arg) + 4
	}
	flags := flagIf(q.OneSlot, oneSlotFlag) | flagIf(q.Rights.ReadOnly, readOnlyFlag) | flagIf(q.Rights.NoFlush, noFlushFlag)
	op.Value = wire.AppendUint(append(append(make([]byte, 0, size), s.SHA[:]...), flags), uint64(q.Rights.Barred))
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
	rights  command.Rights
	seed    uint64
	keys    int
	args    wire.Reader
}

func readRequest(op *kv.Op) (q request, ok bool) {
	if len(op.Value) < len(q.sha) {
		return q, false
	}
	q.sha, q.args = SHA(op.Value), wire.NewReader(op.Value[len(q.sha):])
	flags := q.args.Byte()
	q.rights = command.Rights{ReadOnly: flags&readOnlyFlag != 0, NoFlush: flags&noFlushFlag != 0, Barred: uint16(q.args.Uint())}
	q.oneSlot, q.seed, q.keys = flags&oneSlotFlag != 0, q.args.Fixed(), q.args.Index()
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
