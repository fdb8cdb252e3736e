package command

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

func setCommands() []Command {
	open := (*resolve.Keys).Set
	return []Command{
		{Name: "sadd", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(open, sadd)},
		{Name: "srem", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(open, deleteMembers)},
		{Name: "spop", Arity: -2, Flags: Writes, Keys: OneKey, Eval: spop},
		{Name: "smove", Arity: 4, Flags: Writes, Keys: TwoKeys, Eval: smove},

		{Name: "scard", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, replyLen)},
		{Name: "sismember", Arity: 3, Flags: Reads, Keys: OneKey, Eval: with(open, sismember)},
		{Name: "smismember", Arity: -3, Flags: Reads, Keys: OneKey, Eval: with(open, smismember)},
		{Name: "smembers", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, smembers)},
		{Name: "srandmember", Arity: -2, Flags: Reads, Keys: OneKey, Eval: srandmember},
		{Name: "sscan", Arity: -3, Flags: Reads, Keys: OneKey, Eval: scanning("sscan", open, sscan)},

		{Name: "sinter", Arity: -2, Flags: Reads, Keys: AllKeys, Eval: setOperation(intersection).list},
		{Name: "sunion", Arity: -2, Flags: Reads, Keys: AllKeys, Eval: setOperation(union).list},
		{Name: "sdiff", Arity: -2, Flags: Reads, Keys: AllKeys, Eval: setOperation(difference).list},
		{Name: "sinterstore", Arity: -3, Flags: Writes, Keys: AllKeys, Eval: setOperation(intersection).store},
		{Name: "sunionstore", Arity: -3, Flags: Writes, Keys: AllKeys, Eval: setOperation(union).store},
		{Name: "sdiffstore", Arity: -3, Flags: Writes, Keys: AllKeys, Eval: setOperation(difference).store},
		{Name: "sintercard", Arity: -3, Flags: Reads, Keys: countedKeysFirst, Eval: sintercard},
	}
}

func sadd(s *collection.Set, members [][]byte) reply.Value { return countTrue(members, s.Add) }

func sismember(s *collection.Set, args [][]byte) reply.Value { return reply.Bool(s.Has(args[0])) }

func smismember(s *collection.Set, members [][]byte) reply.Value {
	return reply.Array(reply.Each(members, func(member []byte) reply.Value { return reply.Bool(s.Has(member)) })...)
}

// sortIntegers sorts members if they are few and all integers. Valkey promises no order either,
// but keeps such a set sorted, and programs come to rely on it.
func sortIntegers(members []reply.Value) []reply.Value {
	const most = 512
	notInteger := func(member reply.Value) bool {
		_, ok := resolve.ParseInt(member.Bytes)
		return !ok
	}
	if len(members) <= most && !slices.ContainsFunc(members, notInteger) {
		slices.SortFunc(members, func(a, b reply.Value) int {
			m, _ := resolve.ParseInt(a.Bytes)
			n, _ := resolve.ParseInt(b.Bytes)
			return cmp.Compare(m, n)
		})
	}
	return members
}

func smembers(s *collection.Set, _ [][]byte) reply.Value {
	return reply.Set(sortIntegers(appendMembers(roomFor(s.Len()), s.Range(0, s.Len())))...)
}

func sscan(s *collection.Set, cursor uint64, page *memberPage) uint64 {
	next := s.Scan(cursor, page.count, func(member []byte) { page.add(member) })
	sortIntegers(page.items)
	return next
}

func pickMembers(k *resolve.Keys, s *collection.Set, pick randomPick) (reply.Value, error) {
	return pick.from(k, s.Len(), func(items []reply.Value, at span) []reply.Value {
		return appendMembers(items, s.Range(at.from, at.to))
	})
}

func srandmember(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	pick, err := parseRandomPick(args[2:], "")
	if err != nil {
		return reply.Null, err
	}
	s, err := k.Set(args[1])
	if err != nil {
		return reply.Null, err
	}
	return pickMembers(k, s, pick)
}

func spop(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	count, counted, err := optionalCount(args[2:])
	if err != nil {
		return reply.Null, err
	}
	s, err := k.Set(args[1])
	if err != nil {
		return reply.Null, err
	}
	picked, err := pickMembers(k, s, randomPick{count: count})
	if err != nil {
		return reply.Null, err
	}
	for _, member := range picked.Items {
		s.Delete(member.Bytes)
	}
	if !counted {
		return firstOrNull(picked.Items), nil
	}
	return reply.Set(picked.Items...), nil
}

func smove(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	source, err := k.Set(args[1])
	if err != nil || source.Len() == 0 {
		return reply.Int(0), err
	}
	if bytes.Equal(args[1], args[2]) {
		return reply.Bool(source.Has(args[3])), nil
	}
	destination, err := k.Set(args[2])
	if err != nil || !source.Delete(args[3]) {
		return reply.Int(0), err
	}
	destination.Add(args[3])
	return reply.Int(1), nil
}

// A setOperation returns the members that come of one or more sets, each once.
type setOperation func(sets []*collection.Set) iter.Seq[[]byte]

func intersection(sets []*collection.Set) iter.Seq[[]byte] {
	sortByLen(sets)
	return membersOfFirst(sets, true)
}

func difference(sets []*collection.Set) iter.Seq[[]byte] { return membersOfFirst(sets, false) }

// membersOfFirst returns those of the first set that are in all the others, or in none of them.
func membersOfFirst(sets []*collection.Set, inOthers bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for member := range sets[0].Range(0, sets[0].Len()) {
			excludes := func(other *collection.Set) bool { return other.Has(member) != inOthers }
			if !slices.ContainsFunc(sets[1:], excludes) && !yield(member) {
				return
			}
		}
	}
}

func union(sets []*collection.Set) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		seen := map[string]bool{}
		for _, s := range sets {
			for member := range s.Range(0, s.Len()) {
				if seen[string(member)] {
					continue
				}
				if seen[string(member)] = true; !yield(member) {
					return
				}
			}
		}
	}
}

func (op setOperation) list(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	sets, err := openEach(k, (*resolve.Keys).Set, args[1:])
	if err != nil {
		return reply.Null, err
	}
	return reply.Set(sortIntegers(appendMembers(nil, op(sets)))...), nil
}

func (op setOperation) store(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	sets, err := openEach(k, (*resolve.Keys).Set, args[2:])
	if err != nil {
		return reply.Null, err
	}
	members := slices.Collect(op(sets))
	destination, err := replace(k, (*resolve.Keys).Set, args[1])
	if err != nil {
		return reply.Null, err
	}
	destination.Fill(slices.Values(members))
	return reply.Int(len(members)), nil
}

func sintercard(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	n, err := intAtLeast(args[1], 1, errNoKeys)
	if err != nil {
		return reply.Null, err
	}
	if n > int64(len(args)-2) {
		return reply.Null, errTooFewKeys
	}
	var limit int64
	for option := range slices.Chunk(args[2+n:], 2) {
		if len(option) < 2 || !IsWord(option[0], "limit") {
			return reply.Null, ErrSyntax
		}
		if limit, err = intAtLeast(option[1], 0, errNegativeLimit); err != nil {
			return reply.Null, err
		}
	}
	sets, err := openEach(k, (*resolve.Keys).Set, args[2:2+n])
	if err != nil {
		return reply.Null, err
	}
	var count int64
	for range intersection(sets) {
		if count++; count == limit {
			break
		}
	}
	return reply.Int(count), nil
}
