package load

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"

	"golang.org/x/sync/errgroup"
)

// The verbs that add members.
const (
	HSet  Verb = "HSET"
	ZAdd  Verb = "ZADD"
	LPush Verb = "LPUSH"
)

// Collections is so many keys of one type, each with as many members.
type Collections struct {
	// Verb decides the type.
	Verb          Verb
	Keys, Members int
	// Name is the key if there is one, and otherwise how each begins.
	Name string
}

// Key returns the i-th key.
func (c Collections) Key(i int) []byte {
	if c.Keys == 1 {
		return []byte(c.Name)
	}
	return strconv.AppendInt([]byte(c.Name+":"), int64(i), 10)
}

// member returns a name of 8 to 14 bytes.
func member(n int) []byte { return strconv.AppendInt([]byte("member:"), int64(n), 10) }

// appendMember appends the arguments that add the n-th member. Values have 16 bytes of hex.
func (c Collections) appendMember(args [][]byte, n int, random uint64) [][]byte {
	const scores = 1e9
	switch c.Verb {
	case ZAdd:
		return append(args, strconv.AppendUint(nil, random%scores, 10), member(n))
	case HSet:
		args = append(args, member(n))
	}
	return append(args, strconv.AppendUint(nil, random|1<<63, 16))
}

// Fill stores them all. Small collections go in pipelines, and large ones in parts.
func (c Collections) Fill(ctx context.Context, at Endpoint) error {
	const clients, atOnce = 6, 2000
	group, ctx := errgroup.WithContext(ctx)
	for n := range min(clients, c.Keys) {
		group.Go(func() error {
			client, err := at.Dial(ctx, n)
			if err != nil {
				return err
			}
			defer client.Close()
			var batch []Command
			random, members := rand.NewPCG(uint64(n), 0), 0
			for i := n; i < c.Keys; i += clients {
				for from := 0; from < c.Members; from += atOnce {
					cmd := Command{Verb: c.Verb, Key: c.Key(i)}
					for m := from; m < min(from+atOnce, c.Members); m++ {
						cmd.Members, members = c.appendMember(cmd.Members, m, random.Uint64()), members+1
					}
					if batch = append(batch, cmd); members < atOnce {
						continue
					}
					if err := FirstError(client.Do(ctx, batch...)); err != nil {
						return fmt.Errorf("load the collections: %w", err)
					}
					batch, members = batch[:0], 0
				}
			}
			return FirstError(client.Do(ctx, batch...))
		})
	}
	return group.Wait()
}

// Add is a recipe that gives one of the members a new value or score, or pushes an element.
func (c Collections) Add(r *Request, _ func() Command) {
	r.add(string(c.Verb), c.appendMember([][]byte{c.Key(rand.IntN(c.Keys))}, rand.IntN(c.Members), rand.Uint64())...)
}

// Ask is a recipe that asks a command about one of the members.
func (c Collections) Ask(name string) Recipe {
	return func(r *Request, _ func() Command) {
		r.add(name, c.Key(rand.IntN(c.Keys)), member(rand.IntN(c.Members)))
	}
}

// Queue is a recipe that pushes and pops in turn, so that the lists keep their lengths.
func (c Collections) Queue(r *Request, _ func() Command) {
	const spread = 7919
	if key := c.Key((r.client*spread + r.number/2) % c.Keys); r.number%2 == 0 {
		r.add("LPUSH", c.appendMember([][]byte{key}, 0, rand.Uint64())...)
	} else {
		r.add("RPOP", key)
	}
}
