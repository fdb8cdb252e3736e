package command

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// scored is a member with its score.
type scored struct {
	member []byte
	score  float64
}

// collectScored returns members in the order of a sorted set.
func collectScored(members iter.Seq2[[]byte, float64]) (all []scored) {
	for member, score := range members {
		all = append(all, scored{member, score})
	}
	slices.SortFunc(all, func(a, b scored) int {
		if a.score != b.score {
			return cmp.Compare(a.score, b.score)
		}
		return bytes.Compare(a.member, b.member)
	})
	return all
}

func storeScored(k *resolve.Keys, key []byte, members []scored) (reply.Value, error) {
	z, err := replace(k, sortedSets.open, key)
	if err != nil {
		return reply.Null, err
	}
	z.Fill(func(yield func([]byte, float64) bool) {
		for _, m := range members {
			if !yield(m.member, m.score) {
				return
			}
		}
	})
	return reply.Int(len(members)), nil
}

// scoredSet is a sorted set, or a set that stands in for one.
type scoredSet interface {
	Len() int
	Score(member []byte) (float64, bool)
	Range(from, to int) iter.Seq2[[]byte, float64]
}

// scoredOne gives each member of a set the score 1.
type scoredOne struct{ *collection.Set }

func (s scoredOne) Score(member []byte) (float64, bool) { return 1, s.Has(member) }

func (s scoredOne) Range(from, to int) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		s.Set.Range(from, to)(func(member []byte) bool { return yield(member, 1) })
	}
}

// An operand is a source of ZUNION, ZINTER or ZDIFF.
type operand struct {
	scoredSet
	weight float64
}

func openOperand(k *resolve.Keys, key []byte) (operand, error) {
	if t, _ := k.Type(key); t == kv.Set {
		s, err := k.Set(key)
		return operand{scoredOne{s}, 1}, err
	}
	z, err := k.SortedSet(key)
	return operand{z, 1}, err
}

// weighted returns the members with their weighted scores.
func (o operand) weighted(yield func([]byte, float64) bool) {
	for member, score := range o.Range(0, o.Len()) {
		if !yield(member, zeroIfNaN(score*o.weight)) {
			return
		}
	}
}

// zeroIfNaN settles the product of 0 and an infinity, and the sum of opposite infinities.
func zeroIfNaN(n float64) float64 {
	if math.IsNaN(n) {
		return 0
	}
	return n
}

// An aggregate makes one score of the two that a member has in different sets.
type aggregate uint8

const (
	sumOfScores aggregate = iota
	leastScore
	greatestScore
)

func (a aggregate) of(old, next float64) float64 {
	switch {
	case a == sumOfScores:
		return zeroIfNaN(old + next)
	case a == leastScore && next < old, a == greatestScore && next > old:
		return next
	}
	return old
}

// A combination is the arguments of a command that combines sorted sets.
type combination struct {
	operands   []operand
	aggregate  aggregate
	withScores bool
	limit      int64
}

// combinationOptions says which options such a command takes.
type combinationOptions struct{ weights, withScores, limit bool }

// parseCombination reads "numkeys key... option...", and opens the keys.
func parseCombination(k *resolve.Keys, name []byte, args [][]byte, takes combinationOptions) (c combination, err error) {
	n, err := intArg(args[0])
	switch {
	case err != nil:
		return c, err
	case n < 1:
		return c, Refusef("ERR at least 1 input key is needed for '%s' command", bytes.ToLower(name))
	case n >= int64(len(args)):
		return c, ErrSyntax
	}
	c.operands, err = openEach(k, openOperand, args[1:1+n])
	for args = args[1+n:]; len(args) > 0 && err == nil; {
		switch word, rest := args[0], args[1:]; {
		case IsWord(word, "weights") && takes.weights && int64(len(rest)) >= n:
			args, err = rest[n:], c.setWeights(rest)
		case IsWord(word, "aggregate") && takes.weights && len(rest) > 0:
			args, err = rest[1:], c.setAggregate(rest[0])
		case IsWord(word, "withscores") && takes.withScores:
			args, c.withScores = rest, true
		case IsWord(word, "limit") && takes.limit && len(rest) > 0:
			args = rest[1:]
			c.limit, err = intAtLeast(rest[0], 0, errNegativeLimit)
		default:
			err = ErrSyntax
		}
	}
	return c, err
}

func (c *combination) setWeights(args [][]byte) error {
	for i := range c.operands {
		var ok bool
		if c.operands[i].weight, ok = parseScore(args[i]); !ok {
			return Refusal("ERR weight value is not a float")
		}
	}
	return nil
}

func (c *combination) setAggregate(arg []byte) error {
	i := slices.IndexFunc([]string{sumOfScores: "sum", leastScore: "min", greatestScore: "max"},
		func(word string) bool { return IsWord(arg, word) })
	if i < 0 {
		return ErrSyntax
	}
	c.aggregate = aggregate(i)
	return nil
}

// Like Valkey, intersection and union go from the smallest set to the largest, which decides how sums are rounded.

func (c combination) intersection(yield func([]byte, float64) bool) {
	sortByLen(c.operands)
members:
	for member, score := range c.operands[0].weighted {
		for _, other := range c.operands[1:] {
			next, found := other.Score(member)
			if !found {
				continue members
			}
			score = c.aggregate.of(score, float64(next*other.weight)) // The conversion forbids fusing the product with a sum.
		}
		if !yield(member, score) {
			return
		}
	}
}

func (c combination) union(yield func([]byte, float64) bool) {
	sortByLen(c.operands)
	var all []scored
	places := map[string]int{}
	for _, o := range c.operands {
		for member, score := range o.weighted {
			if i, seen := places[string(member)]; seen {
				all[i].score = c.aggregate.of(all[i].score, score)
			} else {
				places[string(member)], all = len(all), append(all, scored{member, score})
			}
		}
	}
	for _, m := range all {
		if !yield(m.member, m.score) {
			return
		}
	}
}

func (c combination) difference(yield func([]byte, float64) bool) {
	for member, score := range c.operands[0].weighted {
		has := func(other operand) bool {
			_, found := other.Score(member)
			return found
		}
		if !slices.ContainsFunc(c.operands[1:], has) && !yield(member, score) {
			return
		}
	}
}

// A scoredOperation combines sorted sets.
type scoredOperation struct {
	members func(c combination, yield func([]byte, float64) bool)
	weights bool
}

var (
	scoredIntersection = scoredOperation{combination.intersection, true}
	scoredUnion        = scoredOperation{combination.union, true}
	scoredDifference   = scoredOperation{combination.difference, false}
)

func (op scoredOperation) of(c combination) []scored {
	return collectScored(func(yield func([]byte, float64) bool) { op.members(c, yield) })
}

func (op scoredOperation) list(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	c, err := parseCombination(k, args[0], args[1:], combinationOptions{weights: op.weights, withScores: true})
	if err != nil {
		return reply.Null, err
	}
	var items []reply.Value
	for _, m := range op.of(c) {
		if items = append(items, reply.Bulk(m.member)); c.withScores {
			items = append(items, reply.Double(m.score))
		}
	}
	return arrayOrPairs(items, c.withScores), nil
}

func (op scoredOperation) store(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	c, err := parseCombination(k, args[0], args[2:], combinationOptions{weights: op.weights})
	if err != nil {
		return reply.Null, err
	}
	return storeScored(k, args[1], op.of(c))
}

func zintercard(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	c, err := parseCombination(k, args[0], args[1:], combinationOptions{limit: true})
	if err != nil {
		return reply.Null, err
	}
	var count int64
	for range c.intersection {
		if count++; count == c.limit {
			break
		}
	}
	return reply.Int(count), nil
}
