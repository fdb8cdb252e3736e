package hotkeys

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/admin"
)

func TestFewOperationsAreCountedExactly(t *testing.T) {
	s := NewSample(1)
	require.Empty(t, s.Heat(0).Keys)
	long := bytes.Repeat([]byte("k"), 2*admin.MaxHotKeySize)
	s.Add(0, []byte("a"), false)
	s.Add(1, []byte("a"), false)
	s.Add(0, long, true)
	s.Add(1, []byte("a"), true)
	require.Equal(t, &admin.Heat{Operations: 4, Keys: []admin.HotKey{
		{Database: 1, Key: []byte("a"), Reads: 1, Writes: 1},
		{Key: []byte("a"), Reads: 1},
		{Key: long[:admin.MaxHotKeySize], Writes: 1},
	}}, s.Heat(0))
}

func TestHotKeysStandOutOfAFloodWheneverTheyCome(t *testing.T) {
	const total = 500_000
	s := NewSample(1)
	var key []byte
	for i := range total {
		switch {
		case i < total/25:
			key = append(key[:0], "early"...)
		case i >= total-total/50:
			key = append(key[:0], "late"...)
		default:
			key = fmt.Append(key[:0], i)
		}
		s.Add(0, key, false)
	}
	heat := s.Heat(0)
	require.Len(t, heat.Keys, admin.MaxHotKeys)
	require.Equal(t, "early late", fmt.Sprintf("%s %s", heat.Keys[0].Key, heat.Keys[1].Key))
	require.InEpsilon(t, total/25, heat.Keys[0].Reads, 0.15)
	require.InEpsilon(t, total/50, heat.Keys[1].Reads, 0.15)
}
