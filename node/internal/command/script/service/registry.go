package service

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/script"
)

// The registry is the bodies of the grid's scripts, as hidden entries. They lie in buckets, by
// their SHA. A bucket is one slot, and has an index of its scripts, so that one call can
// add a script and drop the oldest. That bounds them all to 32 MiB.
const (
	buckets       = 64
	bucketBytes   = 2 * script.MaxSize
	bucketScripts = 256
	// bucketUnloaded is for those that came only by EVAL, which are also the first to go.
	bucketUnloaded = 32
)

const errOldFormat = command.Refusal("ERR scripts need the grid's format 2: upgrade the nodes that still run release 0.1.0")

type registry struct{ grid kv.Executor }

// listing is a line of an index, which has the oldest first.
type listing struct {
	sha    script.SHA
	size   int
	loaded bool
}

func bucketOf(sha script.SHA) int { return int(sha[0]) % buckets }

func onIndex(kind kv.Kind, bucket int) kv.Op {
	return kv.Op{Kind: kind, Space: kv.ScriptSpace, Key: fmt.Appendf(nil, "{%d}", bucket)}
}

func onBody(kind kv.Kind, sha script.SHA) kv.Op {
	op := onIndex(kind, bucketOf(sha))
	op.Key = append(op.Key, sha[:]...)
	return op
}

func (r registry) do(ctx context.Context, ops ...kv.Op) (kv.Result, error) {
	calls := []kv.Call{{Ops: ops}}
	switch r.grid.Do(ctx, calls); {
	case refused(&calls[0], kv.ErrOldFormat):
		return kv.Result{}, errOldFormat
	case calls[0].Err != nil:
		return kv.Result{}, calls[0].Err
	}
	return calls[0].Results[0], nil
}

func (r registry) has(ctx context.Context, sha script.SHA) (bool, error) {
	result, err := r.do(ctx, onBody(kv.Stat, sha))
	return result.Found, err
}

func (r registry) get(ctx context.Context, sha script.SHA) (body []byte, found bool, err error) {
	result, err := r.do(ctx, onBody(kv.Get, sha))
	return result.Value, result.Found && script.Sum(result.Value) == sha, err
}

// edit replaces a bucket's index, and removes the bodies that are then not listed. Edit
// returns false if there is nothing to do.
func (r registry) edit(ctx context.Context, bucket int, edit func([]listing) ([]listing, bool), with ...kv.Op) error {
	for {
		index, err := r.do(ctx, onIndex(kv.Get, bucket))
		if err != nil {
			return err
		}
		before := readIndex(index.Value)
		after, changed := edit(slices.Clone(before))
		if !changed {
			return nil
		}
		check, put := onIndex(kv.Check, bucket), onIndex(kv.Put, bucket)
		check.If, check.Version = kv.IfVersion, index.Version
		if put.Value = appendIndex(nil, after); len(after) == 0 {
			put.Kind = kv.Delete
		}
		ops := append([]kv.Op{check, put}, with...)
		for _, l := range before {
			if find(after, l.sha) < 0 {
				ops = append(ops, onBody(kv.Delete, l.sha))
			}
		}
		if _, err = r.do(ctx, ops...); !errors.Is(err, kv.ErrCheckFailed) {
			return err
		}
	}
}

func find(index []listing, sha script.SHA) int {
	return slices.IndexFunc(index, func(l listing) bool { return l.sha == sha })
}

func (r registry) add(ctx context.Context, s *script.Script, loaded bool) error {
	put := onBody(kv.Put, s.SHA)
	put.Value = s.Body
	return r.edit(ctx, bucketOf(s.SHA), func(index []listing) ([]listing, bool) {
		if at := find(index, s.SHA); at >= 0 {
			if index[at].loaded || !loaded {
				return nil, false
			}
			index = slices.Delete(index, at, at+1)
		}
		index = trim(append(index, listing{s.SHA, len(s.Body), loaded}))
		return index, find(index, s.SHA) >= 0
	}, put)
}

// trim drops the oldest scripts until the rest fit in a bucket.
func trim(index []listing) []listing {
	for {
		size, unloaded := 0, 0
		for _, l := range index {
			if size += l.size; !l.loaded {
				unloaded++
			}
		}
		if size <= bucketBytes && len(index) <= bucketScripts && unloaded <= bucketUnloaded {
			return index
		}
		oldest := max(slices.IndexFunc(index, func(l listing) bool { return !l.loaded }), 0)
		index = slices.Delete(index, oldest, oldest+1)
	}
}

func (r registry) clear(ctx context.Context) error {
	for bucket := range buckets {
		if err := r.edit(ctx, bucket, func(index []listing) ([]listing, bool) { return nil, len(index) > 0 }); err != nil {
			return err
		}
	}
	return nil
}

func appendIndex(dst []byte, index []listing) []byte {
	for _, l := range index {
		var loaded byte
		if l.loaded {
			loaded = 1
		}
		dst = append(wire.AppendUint(wire.AppendBytes(dst, l.sha[:]), uint64(l.size)), loaded)
	}
	return dst
}

func readIndex(data []byte) (index []listing) {
	for r := wire.NewReader(data); r.More(); {
		var l listing
		copy(l.sha[:], r.Bytes())
		l.size, l.loaded = int(r.Uint()), r.Byte() != 0
		index = append(index, l)
	}
	return index
}
