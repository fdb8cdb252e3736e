// Package shape says where a Redis command has to go, which a client needs to know without the
// nodes' table of commands. A test of that table keeps the two alike.
package shape

import (
	"bytes"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

type shape struct {
	// key is the index of the first key among the words.
	key int
	// wide says that there may be others.
	writes, wide bool
}

// These are values of key. A command that is about no key of its own runs at any node.
const (
	anyNode      = 0
	afterStreams = -1
)

var shapes = func() map[string]shape {
	all := map[string]shape{}
	add := func(s shape, names string) {
		for name := range strings.FieldsSeq(names) {
			all[name] = s
		}
	}
	add(shape{key: 1}, `get strlen getrange substr type ttl pttl expiretime pexpiretime getbit bitcount bitpos bitfield_ro
		hget hmget hexists hstrlen hlen hkeys hvals hgetall hrandfield hscan llen lindex lrange lpos
		scard sismember smismember smembers srandmember sscan xlen xrange xrevrange
		zcard zscore zmscore zrank zrevrank zcount zlexcount zrandmember zscan
		zrange zrevrange zrangebyscore zrevrangebyscore zrangebylex zrevrangebylex`)
	add(shape{key: 1, writes: true}, `set setnx setex psetex getset getdel getex append setrange delifeq setbit bitfield
		incr decr incrby decrby incrbyfloat expire pexpire expireat pexpireat persist
		hset hmset hsetnx hincrby hincrbyfloat hdel hgetdel lpush rpush lpushx rpushx linsert lset lrem ltrim lpop rpop
		sadd srem spop xadd xtrim xdel xsetid zadd zincrby zrem zremrangebyrank zremrangebyscore zremrangebylex zpopmin zpopmax`)
	add(shape{key: 1, wide: true}, "mget exists touch sinter sunion sdiff")
	add(shape{key: 1, writes: true, wide: true}, `mset msetnx del unlink rename renamenx copy move
		lmove rpoplpush blpop brpop blmove brpoplpush smove sinterstore sunionstore sdiffstore
		bzpopmin bzpopmax zrangestore zinterstore zunionstore zdiffstore`)
	add(shape{key: 2}, "object memory xinfo")
	add(shape{key: 2, wide: true}, "sintercard zinter zunion zdiff zintercard")
	add(shape{key: 2, writes: true, wide: true}, "lmpop zmpop bitop")
	add(shape{key: 3, writes: true, wide: true}, "blmpop bzmpop")
	add(shape{key: afterStreams, wide: true}, "xread")
	add(shape{key: anyNode}, "scan keys randomkey dbsize ping echo time command pubsub")
	return all
}()

// Op returns the operation that runs the command in words, which must not be empty. One that
// has no key for a head to go by has kv.AtAnyNode. One that is not listed is taken to write, as even
// EVAL_RO does when it makes its script known.
func Op(words [][]byte) kv.Op {
	s, known := shapes[strings.ToLower(string(words[0]))]
	if s.writes = s.writes || !known; s.key == afterStreams {
		s.key = firstStream(words)
	}
	if s.key == anyNode || s.key >= len(words) {
		op := wire.CommandOp(words, nil, s.writes, true)
		op.Number = kv.AtAnyNode
		return op
	}
	return wire.CommandOp(words, words[s.key], s.writes, s.wide)
}

func firstStream(words [][]byte) int {
	for i := 1; i < len(words); i += 2 { // Each option before them has one argument.
		if bytes.EqualFold(words[i], []byte("streams")) {
			return i + 1
		}
	}
	return anyNode
}
