package operate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pushgrid/pushgrid/bus/admin"
	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// Heat says which keys of the grid were used for a while. Its figures are operations a second.
type Heat struct {
	Total float64 `json:"operations_per_second"`
	// Keys are the most used, in falling order.
	Keys []HotKey `json:"keys"`
	// Silent names the members whose operations are missing.
	Silent []string `json:"silent"`
}

// HotKey is the use of one key. Key is cut at admin.MaxHotKeySize.
type HotKey struct {
	DB     kv.Space     `json:"db"`
	Key    jsonkv.Bytes `json:"key"`
	Reads  float64      `json:"reads_per_second"`
	Writes float64      `json:"writes_per_second"`
}

// Heat has every member sample the keys that are used on its copies for so long.
func (g Grid) Heat(ctx context.Context, window time.Duration) (Heat, error) {
	survey, err := g.Survey(ctx)
	if err != nil {
		return Heat{}, err
	}
	var names []string
	for _, m := range survey.Members {
		names = append(names, m.Name)
	}
	question, err := json.Marshal(admin.Command{Seconds: window.Seconds()})
	if err != nil {
		return Heat{}, err
	}
	replies, err := gather(ctx, g, g.Subjects.Admin(string(admin.Hot)), question, window+answerWait,
		func(replies []admin.Reply) bool { return len(silent(names, replies)) == 0 })
	if err != nil {
		return Heat{}, err
	}
	if replies = slices.DeleteFunc(replies, func(r admin.Reply) bool { return r.Heat == nil }); len(replies) == 0 {
		return Heat{}, fmt.Errorf("%w about hot keys, which nodes of release 0.1.0 do not sample", ErrNoAnswer)
	}
	heat := sumHeat(replies)
	heat.Silent = silent(names, replies)
	return heat, nil
}

// sumHeat joins the nodes' figures, since every owner of a key may answer reads of it.
func sumHeat(replies []admin.Reply) (heat Heat) {
	type name struct {
		db  kv.Space
		key string
	}
	sums := map[name]HotKey{}
	for _, r := range replies {
		heat.Total += float64(r.Heat.Operations) / r.Heat.Seconds
		for _, k := range r.Heat.Keys {
			n := name{k.Database, string(k.Key)}
			sums[n] = HotKey{k.Database, jsonkv.Present(k.Key), sums[n].Reads + k.Reads/r.Heat.Seconds, sums[n].Writes + k.Writes/r.Heat.Seconds}
		}
	}
	heat.Keys = slices.AppendSeq([]HotKey{}, maps.Values(sums))
	slices.SortFunc(heat.Keys, func(a, b HotKey) int {
		return cmp.Or(cmp.Compare(b.Reads+b.Writes, a.Reads+a.Writes), cmp.Compare(a.DB, b.DB), bytes.Compare(a.Key, b.Key))
	})
	return heat
}
