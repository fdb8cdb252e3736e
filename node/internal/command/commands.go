package command

import "github.com/pushgrid/pushgrid/bus/kv"

// commands returns the commands that mean the same for every caller.
func commands() []Command {
	var (
		splitAndSum = []string{"request_policy:multi_shard", "response_policy:agg_sum"}
		everywhere  = []string{"request_policy:all_shards", "response_policy:all_succeeded"}
	)
	return []Command{
		{Name: "get", Arity: 2, Flags: Reads, Keys: OneKey, Plan: onEachKey(kv.Get, replyValue)},
		{Name: "mget", Arity: -2, Flags: Reads, Keys: AllKeys, Plan: onEachKey(kv.Get, replyValues),
			Tips: []string{"request_policy:multi_shard"}},
		{Name: "strlen", Arity: 2, Flags: Reads, Keys: OneKey, Plan: onEachKey(kv.Stat, replyLength)},
		{Name: "getrange", Arity: 4, Flags: Reads, Keys: OneKey, Plan: planGetRange},
		{Name: "substr", Arity: 4, Flags: Reads, Keys: OneKey, Plan: planGetRange},
		{Name: "set", Arity: -3, Flags: Writes, Keys: OneKey, Plan: planSet},
		{Name: "setnx", Arity: 3, Flags: Writes, Keys: OneKey, Plan: planSetNX},
		{Name: "setex", Arity: 4, Flags: Writes, Keys: OneKey, Plan: inSeconds.planSetEx},
		{Name: "psetex", Arity: 4, Flags: Writes, Keys: OneKey, Plan: inMillis.planSetEx},
		{Name: "getset", Arity: 3, Flags: Writes, Keys: OneKey, Plan: planGetSet},
		{Name: "getdel", Arity: 2, Flags: Writes, Keys: OneKey, Plan: planGetDel},
		{Name: "getex", Arity: -2, Flags: Writes, Keys: OneKey, Plan: planGetEx},
		{Name: "mset", Arity: -3, Flags: Writes, Keys: KeyPairs, Plan: planMSet,
			Tips: []string{"request_policy:multi_shard", "response_policy:all_succeeded"}},
		{Name: "msetnx", Arity: -3, Flags: Writes | Indivisible, Keys: KeyPairs, Plan: planMSetNX},
		{Name: "append", Arity: 3, Flags: Writes, Keys: OneKey, Plan: withValue(kv.Append, replyNumber)},
		{Name: "setrange", Arity: 4, Flags: Writes, Keys: OneKey, Plan: planSetRange},

		{Name: "incr", Arity: 2, Flags: Writes, Keys: OneKey, Plan: counting(+1)},
		{Name: "decr", Arity: 2, Flags: Writes, Keys: OneKey, Plan: counting(-1)},
		{Name: "incrby", Arity: 3, Flags: Writes, Keys: OneKey, Plan: counting(+1)},
		{Name: "decrby", Arity: 3, Flags: Writes, Keys: OneKey, Plan: counting(-1)},
		{Name: "incrbyfloat", Arity: 3, Flags: Writes, Keys: OneKey, Plan: withValue(kv.IncrementFloat, replySum)},

		{Name: "del", Arity: -2, Flags: Writes, Keys: AllKeys, Plan: onEachKey(kv.Delete, replyFound), Tips: splitAndSum},
		{Name: "unlink", Arity: -2, Flags: Writes, Keys: AllKeys, Plan: onEachKey(kv.Delete, replyFound), Tips: splitAndSum},
		{Name: "exists", Arity: -2, Flags: Reads, Keys: AllKeys, Plan: onEachKey(kv.Stat, replyFound), Tips: splitAndSum},
		{Name: "touch", Arity: -2, Flags: Reads, Keys: AllKeys, Plan: onEachKey(kv.Stat, replyFound), Tips: splitAndSum},
		{Name: "delifeq", Arity: 3, Flags: Writes, Keys: OneKey, Plan: planDelIfEq},
		{Name: "type", Arity: 2, Flags: Reads, Keys: OneKey, Plan: onEachKey(kv.Stat, replyType)},
		{Name: "rename", Arity: 3, Flags: Writes | Indivisible, Keys: TwoKeys, Plan: planRename},
		{Name: "renamenx", Arity: 3, Flags: Writes | Indivisible, Keys: TwoKeys, Plan: planRenameNX},
		{Name: "copy", Arity: -3, Flags: Writes | Indivisible, Keys: TwoKeys, Plan: planCopy},
		{Name: "move", Arity: 3, Flags: Writes, Keys: OneKey, Plan: planMove},

		{Name: "expire", Arity: -3, Flags: Writes, Keys: OneKey, Plan: inSeconds.planExpire},
		{Name: "pexpire", Arity: -3, Flags: Writes, Keys: OneKey, Plan: inMillis.planExpire},
		{Name: "expireat", Arity: -3, Flags: Writes, Keys: OneKey, Plan: atSecond.planExpire},
		{Name: "pexpireat", Arity: -3, Flags: Writes, Keys: OneKey, Plan: atMilli.planExpire},
		{Name: "persist", Arity: 2, Flags: Writes, Keys: OneKey, Plan: planPersist},
		{Name: "ttl", Arity: 2, Flags: Reads, Keys: OneKey, Plan: inSeconds.planDeadline},
		{Name: "pttl", Arity: 2, Flags: Reads, Keys: OneKey, Plan: inMillis.planDeadline},
		{Name: "expiretime", Arity: 2, Flags: Reads, Keys: OneKey, Plan: atSecond.planDeadline},
		{Name: "pexpiretime", Arity: 2, Flags: Reads, Keys: OneKey, Plan: atMilli.planDeadline},

		{Name: "scan", Arity: -2, Flags: Reads | WholeGrid, Run: scan,
			Tips: []string{"request_policy:special", "response_policy:special"}},
		{Name: "keys", Arity: 2, Flags: Reads | WholeGrid, Run: keys,
			Tips: []string{"request_policy:all_shards"}},
		{Name: "randomkey", Arity: 1, Flags: Reads | WholeGrid, Run: randomKey,
			Tips: []string{"request_policy:all_shards", "response_policy:special"}},
		{Name: "dbsize", Arity: 1, Flags: Reads | WholeGrid, Run: dbSize,
			Tips: []string{"request_policy:all_shards", "response_policy:agg_sum"}},
		{Name: "flushdb", Arity: -1, Flags: Writes | WholeGrid | Flushes, Run: flushDB, Tips: everywhere},
		{Name: "flushall", Arity: -1, Flags: Writes | WholeGrid | Flushes | AllDatabases, Run: flushAll, Tips: everywhere},

		{Name: "ping", Arity: -1, Flags: Pure, Run: ping, Tips: everywhere},
		{Name: "echo", Arity: 2, Flags: Pure, Run: echo},
		{Name: "select", Arity: 2, Plan: planSelect},
		{Name: "info", Arity: -1, Run: info},
		{Name: "time", Arity: 1, Run: serverTime},
		{Name: "role", Arity: 1, Run: role},
		{Name: "wait", Arity: 3, Run: wait},
		Group("config", []Command{ConfigGet}),
		Group("function", []Command{{Name: "flush", Arity: -2, Run: flushFunctions}}),
	}
}
