package wire

import "github.com/pushgrid/pushgrid/bus/kv"

// CommandOp returns the operation that runs a Redis command, at the head of its first key.
// Wide says that it has further keys.
func CommandOp(words [][]byte, key []byte, writes, wide bool) kv.Op {
	const perWord = 2
	size := 0
	for _, word := range words {
		size += perWord + len(word)
	}
	op := kv.Op{Kind: kv.ReadCommand, Key: key, Value: make([]byte, 0, size)}
	for _, word := range words {
		op.Value = AppendBytes(op.Value, word)
	}
	switch {
	case wide && writes:
		op.Kind = kv.WideCommand
	case wide:
		op.Kind = kv.WideReadCommand
	case writes:
		op.Kind = kv.Command
	}
	return op
}

// ReadCommand appends to words those in the Value of such an operation.
func ReadCommand(words [][]byte, value []byte) ([][]byte, error) {
	r := NewReader(value)
	for ok := true; ok; ok = r.More() {
		words = append(words, r.Bytes())
	}
	return words, r.Err()
}
