package resolve

import (
	"bytes"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Space returns the command's database.
func (k *Keys) Space() kv.Space { return k.op.Space }

// Run runs the operations of a command that is planned, and so opens no collection. Their
// results are valid until it is next called.
func (k *Keys) Run(ops []kv.Op) []kv.Result {
	for i := range ops {
		if op := &ops[i]; k.op.OnOneKey() && (!op.OnOneKey() || !bytes.Equal(op.Key, k.op.Key)) {
			panic(kv.ErrInvalid)
		}
	}
	if _, code := kv.Locate(ops, 1); code != kv.OK {
		panic(code)
	}
	results, _, code := Steps{k.e, k.op.Kind.Writes()}.Run(ops)
	if code != kv.OK {
		panic(code)
	}
	for i := range results {
		if result := &results[i]; result.Compressed {
			k.Spend(kv.PlainSize(result.Value, true))
			result.Expand(nil)
		}
	}
	return results
}
