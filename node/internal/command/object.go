package command

import (
	"slices"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// objectCommands returns those that tell how a value is stored.
func objectCommands() []Command {
	return []Command{
		Group("object", []Command{
			{Name: "encoding", Arity: 3, Flags: Reads, Keys: subcommandKey, Eval: objectEncoding},
			{Name: "refcount", Arity: 3, Flags: Reads, Keys: subcommandKey, Eval: objectRefCount},
		}),
		Group("memory", []Command{{Name: "usage", Arity: -3, Flags: Reads, Keys: subcommandKey, Eval: memoryUsage}}),
	}
}

// objectEncoding gives the name of the encoding of Valkey's that is most like ours.
func objectEncoding(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	switch t, exists := k.Type(args[2]); {
	case !exists:
		return reply.Null, nil
	case t == kv.String:
		value, err := k.String(args[2])
		return reply.String(stringEncoding(value)), err
	case t != kv.Stream && k.Packed(args[2]):
		return reply.String("listpack"), nil
	default:
		return reply.String([kv.Types]string{
			kv.List: "quicklist", kv.Set: "hashtable", kv.SortedSet: "skiplist", kv.Hash: "hashtable", kv.Stream: "stream",
		}[t]), nil
	}
}

func stringEncoding(value []byte) string {
	const longestEmbedded = 44
	if _, ok := resolve.ParseInt(value); ok {
		return "int"
	}
	if len(value) <= longestEmbedded {
		return "embstr"
	}
	return "raw"
}

// objectRefCount gives 1, since no two keys share a value.
func objectRefCount(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	if _, exists := k.Type(args[2]); !exists {
		return reply.Null, nil
	}
	return reply.Int(1), nil
}

// memoryUsage checks SAMPLES but has no use for it: a collection's size is kept up to date.
func memoryUsage(k *resolve.Keys, args [][]byte) (reply.Value, error) {
	for option := range slices.Chunk(args[3:], 2) {
		if len(option) < 2 || !IsWord(option[0], "samples") {
			return reply.Null, ErrSyntax
		}
		if _, err := countArg(option[1], ErrSyntax); err != nil {
			return reply.Null, err
		}
	}
	if _, exists := k.Type(args[2]); !exists {
		return reply.Null, nil
	}
	return reply.Int(int64(len(args[2])) + k.Size(args[2])), nil
}
