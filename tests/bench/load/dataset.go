// Package load makes the benchmark's data and traffic. The same code drives
// Pushgrid and its peers, so that none gains from a better client.
package load

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pushgrid/pushgrid/bus/kv/dataset"
)

// Dataset is a [dataset.Set] with traffic, and with ways to make it uneven.
type Dataset struct {
	Keys int
	// Corpus is what the values are cut from. Nil means noise.
	Corpus dataset.Corpus
	// TTL, if set, is given to every key. It must outlast the scenario.
	TTL time.Duration

	prefix func(i int) string
	size   func(i int) int
	pick   func(r *rand.Rand) int
}

// Uniform has keys of 12 bytes and values of one size, which are all equally popular.
func Uniform(keys, size int) Dataset {
	return Dataset{
		Keys:   keys,
		prefix: func(int) string { return "" },
		size:   func(int) int { return size },
		pick:   func(r *rand.Rand) int { return r.IntN(keys) },
	}
}

// MixedSizes has values from 16 B to 4 KiB, and one of 256 KiB in every thousand.
func (d Dataset) MixedSizes() Dataset {
	d.size = func(i int) int {
		if i%1000 == 0 {
			return 256 << 10
		}
		return int(16 * math.Pow(256, fraction(i)))
	}
	return d
}

// LongKeys gives the keys 500 bytes in common.
func (d Dataset) LongKeys() Dataset {
	prefix := strings.Repeat("directory/", 50)
	d.prefix = func(int) string { return prefix }
	return d
}

// Skewed spreads the keys over hash tags, and the traffic over the keys, by Zipf's law.
func (d Dataset) Skewed() Dataset {
	d.prefix = func(i int) string { return fmt.Sprintf("{%d}", zipf(d.Keys, fraction(i))) }
	d.pick = func(r *rand.Rand) int { return zipf(d.Keys, r.Float64()) }
	return d
}

// Popular returns the number of a key, by Zipf's law. It is safe for concurrent use.
func (d Dataset) Popular() int { return zipf(d.Keys, rand.Float64()) }

// HotTag puts a tenth of the keys under one hash tag, and aims most traffic at them.
func (d Dataset) HotTag() Dataset {
	hot := d.Keys / 10
	d.prefix = func(i int) string {
		if i < hot {
			return "{hot}"
		}
		return ""
	}
	d.pick = func(r *rand.Rand) int {
		if r.IntN(4) > 0 {
			return r.IntN(hot)
		}
		return r.IntN(d.Keys)
	}
	return d
}

// Expiring gives every key an hour to live.
func (d Dataset) Expiring() Dataset {
	d.TTL = time.Hour
	return d
}

// Key returns the i-th key.
func (d Dataset) Key(i int) []byte {
	return dataset.Set{Prefix: "key"}.AppendKey([]byte(d.prefix(i)), i)
}

// Value returns what the i-th key holds after so many writes. The bytes are shared.
func (d Dataset) Value(i, revision int) []byte {
	return dataset.Set{ValueSize: d.size(i), Edition: revision, Corpus: d.Corpus}.Value(i)
}

// Set returns the command that stores Value(i, revision).
func (d Dataset) Set(i, revision int) Command {
	return Command{Verb: Set, Key: d.Key(i), Value: d.Value(i, revision), TTL: d.TTL}
}

// Fill stores revision 0 of every key, in deep pipelines.
func (d Dataset) Fill(ctx context.Context, at Endpoint) error {
	const clients, batchKeys, batchBytes = 6, 4096, 2 << 20
	group, ctx := errgroup.WithContext(ctx)
	for n := range clients {
		group.Go(func() error {
			client, err := at.Dial(ctx, n)
			if err != nil {
				return err
			}
			defer client.Close()
			var batch []Command
			size := 0
			for i := n; i < d.Keys; i += clients {
				batch, size = append(batch, d.Set(i, 0)), size+d.size(i)
				if len(batch) == batchKeys || size >= batchBytes || i+clients >= d.Keys {
					if err := FirstError(client.Do(ctx, batch...)); err != nil {
						return fmt.Errorf("load the data: %w", err)
					}
					batch, size = batch[:0], 0
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// fraction maps a number to a fixed, arbitrary point of [0, 1).
func fraction(i int) float64 {
	const spread = 0x9e3779b97f4a7c15
	return float64(rand.NewPCG(uint64(i)*spread, 0).Uint64()>>11) / (1 << 53)
}

// zipf maps a uniform point of [0, 1) to a rank below n, whose chance falls as 1/rank.
func zipf(n int, point float64) int { return int(math.Pow(float64(n), point)) - 1 }
