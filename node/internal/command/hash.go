package command

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/collection"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

func hashCommands() []Command {
	open := (*resolve.Keys).Hash
	return []Command{
		{Name: "hset", Arity: -4, Flags: Writes, Keys: OneKey, Eval: hset},
		{Name: "hmset", Arity: -4, Flags: Writes, Keys: OneKey, Eval: hmset},
		{Name: "hsetnx", Arity: 4, Flags: Writes, Keys: OneKey, Eval: with(open, hsetnx)},
		{Name: "hincrby", Arity: 4, Flags: Writes, Keys: OneKey, Eval: hincrby},
		{Name: "hincrbyfloat", Arity: 4, Flags: Writes, Keys: OneKey, Eval: hincrbyfloat},
		{Name: "hdel", Arity: -3, Flags: Writes, Keys: OneKey, Eval: with(open, deleteMembers)},
		{Name: "hgetdel", Arity: -5, Flags: Writes, Keys: OneKey, Eval: hgetdel},

		{Name: "hget", Arity: 3, Flags: Reads, Keys: OneKey, Eval: with(open, hget)},
		{Name: "hmget", Arity: -3, Flags: Reads, Keys: OneKey, Eval: with(open, hmget)},
		{Name: "hexists", Arity: 3, Flags: Reads, Keys: OneKey, Eval: with(open, hexists)},
		{Name: "hstrlen", Arity: 3, Flags: Reads, Keys: OneKey, Eval: with(open, hstrlen)},
		{Name: "hlen", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, replyLen)},
		{Name: "hkeys", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, hkeys)},
		{Name: "hvals", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, hvals)},
		{Name: "hgetall", Arity: 2, Flags: Reads, Keys: OneKey, Eval: with(open, hgetall)},
		{Name: "hrandfield", Arity: -2, Flags: Reads, Keys: OneKey, Eval: hrandfield},
		{Name: "hscan", Arity: -3, Flags: Reads, Keys: OneKey, Eval: scanning("hscan", open, hscan)},
	}
}

func hset(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	if len(args)%2 != 0 {
		return reply.Null, errArity(string(bytes.ToLower(args[0])))
	}
	h, err := k.Hash(args[1])
	if err != nil {
		return reply.Null, err
	}
	added := 0
	for i := 2; i < len(args); i += 2 {
		if h.Put(args[i], args[i+1]) {
			added++
		}
	}
	return reply.Int(added), nil
}

func hmset(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	_, err := hset(k, args)
	return reply.OK, err
}

func hsetnx(h *collection.Hash, args [][]byte) reply.Value {
	_, found := h.Get(args[0])
	return reply.Bool(!found && h.Put(args[0], args[1]))
}

func hincrby(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	by, err := intArg(args[3])
	if err != nil {
		return reply.Null, err
	}
	h, err := k.Hash(args[1])
	if err != nil {
		return reply.Null, err
	}
	text, found := h.Get(args[2])
	n, ok := resolve.ParseInt(text)
	sum := n + by
	switch {
	case found && !ok:
		return reply.Null, Refusal("ERR hash value is not an integer")
	case (sum < n) != (by < 0):
		return reply.Null, kv.ErrOverflow
	}
	h.Put(args[2], strconv.AppendInt(nil, sum, 10))
	return reply.Int(sum), nil
}

func hincrbyfloat(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	by, ok := resolve.ParseFloat(args[3])
	switch {
	case !ok:
		return reply.Null, kv.ErrNotFloat
	case by.IsInf():
		return reply.Null, Refusal("ERR value is NaN or Infinity")
	}
	h, err := k.Hash(args[1])
	if err != nil {
		return reply.Null, err
	}
	n := new(big.Float)
	if text, found := h.Get(args[2]); found {
		if n, ok = resolve.ParseFloat(text); !ok {
			return reply.Null, Refusal("ERR hash value is not a float")
		}
	}
	sum, code := resolve.AddFloats(n, by)
	if code != kv.OK {
		return reply.Null, code
	}
	h.Put(args[2], sum)
	return reply.Bulk(sum), nil
}

// hgetdel is "HGETDEL key FIELDS count field...". Like Valkey, it takes any word for FIELDS.
func hgetdel(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	fields := args[4:]
	switch count, err := intArg(args[3]); {
	case err != nil:
		return reply.Null, err
	case count != int64(len(fields)):
		return reply.Null, Refusal("ERR numfields should be greater than 0 and match the provided number of fields")
	}
	h, err := k.Hash(args[1])
	if err != nil {
		return reply.Null, err
	}
	return reply.Array(reply.Each(fields, func(field []byte) reply.Value {
		value := bulkOrNull(h.Get(field))
		h.Delete(field)
		return value
	})...), nil
}

func hget(h *collection.Hash, args [][]byte) reply.Value { return bulkOrNull(h.Get(args[0])) }

func hmget(h *collection.Hash, fields [][]byte) reply.Value {
	return reply.Array(reply.Each(fields, func(field []byte) reply.Value { return bulkOrNull(h.Get(field)) })...)
}

func hexists(h *collection.Hash, args [][]byte) reply.Value {
	_, found := h.Get(args[0])
	return reply.Bool(found)
}

func hstrlen(h *collection.Hash, args [][]byte) reply.Value {
	value, _ := h.Get(args[0])
	return reply.Int(len(value))
}

// appendFields appends the fields in s, each followed by its value if that is wanted.
func appendFields(items []reply.Value, h *collection.Hash, s span, withValues bool) []reply.Value {
	for field, value := range h.Range(s.from, s.to) {
		if items = append(items, reply.Bulk(field)); withValues {
			items = append(items, reply.Bulk(value))
		}
	}
	return items
}

func hkeys(h *collection.Hash, _ [][]byte) reply.Value {
	return reply.Array(appendFields(roomFor(h.Len()), h, span{0, h.Len()}, false)...)
}

func hgetall(h *collection.Hash, _ [][]byte) reply.Value {
	return reply.Map(appendFields(roomFor(2*h.Len()), h, span{0, h.Len()}, true)...)
}

func hvals(h *collection.Hash, _ [][]byte) reply.Value {
	values := roomFor(h.Len())
	for _, value := range h.Range(0, h.Len()) {
		values = append(values, reply.Bulk(value))
	}
	return reply.Array(values...)
}

func hrandfield(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	pick, err := parseRandomPick(args[2:], "withvalues")
	if err != nil {
		return reply.Null, err
	}
	h, err := k.Hash(args[1])
	if err != nil {
		return reply.Null, err
	}
	return pick.from(k, h.Len(), func(items []reply.Value, s span) []reply.Value { return appendFields(items, h, s, pick.paired) })
}

func hscan(h *collection.Hash, cursor uint64, page *memberPage) uint64 {
	return h.Scan(cursor, page.count, func(field, value []byte) {
		if page.add(field) {
			page.items = append(page.items, reply.Bulk(value))
		}
	})
}
