package page

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
)

var examples = []kv.Entry{
	{Key: []byte{}, Value: []byte{}},
	{Key: []byte("plain"), Value: []byte("value"), Version: 1},
	{Key: []byte("block"), Value: bytes.Repeat([]byte("b"), MaxInline+1), Version: 1 << 63},
	{Key: []byte("deadline"), Value: []byte("value"), Version: 300, Deadline: 1_800_000_000_000},
	{Key: []byte("both"), Value: bytes.Repeat([]byte("c"), MaxInline+2), Version: 2, Deadline: -1},
}

// sameHash makes every search compare keys.
const sameHash = 7

func pack(e kv.Entry) Entry { return new(Packer).Pack(sameHash, e) }

func pageOf(entries []kv.Entry, pool *Pool) (p Page) {
	for _, e := range entries {
		p.Put(p.Find(sameHash, e.Space, e.Key), pack(e), pool)
	}
	return p
}

func entries(p Page) (all []kv.Entry) {
	for i := range p.Len() {
		all = append(all, p.At(i).Unpack())
	}
	return all
}

func TestAnImageWithPatchesRestoresThePage(t *testing.T) {
	pool := NewPool(1 << 20)
	p := pageOf(examples[:3], pool)
	stored := p.AppendImage(nil)
	require.Len(t, stored, p.ImageSize())
	stored = AppendPatch(stored, Stored, pack(examples[3]))
	stored = AppendPatch(stored, Stored, pack(examples[4]))
	stored = AppendPatch(stored, Deleted, pack(kv.Entry{Key: examples[2].Key}))

	restored, err := Restore(stored, pool)
	require.NoError(t, err)
	require.Equal(t, []kv.Entry{examples[0], examples[1], examples[3], examples[4]}, entries(restored))
	require.EqualValues(t, -1, restored.Due())

	_, err = Restore(stored[:len(stored)-1], pool)
	require.ErrorIs(t, err, ErrMalformed)
}

func TestAKeyMayBeInSeveralSpacesOfOnePage(t *testing.T) {
	pool, hash := NewPool(0), func(kv.Space, []byte) uint64 { return sameHash }
	var want []kv.Entry
	for _, traits := range []kv.Traits{{Type: kv.List}, {Space: 3}, {Space: kv.FirstHidden, Type: kv.Hash}} {
		want = append(want, kv.Entry{Key: []byte("k"), Value: []byte("v"), Version: 300, Deadline: 5, Traits: traits})
	}
	p := pageOf(want, pool)
	require.Equal(t, []kv.Space{3, kv.FirstHidden}, p.OtherSpaces())

	slim, _, err := CutSlim(p.AppendSlim(nil), hash, pool)
	require.NoError(t, err)
	require.Equal(t, want, entries(slim))
	removal := pack(kv.Entry{Key: []byte("k"), Traits: kv.Traits{Space: 3}})
	restored, err := Restore(AppendPatch(p.AppendImage(nil), Deleted, removal), pool)
	require.NoError(t, err)
	require.Equal(t, []kv.Entry{want[0], want[2]}, entries(restored))

	unknown := pageOf([]kv.Entry{{Traits: kv.Traits{Type: kv.Types}}}, pool)
	_, err = Restore(unknown.AppendImage(nil), pool)
	require.ErrorIs(t, err, ErrMalformed)
}

func TestSplitAndAbsorbKeepEveryEntry(t *testing.T) {
	pool := NewPool(1 << 20)
	p := pageOf(examples, pool)
	upper := p.Split(func(i int) bool { return i >= 3 }, pool)
	require.Equal(t, examples[:3], entries(p))
	require.Equal(t, examples[3:], entries(upper))
	p.Absorb(&upper, pool)
	require.Equal(t, examples, entries(p))
	require.Zero(t, upper.Len())
}

func TestHeatSaturatesSurvivesAWriteAndHalves(t *testing.T) {
	pool := NewPool(0)
	p := pageOf(examples[4:], pool)
	for range 2 * MaxHeat {
		p.Warm(0)
	}
	changed := kv.Entry{Key: examples[4].Key, Value: []byte("short"), Deadline: 3}
	p.Put(0, pack(changed), pool)
	require.Equal(t, MaxHeat, p.Heat(0))
	p.Cool()
	require.Equal(t, MaxHeat/2, p.Heat(0))
	require.Equal(t, []kv.Entry{changed}, entries(p))
}

func FuzzRestore(f *testing.F) {
	pool := NewPool(1 << 20)
	for i, e := range examples {
		p := pageOf(examples[:i], pool)
		f.Add(AppendPatch(AppendPatch(p.AppendImage(nil), Stored, pack(e)), Deleted, pack(examples[0])))
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		p, err := Restore(stored, pool)
		if err != nil {
			return
		}
		again, err := Restore(p.AppendImage(nil), pool)
		require.NoError(t, err)
		require.Equal(t, entries(p), entries(again))
		for p.Len() > 0 {
			p.Delete(p.Len()/2, pool)
		}
		require.Zero(t, p.Size())
	})
}
