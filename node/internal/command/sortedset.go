package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

var sortedSets = poppable[*collection.SortedSet]{
	open: (*resolve.Keys).SortedSet, frontWord: "min", backWord: "max", pop: popScored,
	group: func(halves []reply.Value) reply.Value { return reply.Pairs(halves...).In(3) }, // nested in both protocols
}

func sortedSetCommands() []Command {
	open := sortedSets.open
	return []Command{
		{Name: "zadd", Arity: -4, Flags: Writes, Keys: OneKey, Eval: addOptions{}.zadd},
		{Name: "zincrby", Arity: 4, Flags: Writes, Keys: OneKey, Eval: addOptions{incr: true}.zadd},
		{Name: "zrem", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(open, deleteMembers)},
		{Name: "zremrangebyrank", Arity: 4, Flags: Writes, Keys: OneKey, Eval: byRank.remove},
		{Name: "zremrangebyscore", Arity: 4, Flags: Writes, Keys: OneKey, Eval: byScore.remove},
		{Name: "zremrangebylex", Arity: 4, Flags: Writes, Keys: OneKey, Eval: byMember.remove},

		{Name: "zpopmin", Arity: -2, Flags: Writes, Keys: OneKey, Eval: front.zpop},
		{Name: "zpopmax", Arity: -2, Flags: Writes, Keys: OneKey, Eval: back.zpop},
		{Name: "zmpop", Arity: -4, Flags: Writes, Keys: countedKeysFirst, Eval: sortedSets.multiPop(false)},
		{Name: "bzpopmin", Arity: -3, Flags: Writes | Blocks, Keys: keysBeforeTimeout, Eval: sortedSets.tryPop(front)},
		{Name: "bzpopmax", Arity: -3, Flags: Writes | Blocks, Keys: keysBeforeTimeout, Eval: sortedSets.tryPop(back)},
		{Name: "bzmpop", Arity: -5, Flags: Writes | Blocks, Keys: CountedKeys, Eval: sortedSets.multiPop(true)},

		{Name: "zcard", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, replyLen)},
		{Name: "zscore", Arity: 3, Flags: Reads, Keys: OneKey, Eval: with(open, zscore)},
		{Name: "zmscore", Arity: -3, Flags: Reads, Keys: OneKey, Eval: with(open, zmscore)},
		{Name: "zrank", Arity: -3, Flags: Reads, Keys: OneKey, Eval: front.zrank},
		{Name: "zrevrank", Arity: -3, Flags: Reads, Keys: OneKey, Eval: back.zrank},
		{Name: "zcount", Arity: 4, Flags: Reads, Keys: OneKey, Eval: byScore.count},
		{Name: "zlexcount", Arity: 4, Flags: Reads, Keys: OneKey, Eval: byMember.count},
		{Name: "zrandmember", Arity: -2, Flags: Reads, Keys: OneKey, Eval: zrandmember},
		{Name: "zscan", Arity: -3, Flags: Reads, Keys: OneKey, Eval: scanning("zscan", open, zscan)},

		{Name: "zrange", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{open: true}.list},
		{Name: "zrangestore", Arity: -5, Flags: Writes, Keys: TwoKeys, Eval: zrangestore},
		{Name: "zrevrange", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{from: back}.list},
		{Name: "zrangebyscore", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{by: byScore}.list},
		{Name: "zrevrangebyscore", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{by: byScore, from: back}.list},
		{Name: "zrangebylex", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{by: byMember}.list},
		{Name: "zrevrangebylex", Arity: -4, Flags: Reads, Keys: OneKey, Eval: rangeQuery{by: byMember, from: back}.list},

		{Name: "zinter", Arity: -3, Flags: Reads, Keys: countedKeysFirst, Eval: scoredIntersection.list},
		{Name: "zunion", Arity: -3, Flags: Reads, Keys: countedKeysFirst, Eval: scoredUnion.list},
		{Name: "zdiff", Arity: -3, Flags: Reads, Keys: countedKeysFirst, Eval: scoredDifference.list},
		{Name: "zinterstore", Arity: -4, Flags: Writes, Keys: keyAndCountedKeys, Eval: scoredIntersection.store},
		{Name: "zunionstore", Arity: -4, Flags: Writes, Keys: keyAndCountedKeys, Eval: scoredUnion.store},
		{Name: "zdiffstore", Arity: -4, Flags: Writes, Keys: keyAndCountedKeys, Eval: scoredDifference.store},
		{Name: "zintercard", Arity: -3, Flags: Reads, Keys: countedKeysFirst, Eval: zintercard},
	}
}

// parseDouble reads a decimal number or an infinity. inRange is false for one that has
// been rounded to an infinity or to 0.
func parseDouble(text []byte) (n float64, ok, inRange bool) {
	if n, ok := resolve.ParseInt(text); ok {
		return float64(n), true, true
	}
	if bytes.ContainsAny(text, "_xX") { // which only Go reads
		return 0, false, false
	}
	n, err := strconv.ParseFloat(string(text), 64)
	if n == 0 && err == nil {
		digits, _, _ := bytes.Cut(bytes.ToLower(text), []byte("e"))
		return n, true, !bytes.ContainsAny(digits, "123456789")
	}
	return n, !math.IsNaN(n) && (err == nil || math.IsInf(n, 0)), err == nil
}

func parseScore(text []byte) (float64, bool) {
	score, ok, inRange := parseDouble(text)
	return score, ok && inRange
}

// addOptions are those of ZADD.
type addOptions struct{ nx, xx, gt, lt, ch, incr bool }

// parse reads the options at the start of args, and returns the pairs of a score and a member after them.
func (o *addOptions) parse(args [][]byte) (pairs [][]byte, err error) {
	for len(args) > 0 && o.set(args[0]) {
		args = args[1:]
	}
	switch {
	case len(args) == 0 || len(args)%2 != 0:
		return nil, ErrSyntax
	case o.nx && o.xx:
		return nil, Refusal("ERR XX and NX options at the same time are not compatible")
	case o.nx && (o.gt || o.lt) || o.gt && o.lt:
		return nil, Refusal("ERR GT, LT, and/or NX options at the same time are not compatible")
	case o.incr && len(args) > 2:
		return nil, Refusal("ERR INCR option supports a single increment-element pair")
	}
	return args, nil
}

func (o *addOptions) set(word []byte) bool {
	switch {
	case IsWord(word, "nx"):
		o.nx = true
	case IsWord(word, "xx"):
		o.xx = true
	case IsWord(word, "gt"):
		o.gt = true
	case IsWord(word, "lt"):
		o.lt = true
	case IsWord(word, "ch"):
		o.ch = true
	case IsWord(word, "incr"):
		o.incr = true
	default:
		return false
	}
	return true
}

// allow reports whether a member may get a score. It has the score old if it is found.
func (o addOptions) allow(score, old float64, found bool) bool {
	if !found {
		return !o.xx
	}
	return !o.nx && (!o.gt || score > old) && (!o.lt || score < old)
}

func (o addOptions) zadd(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	pairs, err := o.parse(args[2:])
	if err != nil {
		return reply.Null, err
	}
	scores := make([]float64, 0, 8)
	for i := 0; i < len(pairs); i += 2 {
		score, ok := parseScore(pairs[i])
		if !ok {
			return reply.Null, kv.ErrNotFloat
		}
		scores = append(scores, score)
	}
	z, err := k.SortedSet(args[1])
	if err != nil {
		return reply.Null, err
	}
	if o.incr {
		return o.increment(z, pairs[1], scores[0])
	}
	count := 0
	for i, score := range scores {
		if o.put(z, pairs[2*i+1], score) {
			count++
		}
	}
	return reply.Int(count), nil
}

// put gives member a score if the options allow it, and reports whether the reply counts that.
func (o addOptions) put(z *collection.SortedSet, member []byte, score float64) bool {
	if o == (addOptions{}) { // The old score need not be looked up.
		return z.Put(member, score)
	}
	old, found := z.Score(member)
	if !o.allow(score, old, found) || found && score == old {
		return false
	}
	return z.Put(member, score) || o.ch
}

func (o addOptions) increment(z *collection.SortedSet, member []byte, score float64) (reply.Value, error) {
	old, found := z.Score(member)
	if found {
		score += old
	}
	switch {
	case math.IsNaN(score) && !o.nx:
		return reply.Null, Refusal("ERR resulting score is not a number (NaN)")
	case !o.allow(score, old, found):
		return reply.Null, nil
	}
	z.Put(member, score)
	return reply.Double(score), nil
}

func scoreOrNull(score float64, found bool) reply.Value {
	if !found {
		return reply.Null
	}
	return reply.Double(score)
}

func zscore(z *collection.SortedSet, args [][]byte) reply.Value { return scoreOrNull(z.Score(args[0])) }

func zmscore(z *collection.SortedSet, members [][]byte) reply.Value {
	return reply.Array(reply.Each(members, func(member []byte) reply.Value { return scoreOrNull(z.Score(member)) })...)
}

// zrank is ZRANK or ZREVRANK.
func (e end) zrank(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	withScore := len(args) > 3
	switch {
	case len(args) > 4:
		return reply.Null, errArity(string(bytes.ToLower(args[0])))
	case withScore && !IsWord(args[3], "withscore"):
		return reply.Null, ErrSyntax
	}
	z, err := k.SortedSet(args[1])
	if err != nil {
		return reply.Null, err
	}
	score, found := z.Score(args[2])
	switch {
	case !found && withScore:
		return reply.NullArray, nil
	case !found:
		return reply.Null, nil
	}
	rank := z.Rank(args[2], score)
	if e == back {
		rank = z.Len() - 1 - rank
	}
	if withScore {
		return reply.Array(reply.Int(rank), reply.Double(score)), nil
	}
	return reply.Int(rank), nil
}

// appendScored appends the members in s, beginning at one of its ends, each followed by its score if that is wanted.
func appendScored(items []reply.Value, z *collection.SortedSet, s span, from end, withScores bool) []reply.Value {
	members := z.Range(s.from, s.to)
	if from == back {
		members = z.Backward(s.from, s.to)
	}
	for member, score := range members {
		if items = append(items, reply.Bulk(member)); withScores {
			items = append(items, reply.Double(score))
		}
	}
	return items
}

func popScored(items []reply.Value, z *collection.SortedSet, at end, count int64) []reply.Value {
	s := at.of(z, count)
	items = appendScored(items, z, s, at, true)
	z.DeleteRange(s.from, s.to)
	return items
}

// zpop is ZPOPMIN or ZPOPMAX.
func (e end) zpop(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	count, counted, err := optionalCount(args[2:])
	if err != nil {
		return reply.Null, err
	}
	z, err := k.SortedSet(args[1])
	if err != nil {
		return reply.Null, err
	}
	return arrayOrPairs(popScored(nil, z, e, count), counted), nil
}

func zrandmember(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	pick, err := parseRandomPick(args[2:], "withscores")
	if err != nil {
		return reply.Null, err
	}
	z, err := k.SortedSet(args[1])
	if err != nil {
		return reply.Null, err
	}
	return pick.from(k, z.Len(), func(items []reply.Value, s span) []reply.Value {
		return appendScored(items, z, s, front, pick.paired)
	})
}

func zscan(z *collection.SortedSet, cursor uint64, page *memberPage) uint64 {
	return z.Scan(cursor, page.count, func(member []byte, score float64) {
		if page.add(member) { // A scan gives scores as strings in either protocol.
			page.items = append(page.items, reply.Bulk(reply.AppendDouble(nil, score)))
		}
	})
}
