package client

import (
	"context"
	"strconv"
)

// SortedSet is a key that holds distinct members, in order of score and then of their bytes. A rank
// counts from 0 at the lowest, or from -1 at the highest.
type SortedSet struct{ collection }

// Scored is a member of a [SortedSet].
type Scored struct {
	Member string
	Score  float64
}

// SortedSet returns the sorted set at key. It asks the grid nothing.
func (k Keyspace) SortedSet(key string) SortedSet { return SortedSet{collection{k, key}} }

// Add adds members or sets their scores, and returns how many are new.
func (z SortedSet) Add(ctx context.Context, members ...Scored) (added int64, err error) {
	args := make([][]byte, 0, 2*len(members))
	for _, m := range members {
		args = append(args, decimal(m.Score), []byte(m.Member))
	}
	return z.countEach(ctx, "zadd", args)
}

// Increment adds delta to a member's score, counting from 0, and returns the sum.
func (z SortedSet) Increment(ctx context.Context, member string, delta float64) (sum float64, err error) {
	r, err := z.run(ctx, "zincrby", decimal(delta), []byte(member))
	return scoreOf(r), err
}

// Remove removes members, and returns how many there were.
func (z SortedSet) Remove(ctx context.Context, members ...string) (found int64, err error) {
	return z.countEach(ctx, "zrem", asBytes(members))
}

// Score returns that of a member, or [ErrNotFound].
func (z SortedSet) Score(ctx context.Context, member string) (float64, error) {
	r, err := z.find(ctx, "zscore", []byte(member))
	return scoreOf(r), err
}

// Rank returns how many members come before one, or [ErrNotFound].
func (z SortedSet) Rank(ctx context.Context, member string) (int64, error) {
	r, err := z.find(ctx, "zrank", []byte(member))
	return r.Int, err
}

// Range returns the members from rank first to last, both included.
func (z SortedSet) Range(ctx context.Context, first, last int64) ([]Scored, error) {
	return z.scored(ctx, "zrange", integer(first), integer(last), withScores)
}

// Top returns the members with the highest scores, from the highest, up to limit.
func (z SortedSet) Top(ctx context.Context, limit int64) ([]Scored, error) {
	if limit <= 0 {
		return nil, nil
	}
	return z.scored(ctx, "zrevrange", integer(0), integer(limit-1), withScores)
}

// RangeByScore returns the members with scores from low to high, both included, up to limit.
func (z SortedSet) RangeByScore(ctx context.Context, low, high float64, limit int64) ([]Scored, error) {
	return z.scored(ctx, "zrangebyscore", decimal(low), decimal(high), withScores, []byte("limit"), integer(0), integer(max(limit, 0)))
}

// PopLowest removes the first member and returns it, or [ErrNotFound].
func (z SortedSet) PopLowest(ctx context.Context) (Scored, error) {
	r, err := z.run(ctx, "zpopmin")
	if err == nil && len(r.Items) == 0 {
		err = errNotFound
	}
	return scoredAt(r, 0), err
}

// AwaitLowest is PopLowest that waits for a member until ctx ends. Those who wait are served in order.
func (z SortedSet) AwaitLowest(ctx context.Context) (Scored, error) {
	r, err := z.run(ctx, "bzpopmin", forever)
	return scoredAt(r, 1), err
}

// Len returns the number of members.
func (z SortedSet) Len(ctx context.Context) (int64, error) { return z.count(ctx, "zcard") }

var withScores = []byte("withscores")

// scored runs a command that answers with members and scores in turn.
func (z SortedSet) scored(ctx context.Context, name string, args ...[]byte) ([]Scored, error) {
	r, err := z.run(ctx, name, args...)
	members := make([]Scored, len(r.Items)/2)
	for i := range members {
		members[i] = scoredAt(r, 2*i)
	}
	return members, err
}

func scoredAt(r Reply, index int) Scored {
	return Scored{string(item(r, index).Bytes), scoreOf(item(r, index+1))}
}

func scoreOf(r Reply) float64 {
	score, _ := strconv.ParseFloat(string(r.Bytes), 64) // It is 0 after a failure, and otherwise a head's own text.
	return score
}

func decimal(f float64) []byte { return strconv.AppendFloat(nil, f, 'g', -1, 64) }
