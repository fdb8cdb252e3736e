// Package load makes the benchmark's data and traffic. The same code drives
// Pushgrid and Valkey, so that neither gains from a better client.
package load

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Dataset defines numbered keys and their values, without storing any.
type Dataset struct {
	Keys int
	// TTL, if set, is given to every key. It must outlast the scenario.
	TTL time.Duration

	prefix func(i int) string
	size   func(i int) int
	pick   func(r *rand.Rand) int
}

// Uniform has short keys and values of one size, which are all equally popular.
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
		return int(16 * math.Pow(256, fraction(i, 0)))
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
	d.prefix = func(i int) string { return fmt.Sprintf("{%d}", zipf(d.Keys, fraction(i, 0))) }
	d.pick = func(r *rand.Rand) int { return zipf(d.Keys, r.Float64()) }
	return d
}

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

// Key returns the i-th key. Those of a Uniform dataset are valid in a NATS KV bucket.
func (d Dataset) Key(i int) []byte { return fmt.Appendf(nil, "%skey-%08d", d.prefix(i), i) }

// Value returns what the i-th key holds after so many writes. The bytes are shared,
// and do not compress.
func (d Dataset) Value(i, revision int) []byte {
	size := d.size(i)
	start := int(fraction(i, revision+1) * float64(len(noise())-size))
	return noise()[start : start+size]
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

// noise is the random bytes that all values are cut from.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // never fails
	return data
})

// fraction maps two numbers to a fixed, arbitrary point of [0, 1).
func fraction(a, b int) float64 {
	const spread = 0x9e3779b97f4a7c15
	var source rand.PCG
	source.Seed(uint64(a)*spread, uint64(b)*spread)
	return float64(source.Uint64()>>11) / (1 << 53)
}

// zipf maps a uniform point of [0, 1) to a rank below n, whose chance falls as 1/rank.
func zipf(n int, point float64) int { return int(math.Pow(float64(n), point)) - 1 }
