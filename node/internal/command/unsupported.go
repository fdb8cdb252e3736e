package command

import "strings"

// unsupported names the feature behind each well-known command that is out of scope.
var unsupported = func() map[string]string {
	features := map[string]string{}
	for feature, names := range map[string]string{
		"functions; use EVAL": "fcall fcall_ro",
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
		"swapping databases": "swapdb",
		"bitmaps":            "setbit getbit bitcount bitpos bitop bitfield bitfield_ro",
		"HyperLogLogs":       "pfadd pfcount pfmerge",
		"geospatial indexes": "geoadd geopos geodist geohash geosearch geosearchstore georadius georadiusbymember",
	} {
		for name := range strings.FieldsSeq(names) {
			features[name] = feature
		}
	}
	return features
}()
