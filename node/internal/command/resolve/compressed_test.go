package resolve_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestCompressionChangesNoResult(t *testing.T) {
	rng := rand.New(rand.NewPCG(13, 0))
	values := [][]byte{
		[]byte("7"), bytes.Repeat([]byte("ab"), kv.MinCompressed), bytes.Repeat([]byte("ba"), kv.MinCompressed),
		fmt.Appendf(nil, "1.%0*d", kv.MinCompressed, 0),
	}
	key, value := func() []byte { return fmt.Append(nil, rng.IntN(3)) }, func() []byte { return values[rng.IntN(len(values))] }
	randomOp := func() kv.Op {
		op := kv.Op{Kind: kv.Get + kv.Kind(rng.IntN(int(kv.Rename))), Key: key(), Value: value(), Number: rng.Int64N(3 * kv.MinCompressed)}
		switch {
		case op.Kind == kv.Copy || op.Kind == kv.Rename:
			op.Value = key()
		case rng.IntN(3) == 0:
			op.Kind = kv.Put
		case op.Kind == kv.Get:
			op.Value = [][]byte{nil, resolve.Range{First: 3, Last: -4000}.Encode()}[rng.IntN(2)]
		}
		if rng.IntN(4) == 0 {
			op.If, op.Expect = kv.IfValue, value()
		}
		return op
	}

	// Both a caller that expands values and one of format 1 must see what a plain grid gives.
	plainCopy, newCopy, oldCopy := resolvetest.Copy{}, resolvetest.Copy{}, resolvetest.Copy{}
	sawCompressed := false
	for version := range uint64(3000) {
		ops := []kv.Op{randomOp(), randomOp(), randomOp()}
		if version%10 == 0 {
			ops = []kv.Op{{Kind: []kv.Kind{kv.Scan, kv.Dump}[rng.IntN(2)], Number: 10}}
		}
		compressed := slices.Clone(ops)
		for i := range compressed {
			if small, ok := kv.Compress(ops[i].Value, nil); ok && ops[i].Kind == kv.Put {
				compressed[i].Value, compressed[i].Compressed = small, true
			}
		}
		run := func(e resolve.Resolver, c resolvetest.Copy, ops []kv.Op, expand bool) string {
			out := e.Run(c, ops, now, version+1)
			for i := 0; expand && i < len(out.Results); i++ {
				sawCompressed = sawCompressed || out.Results[i].Compressed
				require.True(t, out.Results[i].Expand(nil))
			}
			answer := wire.AppendResults([]byte{byte(out.Code)}, out.Results)
			c.Apply(out, version+1)
			return string(answer)
		}
		want := run(resolve.Resolver{}, plainCopy, ops, false)
		require.True(t, want == run(resolve.Resolver{}, newCopy, compressed, true), "call %d", version)
		require.True(t, want == run(resolve.Resolver{ForFormat1: true}, oldCopy, compressed, false), "call %d, in format 1", version)
	}
	assert.True(t, sawCompressed)
}

func TestADamagedValueIsAnErrorUntilItIsReplaced(t *testing.T) {
	c := resolvetest.Copy{"plain": {Key: plain, Value: []byte("\x09\x00v"), Traits: kv.Traits{Compressed: true}}}
	out := new(resolve.Resolver).Run(c, []kv.Op{{Kind: kv.Append, Key: plain, Value: plain}}, now, version)
	assert.Equal(t, kv.ErrDamaged, out.Results[0].Code)
	assert.Empty(t, out.Changes)
	out = new(resolve.Resolver).Run(c, []kv.Op{{Kind: kv.Put, Key: plain, Value: plain}}, now, version)
	assert.Equal(t, []kv.Change{{Key: plain, Value: plain}}, out.Changes)
}

func TestACallerOfFormat1NeverTakesAnotherTypeForAString(t *testing.T) {
	c := resolvetest.Copy{"plain": {Key: plain, Value: []byte("packed"), Traits: kv.Traits{Type: kv.Hash}}}
	run := func(op kv.Op) resolve.Outcome {
		return (&resolve.Resolver{ForFormat1: true}).Run(c, []kv.Op{op}, now, version)
	}
	assert.Equal(t, []kv.Result{{Code: kv.ErrInvalid, Found: true}}, run(kv.Op{Kind: kv.Get, Key: plain}).Results)
	assert.Equal(t, kv.ErrInvalid, run(kv.Op{Kind: kv.Dump}).Code)
	assert.Equal(t, []kv.Entry{{Key: plain}}, run(kv.Op{Kind: kv.Scan}).Results[0].Entries)
}
