package redis

import (
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
)

func newCommandTable() commandTable {
	var (
		oneKey   = keyRange{1, 1, 1}
		twoKeys  = keyRange{1, 2, 1}
		allKeys  = keyRange{1, -1, 1}
		keyPairs = keyRange{1, -1, 2}

		splitAndSum = []string{"request_policy:multi_shard", "response_policy:agg_sum"}
		everywhere  = []string{"request_policy:all_shards", "response_policy:all_succeeded"}
	)
	return tableOf(
		&command{name: "get", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Get, replyValue)},
		&command{name: "mget", arity: -2, traits: reads, keys: allKeys, plan: onEachKey(kv.Get, replyValues),
			tips: []string{"request_policy:multi_shard"}},
		&command{name: "strlen", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, replyNumber)},
		&command{name: "getrange", arity: 4, traits: reads, keys: oneKey, plan: planGetRange},
		&command{name: "substr", arity: 4, traits: reads, keys: oneKey, plan: planGetRange},
		&command{name: "set", arity: -3, traits: writes, keys: oneKey, plan: planSet},
		&command{name: "setnx", arity: 3, traits: writes, keys: oneKey, plan: planSetNX},
		&command{name: "setex", arity: 4, traits: writes, keys: oneKey, plan: inSeconds.planSetEx},
		&command{name: "psetex", arity: 4, traits: writes, keys: oneKey, plan: inMillis.planSetEx},
		&command{name: "getset", arity: 3, traits: writes, keys: oneKey, plan: planGetSet},
		&command{name: "getdel", arity: 2, traits: writes, keys: oneKey, plan: planGetDel},
		&command{name: "getex", arity: -2, traits: writes, keys: oneKey, plan: planGetEx},
		&command{name: "mset", arity: -3, traits: writes, keys: keyPairs, plan: planMSet,
			tips: []string{"request_policy:multi_shard", "response_policy:all_succeeded"}},
		&command{name: "msetnx", arity: -3, traits: writes | indivisible, keys: keyPairs, plan: planMSetNX},
		&command{name: "append", arity: 3, traits: writes, keys: oneKey, plan: withValue(kv.Append, replyNumber)},
		&command{name: "setrange", arity: 4, traits: writes, keys: oneKey, plan: planSetRange},

		&command{name: "incr", arity: 2, traits: writes, keys: oneKey, plan: counting(+1)},
		&command{name: "decr", arity: 2, traits: writes, keys: oneKey, plan: counting(-1)},
		&command{name: "incrby", arity: 3, traits: writes, keys: oneKey, plan: counting(+1)},
		&command{name: "decrby", arity: 3, traits: writes, keys: oneKey, plan: counting(-1)},
		&command{name: "incrbyfloat", arity: 3, traits: writes, keys: oneKey, plan: withValue(kv.IncrementFloat, replySum)},

		&command{name: "del", arity: -2, traits: writes, keys: allKeys, plan: onEachKey(kv.Delete, replyFound), tips: splitAndSum},
		&command{name: "unlink", arity: -2, traits: writes, keys: allKeys, plan: onEachKey(kv.Delete, replyFound), tips: splitAndSum},
		&command{name: "exists", arity: -2, traits: reads, keys: allKeys, plan: onEachKey(kv.Stat, replyFound), tips: splitAndSum},
		&command{name: "touch", arity: -2, traits: reads, keys: allKeys, plan: onEachKey(kv.Stat, replyFound), tips: splitAndSum},
		&command{name: "delifeq", arity: 3, traits: writes, keys: oneKey, plan: planDelIfEq},
		&command{name: "type", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, replyType)},
		&command{name: "rename", arity: 3, traits: writes | indivisible, keys: twoKeys, plan: planRename},
		&command{name: "renamenx", arity: 3, traits: writes | indivisible, keys: twoKeys, plan: planRenameNX},
		&command{name: "copy", arity: -3, traits: writes | indivisible, keys: twoKeys, plan: planCopy},

		&command{name: "expire", arity: -3, traits: writes, keys: oneKey, plan: inSeconds.planExpire},
		&command{name: "pexpire", arity: -3, traits: writes, keys: oneKey, plan: inMillis.planExpire},
		&command{name: "expireat", arity: -3, traits: writes, keys: oneKey, plan: atSecond.planExpire},
		&command{name: "pexpireat", arity: -3, traits: writes, keys: oneKey, plan: atMilli.planExpire},
		&command{name: "persist", arity: 2, traits: writes, keys: oneKey, plan: planPersist},
		&command{name: "ttl", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, inSeconds.replyDeadline)},
		&command{name: "pttl", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, inMillis.replyDeadline)},
		&command{name: "expiretime", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, atSecond.replyDeadline)},
		&command{name: "pexpiretime", arity: 2, traits: reads, keys: oneKey, plan: onEachKey(kv.Stat, atMilli.replyDeadline)},

		&command{name: "scan", arity: -2, traits: reads | wholeGrid, run: (*conn).scan,
			tips: []string{"request_policy:special", "response_policy:special"}},
		&command{name: "keys", arity: 2, traits: reads | wholeGrid, run: (*conn).keys,
			tips: []string{"request_policy:all_shards"}},
		&command{name: "randomkey", arity: 1, traits: reads | wholeGrid, run: (*conn).randomKey,
			tips: []string{"request_policy:all_shards", "response_policy:special"}},
		&command{name: "dbsize", arity: 1, traits: reads | wholeGrid, run: (*conn).dbSize,
			tips: []string{"request_policy:all_shards", "response_policy:agg_sum"}},
		&command{name: "flushdb", arity: -1, traits: writes | wholeGrid, run: (*conn).flush, tips: everywhere},
		&command{name: "flushall", arity: -1, traits: writes | wholeGrid, run: (*conn).flush, tips: everywhere},

		&command{name: "multi", arity: 1, traits: noMulti, steer: (*conn).multi},
		&command{name: "exec", arity: 1, traits: immediate, steer: (*conn).exec},
		&command{name: "discard", arity: 1, traits: immediate, steer: (*conn).discard},
		&command{name: "watch", arity: -2, traits: noMulti, keys: allKeys, steer: (*conn).watch},
		&command{name: "unwatch", arity: 1, run: (*conn).unwatch},

		&command{name: "hello", arity: -1, traits: noAuth, run: (*conn).hello},
		&command{name: "auth", arity: -2, traits: noAuth, run: (*conn).auth},
		&command{name: "quit", arity: -1, traits: noAuth | immediate, run: (*conn).quit},
		&command{name: "reset", arity: 1, traits: noAuth | immediate, run: (*conn).reset},
		&command{name: "ping", arity: -1, run: (*conn).ping, tips: everywhere},
		&command{name: "echo", arity: 2, run: (*conn).echo},
		&command{name: "select", arity: 2, run: (*conn).selectDB},
		&command{name: "readonly", arity: 1, run: (*conn).agree},
		&command{name: "readwrite", arity: 1, run: (*conn).agree},
		&command{name: "asking", arity: 1, run: clustered((*conn).agree)},
		group("client",
			&command{name: "id", arity: 2, run: (*conn).clientID},
			&command{name: "getname", arity: 2, run: (*conn).clientGetName},
			&command{name: "setname", arity: 3, run: (*conn).clientSetName},
			&command{name: "setinfo", arity: 4, run: (*conn).clientSetInfo},
			&command{name: "info", arity: 2, run: (*conn).clientInfo},
			&command{name: "list", arity: 2, run: (*conn).clientList},
			&command{name: "capa", arity: -3, run: (*conn).agree},
			&command{name: "no-evict", arity: 3, run: (*conn).clientNoEvict},
		),

		&command{name: "info", arity: -1, run: (*conn).info},
		&command{name: "time", arity: 1, run: (*conn).time},
		&command{name: "role", arity: 1, run: (*conn).role},
		&command{name: "wait", arity: 3, run: (*conn).wait},
		group("config", &command{name: "get", arity: -3, run: (*conn).configGet}),
		group("function", &command{name: "flush", arity: -2, run: (*conn).flushScripts}),
		group("script",
			&command{name: "flush", arity: -2, run: (*conn).flushScripts},
			&command{name: "load", arity: 3, run: (*conn).refuseScript},
			&command{name: "exists", arity: -3, run: (*conn).refuseScript},
		),
		group("command",
			&command{name: "count", arity: 2, run: (*conn).commandCount},
			&command{name: "list", arity: 2, run: (*conn).commandList},
			&command{name: "info", arity: -2, run: (*conn).commandInfo},
			&command{name: "getkeys", arity: -3, run: (*conn).commandGetKeys},
		).orAlone((*conn).commandInfo),
		group("cluster",
			&command{name: "slots", arity: 2, run: clustered((*conn).clusterSlots)},
			&command{name: "shards", arity: 2, run: clustered((*conn).clusterShards)},
			&command{name: "nodes", arity: 2, run: clustered((*conn).clusterNodes)},
			&command{name: "info", arity: 2, run: clustered((*conn).clusterInfo)},
			&command{name: "myid", arity: 2, run: clustered((*conn).clusterMyID)},
			&command{name: "keyslot", arity: 3, run: clustered((*conn).clusterKeySlot)},
		),
	)
}

// group returns a command that has the given subcommands, and HELP.
func group(name string, subcommands ...*command) *command {
	cmd := &command{name: name, arity: -2}
	subcommands = append(subcommands, &command{name: "help", arity: 2, run: cmd.help})
	for _, sub := range subcommands {
		sub.name = name + "|" + sub.name
	}
	cmd.subcommands = tableOf(subcommands...)
	return cmd
}

// orAlone lets a group be called without a subcommand.
func (cmd *command) orAlone(run func(*conn, [][]byte) error) *command {
	cmd.arity, cmd.run = -1, run
	return cmd
}

// unsupported names the feature behind each well-known command that is out of scope.
var unsupported = func() map[string]string {
	features := map[string]string{}
	for feature, names := range map[string]string{
		"Lua scripts": "eval evalsha eval_ro evalsha_ro fcall fcall_ro",
		"hashes": "hset hsetnx hsetex hmset hget hgetex hgetdel hmget hgetall hdel hexists hincrby hincrbyfloat " +
			"hkeys hvals hlen hstrlen hscan hrandfield hexpire hpexpire hpersist httl hpttl",
		"lists": "lpush rpush lpushx rpushx lpop rpop llen lrange lindex lset linsert lrem ltrim lpos lmove lmpop " +
			"rpoplpush blpop brpop blmove blmpop brpoplpush",
		"sets": "sadd srem smembers sismember smismember scard spop srandmember smove sscan sinter sintercard " +
			"sinterstore sunion sunionstore sdiff sdiffstore",
		"sorted sets": "zadd zrem zscore zmscore zincrby zcard zcount zlexcount zrank zrevrank zrange zrevrange " +
			"zrangebyscore zrevrangebyscore zrangebylex zrevrangebylex zrangestore zremrangebyrank zremrangebyscore " +
			"zremrangebylex zpopmin zpopmax bzpopmin bzpopmax zmpop bzmpop zscan zrandmember zinter zinterstore " +
			"zunion zunionstore zdiff zdiffstore",
		"streams":            "xadd xread xreadgroup xrange xrevrange xlen xdel xtrim xack xgroup xinfo xpending xclaim xautoclaim",
		"bitmaps":            "setbit getbit bitcount bitpos bitop bitfield bitfield_ro",
		"HyperLogLogs":       "pfadd pfcount pfmerge",
		"geospatial indexes": "geoadd geopos geodist geohash geosearch geosearchstore georadius georadiusbymember",
		"Pub/Sub; use NATS":  "publish spublish subscribe psubscribe ssubscribe unsubscribe punsubscribe sunsubscribe pubsub",
	} {
		for name := range strings.FieldsSeq(names) {
			features[name] = feature
		}
	}
	return features
}()
