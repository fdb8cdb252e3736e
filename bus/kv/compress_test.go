package kv_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/kv/dataset"
)

func TestTextShrinksAndComesBack(t *testing.T) {
	text, err := dataset.Text(t.Context())
	require.NoError(t, err)
	set := dataset.Set{Keys: 300, ValueSize: 16 << 10, Corpus: text}
	var arena kv.Arena
	var stored [][]byte
	size := 0
	for i := range set.Keys {
		value, ok := kv.Compress(set.Value(i), &arena)
		if stored = append(stored, value); !ok {
			value = set.Value(i)
		}
		size += len(value)
	}
	assert.Less(t, size, set.Keys*set.ValueSize*45/100)
	for i, value := range stored {
		if value != nil {
			plain, ok := kv.Expand(value, &arena)
			require.True(t, ok && bytes.Equal(set.Value(i), plain))
			require.Equal(t, set.ValueSize, kv.PlainSize(value, true))
		}
	}
}

func TestWhatWouldNotGainIsLeftPlain(t *testing.T) {
	noise := dataset.Set{ValueSize: 1 << 20}.Value(0)
	for name, value := range map[string][]byte{
		"short":     make([]byte, kv.MinCompressed-1),
		"too large": make([]byte, kv.MaxValueSize+1),
		"noise":     noise,
		"base64":    base64.StdEncoding.AppendEncode(nil, noise),
	} {
		_, ok := kv.Compress(value, nil)
		assert.False(t, ok, name)
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { kv.Compress(noise, nil) }), "noise is not even tried")
}

func TestAStatedLengthIsCheckedBeforeAnythingIsAllocated(t *testing.T) {
	for _, stated := range []uint64{kv.MaxValueSize + 1, 1 << 28, 1 << 60} {
		value := append(binary.AppendUvarint(nil, stated), 0, 'v')
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			if _, ok := kv.Expand(value, nil); ok {
				t.Error("it was expanded")
			}
		}))
		_, code := kv.Locate([]kv.Op{{Kind: kv.Put, Compressed: true, Value: value}}, 1)
		assert.Equal(t, kv.ErrInvalid, code)
	}
}

func TestLimitsSpeakOfPlainBytes(t *testing.T) {
	value, _ := kv.Compress(make([]byte, kv.MaxValueSize), nil)
	put := kv.Op{Kind: kv.Put, Compressed: true, Value: value}
	_, code := kv.Locate([]kv.Op{put, put, put, put}, 1)
	assert.Equal(t, kv.OK, code)
	_, code = kv.Locate([]kv.Op{put, put, put, put, put}, 1)
	assert.Equal(t, kv.ErrCallTooLarge, code)
	assert.Equal(t, kv.MaxValueSize, kv.ResultSize([]kv.Result{{Value: value, Compressed: true}}))
}

func FuzzExpand(f *testing.F) {
	value, _ := kv.Compress(bytes.Repeat([]byte("text "), kv.MinCompressed), nil)
	f.Add(value)
	f.Add(value[:len(value)-1])
	f.Fuzz(func(t *testing.T, value []byte) {
		result := kv.Result{Value: value, Compressed: true}
		if result.Expand(nil); result.Code == kv.OK {
			require.Len(t, result.Value, kv.PlainSize(value, true))
		} else {
			require.Equal(t, kv.Result{Code: kv.ErrDamaged}, result)
		}
	})
}
