package operate

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// maxPrefixes bounds those that are told apart. A scan meets keys in no order, so a prefix
	// with many keys is among the first.
	maxPrefixes   = 100_000
	maxPrefixSize = 256
)

// SizeScan finds what takes up a grid's memory. It asks for one page of keys at a time,
// and for no value.
type SizeScan struct {
	Grid      kv.Executor
	Databases []kv.Space
	Pattern   []byte
	// A key's prefix ends with its Depth-th Delimiter, or with its last if it has fewer.
	Delimiter []byte
	Depth     int
	// Limit is the length of the lists in the result.
	Limit int
}

// Sizes is what a SizeScan has found. Bytes are those of one copy, as it is stored.
type Sizes struct {
	Amount
	// Largest and Prefixes are in falling order of bytes.
	Largest  []LargeKey `json:"largest"`
	Prefixes []Prefix   `json:"prefixes"`
	// Others is what Prefixes leaves out.
	Others Amount `json:"others"`
}

// Amount is some keys, and their size.
type Amount struct {
	Keys  int64 `json:"keys"`
	Bytes int64 `json:"bytes"`
}

func (a *Amount) add(keys, bytes int64) { a.Keys, a.Bytes = a.Keys+keys, a.Bytes+bytes }

// LargeKey is a key and its size.
type LargeKey struct {
	DB    kv.Space     `json:"db"`
	Key   jsonkv.Bytes `json:"key"`
	Type  string       `json:"type"`
	Bytes int64        `json:"bytes"`
}

// Prefix is the keys of one database that begin alike. It is empty for those without a delimiter.
type Prefix struct {
	DB     kv.Space     `json:"db"`
	Prefix jsonkv.Bytes `json:"prefix"`
	Amount
}

// Run scans the grid.
func (s SizeScan) Run(ctx context.Context) (Sizes, error) {
	sizes := Sizes{Largest: []LargeKey{}, Prefixes: []Prefix{}}
	for _, db := range s.Databases {
		amounts := map[string]*Amount{}
		for e, err := range kv.ScanAll(ctx, kv.In(s.Grid, db), kv.ScanOptions{Pattern: s.Pattern, Sizes: true}) {
			if err != nil {
				return Sizes{}, err
			}
			size, prefix := e.StoredSize(), s.prefixOf(e.Key)
			sizes.add(1, size)
			sizes.Largest = s.rank(sizes.Largest, LargeKey{db, e.Key, e.Type.String(), size})
			if amount := amounts[string(prefix)]; amount != nil {
				amount.add(1, size)
			} else if len(amounts) < maxPrefixes {
				amounts[string(prefix)] = &Amount{1, size}
			}
		}
		for prefix, amount := range amounts {
			sizes.Prefixes = append(sizes.Prefixes, Prefix{db, jsonkv.Bytes(prefix), *amount})
		}
		slices.SortFunc(sizes.Prefixes, func(a, b Prefix) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.DB, b.DB), bytes.Compare(a.Prefix, b.Prefix))
		})
		sizes.Prefixes = sizes.Prefixes[:min(len(sizes.Prefixes), s.Limit)]
	}
	sizes.Others = sizes.Amount
	for _, p := range sizes.Prefixes {
		sizes.Others.add(-p.Keys, -p.Bytes)
	}
	return sizes, nil
}

func (s SizeScan) prefixOf(key []byte) []byte {
	key = key[:min(len(key), maxPrefixSize)]
	end := 0
	for range s.Depth {
		next := bytes.Index(key[end:], s.Delimiter)
		if next < 0 {
			break
		}
		end += next + len(s.Delimiter)
	}
	return key[:end]
}

// rank puts key in its place among the largest, if it has one.
func (s SizeScan) rank(largest []LargeKey, key LargeKey) []LargeKey {
	if len(largest) == s.Limit && key.Bytes <= largest[s.Limit-1].Bytes {
		return largest
	}
	at, _ := slices.BinarySearchFunc(largest, key, func(a, b LargeKey) int { return cmp.Compare(b.Bytes, a.Bytes) })
	key.Key = jsonkv.Present(bytes.Clone(key.Key)) // It would keep its whole page.
	largest = slices.Insert(largest, at, key)
	return largest[:min(len(largest), s.Limit)]
}
