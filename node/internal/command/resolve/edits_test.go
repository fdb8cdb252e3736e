package resolve_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func holding(value []byte) resolvetest.Copy {
	return resolvetest.Copy{"plain": {Key: plain, Value: value}}
}

func TestAnEditToALargeStringCopiesNoneOfIt(t *testing.T) {
	const size = 1 << 20
	var e resolve.Resolver
	out := e.Run(holding(make([]byte, size)), []kv.Op{
		{Kind: kv.Append, Key: plain, Value: []byte("tail")},
		{Kind: kv.Overwrite, Key: plain, Number: size + 2, Value: []byte("edit")},
		{Kind: kv.Expire, Key: plain, Expiry: at(2 * now)},
		{Kind: kv.Stat, Key: plain},
	}, now, version)
	edits := kv.Splices{}.Add(size, 0, []byte("tail")).Add(size+2, 2, []byte("edit"))
	require.Equal(t, []kv.Change{{Spliced: true, Key: plain, Value: edits, Deadline: 2 * now}}, out.Changes)
	require.EqualValues(t, size+6, out.Results[3].Number)
	require.EqualValues(t, 6, out.Grows)
	require.Less(t, e.Work(), size/100)
}

// No record could carry the splices, which are longer than the longest value.
func TestEditsThatOutweighTheirStringAreWrittenWhole(t *testing.T) {
	value := make([]byte, kv.MaxValueSize)
	half := kv.Op{Kind: kv.Overwrite, Key: plain, Value: value[:len(value)/2]}
	out := new(resolve.Resolver).Run(holding(value), []kv.Op{half, half}, now, version)
	require.False(t, out.Changes[0].Spliced)
	require.Equal(t, len(value), len(out.Changes[0].Value))
}

// evaluator runs itself as any command.
type evaluator struct {
	resolve.Interpreter
	run func(*resolve.Keys)
}

func (e evaluator) Evaluate(k *resolve.Keys, _ [][]byte) reply.Value {
	e.run(k)
	return reply.OK
}

func TestACommandReadsWhatItHasWrittenToAString(t *testing.T) {
	for seed := range uint64(30) {
		rng := rand.New(rand.NewPCG(seed, 0))
		want := bytes.Repeat([]byte("stored"), 1<<rng.IntN(13))
		c := holding(bytes.Clone(want))
		if compressed, ok := kv.Compress(want, nil); ok && seed%3 == 0 {
			c["plain"] = kv.Entry{Key: plain, Value: compressed, Traits: kv.Traits{Compressed: true}}
		}
		e := resolve.Resolver{Scripts: evaluator{run: func(k *resolve.Keys) {
			s, err := k.Bytes(plain)
			require.NoError(t, err)
			for i := range 1 << rng.IntN(9) {
				offset, got := max(len(want)-rng.IntN(40)+4, 0), make([]byte, 9)
				s.ReadAt(got, offset)
				padded := append(bytes.Clone(want), make([]byte, 20)...)
				require.Equal(t, padded[offset:][:len(got)], got, "seed %d", seed)

				part := bytes.Repeat([]byte{byte(i)}, rng.IntN(8))
				require.NoError(t, s.WriteAt(part, offset))
				want = padded[:max(len(want), offset+copy(padded[offset:], part))]
				require.Equal(t, len(want), s.Len())
			}
		}}}
		c.Apply(e.Run(c, []kv.Op{wire.CommandOp([][]byte{plain}, plain, true, false)}, now, version), version)
		require.Equal(t, want, c["plain"].Value, "seed %d", seed)
	}
}
