package command

import (
	"bytes"
	"iter"
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

var lists = poppable[*collection.List]{
	open: (*resolve.Keys).List, frontWord: "left", backWord: "right", pop: popElements,
	group: func(elements []reply.Value) reply.Value { return reply.Array(elements...) },
}

func listCommands() []Command {
	return []Command{
		{Name: "lpush", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(lists.open, front.push)},
		{Name: "rpush", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(lists.open, back.push)},
		{Name: "lpushx", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(lists.open, front.pushIfExists)},
		{Name: "rpushx", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(lists.open, back.pushIfExists)},
		{Name: "linsert", Arity: 5, Flags: Writes, Keys: OneKey, Eval: linsert},
		{Name: "lset", Arity: 4, Flags: Writes, Keys: OneKey, Eval: lset},
		{Name: "lrem", Arity: 4, Flags: Writes, Keys: OneKey, Eval: lrem},
		{Name: "ltrim", Arity: 4, Flags: Writes, Keys: OneKey, Eval: ltrim},

		{Name: "lpop", Arity: -2, Flags: Writes, Keys: OneKey, Eval: front.listPop},
		{Name: "rpop", Arity: -2, Flags: Writes, Keys: OneKey, Eval: back.listPop},
		{Name: "lmpop", Arity: -4, Flags: Writes, Keys: countedKeysFirst, Eval: lists.multiPop(false)},
		{Name: "lmove", Arity: 5, Flags: Writes, Keys: TwoKeys, Eval: lmove},
		{Name: "rpoplpush", Arity: 3, Flags: Writes, Keys: TwoKeys, Eval: rpoplpush},
		{Name: "blpop", Arity: -3, Flags: Writes | Blocks, Keys: keysBeforeTimeout, Eval: lists.tryPop(front)},
		{Name: "brpop", Arity: -3, Flags: Writes | Blocks, Keys: keysBeforeTimeout, Eval: lists.tryPop(back)},
		{Name: "blmpop", Arity: -5, Flags: Writes | Blocks, Keys: CountedKeys, Eval: lists.multiPop(true)},
		{Name: "blmove", Arity: 6, Flags: Writes | Blocks, Keys: TwoKeys, Eval: lmove},
		{Name: "brpoplpush", Arity: 4, Flags: Writes | Blocks, Keys: TwoKeys, Eval: rpoplpush},

		{Name: "llen", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(lists.open, replyLen)},
		{Name: "lindex", Arity: 3, Flags: Reads, Keys: OneKey, Eval: lindex},
		{Name: "lrange", Arity: 4, Flags: Reads, Keys: OneKey, Eval: lrange},
		{Name: "lpos", Arity: -3, Flags: Reads, Keys: OneKey, Eval: lpos},
	}
}

func (e end) add(l *collection.List, element []byte) {
	if e == front {
		l.Insert(0, element)
	} else {
		l.Insert(l.Len(), element)
	}
}

func (e end) push(l *collection.List, elements [][]byte) reply.Value {
	for _, element := range elements {
		e.add(l, element)
	}
	return reply.Int(l.Len())
}

func (e end) pushIfExists(l *collection.List, elements [][]byte) reply.Value {
	if l.Len() == 0 {
		return reply.Int(0)
	}
	return e.push(l, elements)
}

// elementIn returns the one element in s, or null if s is empty.
func elementIn(l *collection.List, s span) reply.Value {
	if s.len() == 0 {
		return reply.Null
	}
	return reply.Bulk(l.At(s.from))
}

// appendElements appends those in s, beginning at one of its ends.
func appendElements(items []reply.Value, l *collection.List, s span, from end) []reply.Value {
	switch {
	case s.len() == 1:
		return append(items, elementIn(l, s))
	case from == front:
		return appendMembers(items, l.Range(s.from, s.to))
	}
	return appendMembers(items, l.Backward(s.from, s.to))
}

func popElements(items []reply.Value, l *collection.List, at end, count int64) []reply.Value {
	s := at.of(l, count)
	items = appendElements(items, l, s, at)
	l.Delete(s.from, s.to)
	return items
}

// listPop is LPOP or RPOP.
func (e end) listPop(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	if len(args) > 3 {
		return reply.Null, errArity(string(bytes.ToLower(args[0])))
	}
	count, counted, err := optionalCount(args[2:])
	if err != nil {
		return reply.Null, err
	}
	switch l, err := k.List(args[1]); {
	case err != nil:
		return reply.Null, err
	case counted && l.Len() == 0:
		return reply.NullArray, nil
	case counted:
		return reply.Array(popElements(nil, l, e, count)...), nil
	default:
		s := e.of(l, 1)
		element := elementIn(l, s)
		l.Delete(s.from, s.to)
		return element, nil
	}
}

// lmove is LMOVE, or with a timeout at the end, one try of BLMOVE.
func lmove(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	from, err := lists.endArg(args[3])
	if err != nil {
		return reply.Null, err
	}
	to, err := lists.endArg(args[4])
	if err != nil {
		return reply.Null, err
	}
	return moveElement(k, args[1], args[2], from, to, args[5:])
}

// rpoplpush is RPOPLPUSH, or with a timeout at the end, one try of BRPOPLPUSH.
func rpoplpush(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	return moveElement(k, args[1], args[2], back, front, args[3:])
}

func moveElement(k *resolve.Keys, sourceKey, destinationKey []byte, from, to end, timeout [][]byte) (reply.Value, error) {
	if len(timeout) > 0 {
		if err := checkSeconds(timeout[0], k.Now()); err != nil {
			return reply.Null, err
		}
	}
	source, err := k.List(sourceKey)
	if err != nil || source.Len() == 0 {
		return reply.Null, err
	}
	destination, err := k.List(destinationKey)
	if err != nil {
		return reply.Null, err
	}
	element := elementIn(source, from.of(source, 1))
	// The push comes first, so that a list that is rotated is never empty and keeps its TTL.
	to.add(destination, element.Bytes)
	s := from.of(source, 1)
	source.Delete(s.from, s.to)
	return element, nil
}

// indexArg returns the span of the one element at an index, which is empty if there is none.
func indexArg(l *collection.List, arg []byte) (span, error) {
	index, err := intArg(arg)
	return indexRange{index, index}.of(l.Len()), err
}

func lindex(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	l, err := k.List(args[1])
	if err != nil || l.Len() == 0 {
		return reply.Null, err
	}
	s, err := indexArg(l, args[2])
	if err != nil {
		return reply.Null, err
	}
	return elementIn(l, s), nil
}

func lset(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	l, err := k.List(args[1])
	if err != nil {
		return reply.Null, err
	}
	switch s, err := indexArg(l, args[2]); {
	case l.Len() == 0:
		return reply.Null, errNoSuchKey
	case err != nil:
		return reply.Null, err
	case s.len() == 0:
		return reply.Null, Refusal("ERR index out of range")
	default:
		l.Replace(s.from, args[3])
		return reply.OK, nil
	}
}

// openListRange reads "key start stop".
func openListRange(k *resolve.Keys, args [][]byte) (*collection.List, span, error) {
	r, err := parseIndexRange(args[2], args[3])
	if err != nil {
		return nil, span{}, err
	}
	l, err := k.List(args[1])
	if err != nil {
		return nil, span{}, err
	}
	return l, r.of(l.Len()), nil
}

func lrange(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	l, s, err := openListRange(k, args)
	if err != nil {
		return reply.Null, err
	}
	return reply.Array(appendElements(roomFor(s.len()), l, s, front)...), nil
}

func ltrim(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	l, kept, err := openListRange(k, args)
	if err != nil {
		return reply.Null, err
	}
	l.Delete(kept.to, l.Len())
	l.Delete(0, kept.from)
	return reply.OK, nil
}

// matches returns the ranks in s at which l has element, beginning at one end.
func matches(l *collection.List, s span, from end, element []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		elements, rank, step := l.Range(s.from, s.to), s.from, 1
		if from == back {
			elements, rank, step = l.Backward(s.from, s.to), s.to-1, -1
		}
		for other := range elements {
			if bytes.Equal(other, element) && !yield(rank) {
				return
			}
			rank += step
		}
	}
}

func linsert(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	after := IsWord(args[2], "after")
	if !after && !IsWord(args[2], "before") {
		return reply.Null, ErrSyntax
	}
	l, err := k.List(args[1])
	if err != nil || l.Len() == 0 {
		return reply.Int(0), err
	}
	at := -1
	for at = range matches(l, span{0, l.Len()}, front, args[3]) {
		break
	}
	if at < 0 {
		return reply.Int(-1), nil
	}
	if after {
		at++
	}
	l.Insert(at, args[4])
	return reply.Int(l.Len()), nil
}

func lrem(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	count, err := negatableArg(args[2])
	if err != nil {
		return reply.Null, err
	}
	l, err := k.List(args[1])
	if err != nil {
		return reply.Null, err
	}
	var ranks []int
	for rank := range matches(l, span{0, l.Len()}, count < 0, args[3]) {
		if ranks = append(ranks, rank); int64(len(ranks)) == max(count, -count) {
			break
		}
	}
	if count >= 0 { // The last go first, which leaves the others their ranks.
		slices.Reverse(ranks)
	}
	for i := 0; i < len(ranks); {
		run := span{ranks[i], ranks[i] + 1}
		for i++; i < len(ranks) && ranks[i] == run.from-1; i++ {
			run.from--
		}
		l.Delete(run.from, run.to)
	}
	return reply.Int(len(ranks)), nil
}

// positionOptions are those of LPOS. A count or maxLen of 0 sets no limit, and a count of -1 was not given.
type positionOptions struct{ rank, count, maxLen int64 }

func parsePositionOptions(args [][]byte) (o positionOptions, err error) {
	o = positionOptions{rank: 1, count: -1}
	for option := range slices.Chunk(args, 2) {
		switch {
		case len(option) < 2:
			err = ErrSyntax
		case IsWord(option[0], "rank"):
			if o.rank, err = negatableArg(option[1]); err == nil && o.rank == 0 {
				err = Refusal("ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... " +
					"or use negative to start from the end of the list")
			}
		case IsWord(option[0], "count"):
			o.count, err = intAtLeast(option[1], 0, "ERR COUNT can't be negative")
		case IsWord(option[0], "maxlen"):
			o.maxLen, err = intAtLeast(option[1], 0, "ERR MAXLEN can't be negative")
		default:
			err = ErrSyntax
		}
		if err != nil {
			break
		}
	}
	return o, err
}

func lpos(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	o, err := parsePositionOptions(args[3:])
	if err != nil {
		return reply.Null, err
	}
	l, err := k.List(args[1])
	if err != nil {
		return reply.Null, err
	}
	from, searched := end(o.rank < 0), span{0, l.Len()}
	if o.maxLen > 0 {
		searched = from.of(l, o.maxLen)
	}
	var found []reply.Value
	toSkip := max(o.rank, -o.rank) - 1
	for rank := range matches(l, searched, from, args[2]) {
		if toSkip--; toSkip >= 0 {
			continue
		}
		if found = append(found, reply.Int(rank)); o.count < 0 || int64(len(found)) == o.count {
			break
		}
	}
	if o.count < 0 {
		return firstOrNull(found), nil
	}
	return reply.Array(found...), nil
}
