package differential

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A family is the commands on one type of collection.
type family struct {
	name string
	// blocking templates are sent only where they cannot block: in transactions and scripts.
	templates, blocking []string
	// grow makes a collection a tree, shrink leaves a few of its members, and dump reads them all.
	grow, shrink, dump string
	// scan and pick are the commands whose replies are each server's own, and with asks pick for pairs.
	scan, pick, with string
}

// keys returns those that the family mostly uses. Two share a slot.
func (f *family) keys() []string {
	return []string{"{a}" + f.name, "{a}" + f.name + "2", f.name}
}

var (
	hashes = &family{
		name: "hash",
		templates: []string{
			"HSET key member value", "HSET key field field*", "HMSET key field field*", "HSETNX key member value",
			"HINCRBY key member integer", "HINCRBYFLOAT key member float", "HDEL key member member*", "HGETDEL key FIELDS countedmembers",
			"HGET key member", "HMGET key member member*", "HEXISTS key member", "HSTRLEN key member", "HLEN key",
			"HKEYS key", "HVALS key", "HGETALL key", "HRANDFIELD key picks? withvalues?", "HSCAN key badmemberscan",
		},
		grow: "HSET key manyfields a 1", shrink: "HDEL key mostmembers", dump: "HGETALL key", scan: "HSCAN", pick: "HRANDFIELD", with: "WITHVALUES",
	}
	sets = &family{
		name: "set",
		templates: []string{
			"SADD key member member*", "SADD key member member*", "SREM key member member*", "SMOVE key key member", "SPOP key noneorall",
			"SCARD key", "SISMEMBER key member", "SMISMEMBER key member member*", "SMEMBERS key", "SRANDMEMBER key picks?",
			"SSCAN key badmemberscan", "SINTER key key*", "SUNION key key*", "SDIFF key key*", "SINTERCARD countedkeys cardoption*",
			"SINTERSTORE key key key?", "SUNIONSTORE key key key*", "SDIFFSTORE key key key?",
		},
		grow: "SADD key manymembers a", shrink: "SREM key mostmembers", dump: "SMEMBERS key", scan: "SSCAN", pick: "SRANDMEMBER",
	}
	lists = &family{
		name: "list",
		templates: []string{
			"LPUSH key member member*", "RPUSH key member value*", "LPUSHX key member member?", "RPUSHX key member member?",
			"LINSERT key side member member", "LSET key nearrank member", "LREM key rank member", "LTRIM key rank rank",
			"LPOP key count?", "RPOP key count?", "LMPOP countedkeys leftright popoption*", "LMOVE key key leftright leftright", "RPOPLPUSH key key",
			"LLEN key", "LINDEX key rank", "LRANGE key rank rank", "LPOS key member posoption*",
		},
		blocking: []string{
			"BLPOP key key* timeout", "BRPOP key key* timeout", "BLMPOP timeout countedkeys leftright popoption?",
			"BLMOVE key key leftright leftright timeout", "BRPOPLPUSH key key timeout",
		},
		grow: "RPUSH key manyelements a b", shrink: "LTRIM key -2 -1", dump: "LRANGE key 0 -1",
	}
	sortedSets = &family{
		name: "zset",
		templates: []string{
			"ZADD key scored scored*", "ZADD key addoption* scored scored?", "ZADD key addoption addoption? scored", "ZINCRBY key scored",
			"ZREM key member member*", "ZREMRANGEBYRANK key rank rank", "ZREMRANGEBYSCORE key scorelimit scorelimit",
			"ZPOPMIN key count?", "ZPOPMAX key count?", "ZMPOP countedkeys minmax popoption*",
			"ZCARD key", "ZSCORE key member", "ZMSCORE key member member*", "ZRANK key member withscore?", "ZREVRANK key member withscore?",
			"ZCOUNT key scorelimit scorelimit", "ZRANDMEMBER key picks? withscores?", "ZSCAN key badmemberscan",
			"ZRANGE key rank rank rangeoption*", "ZRANGE key scorelimit scorelimit BYSCORE rangeoption*", "ZREVRANGE key rank rank rangeoption?",
			"ZRANGEBYSCORE key scorelimit scorelimit rangeoption*", "ZREVRANGEBYSCORE key scorelimit scorelimit rangeoption*",
			"ZRANGESTORE key key rank rank rangeoption?", "ZRANGESTORE key key scorelimit scorelimit BYSCORE rangeoption*",
			"ZINTER operands combineoption*", "ZUNION operands combineoption*", "ZDIFF operands combineoption?", "ZINTERCARD operands cardoption*",
			"ZINTERSTORE key operands combineoption?", "ZUNIONSTORE key operands combineoption?", "ZDIFFSTORE key operands combineoption?",
		},
		blocking: []string{"BZPOPMIN key key* timeout", "BZPOPMAX key key* timeout", "BZMPOP timeout countedkeys minmax popoption?"},
		grow:     "ZADD key manyscored -99 a 999 b", shrink: "ZREMRANGEBYSCORE key (-99 (999", dump: "ZRANGE key 0 -1 WITHSCORES",
		scan: "ZSCAN", pick: "ZRANDMEMBER", with: "WITHSCORES",
	}
	// Ranges of members have a meaning only where all scores are the same, so no other family touches these keys.
	dictionaries = &family{
		name: "dictionary",
		templates: []string{
			"ZADD key 0 member 0 member", "ZADD key 0 member 0 member", "ZREM key member", "ZREMRANGEBYLEX key memberlimit memberlimit",
			"ZLEXCOUNT key memberlimit memberlimit", "ZRANGE key memberlimit memberlimit BYLEX rangeoption*",
			"ZRANGEBYLEX key memberlimit memberlimit rangeoption?", "ZREVRANGEBYLEX key memberlimit memberlimit rangeoption?",
			"ZRANGESTORE key key memberlimit memberlimit BYLEX rangeoption*",
		},
		grow: "ZADD key manyunscored 0 a", shrink: "ZREM key mostmembers", dump: "ZRANGE key - + BYLEX",
	}
	streams = &family{
		name: "stream",
		templates: []string{
			"XADD key newid field", "XADD key newid field field*", "XADD key xaddoption* newid field", "XTRIM key trimoption xaddoption?",
			"XDEL key id id*", "XSETID key newid setidoption*", "XLEN key", "XINFO STREAM key infooption?",
			"XRANGE key idlimit idlimit xcount*", "XREVRANGE key idlimit idlimit xcount?", "XREAD readoption* STREAMS keysandids",
		},
		blocking: []string{"XREAD readoption? BLOCK count STREAMS keysandids"},
		grow:     "XADD key nextid manyfields", shrink: "XTRIM key MAXLEN 0", dump: "XRANGE key - +",
	}
	families = []*family{hashes, sets, lists, sortedSets, dictionaries, streams}

	// anyType templates are for keys of every family.
	anyType = []string{
		"DEL key", "EXISTS key key", "TYPE key", "RENAME key key", "RENAMENX key key", "COPY key key REPLACE", "MOVE key 1",
		"EXPIRE key seconds", "PERSIST key", "PERSIST key", "GET key", "SETNX key value", "OBJECT REFCOUNT absent", "MEMORY USAGE absent samples?",
	}
)

// alternatives has the kinds of argument that stand for one of some templates, which "|" divides.
var alternatives = map[string]string{
	"field":         "member value",
	"scored":        "score member",
	"rank":          "nearrank|nearrank|nearrank|nearrank|nearrank|nearrank|integer",
	"nearrank":      "0|0|1|2|-1|-1|-2|5|-7|40|-40|150|-150|1000|-1000|X",
	"count":         "0|1|1|2|3|10|70|integer",
	"picks":         "0|1|3|-1|-3|1000|-300|X|-9223372036854775808|9223372036854775807",
	"noneorall":     "0|0|0|-1|X|1 1|100000",
	"score":         "fairscore|fairscore|fairscore|fairscore|fairscore|fairscore|oddscore",
	"fairscore":     "0|1|1|2|-1|-2.5|0.25|7|10|50|1e2|+3|.5|4.",
	"oddscore":      "inf|-inf|+Infinity|-0|nan|X|empty|1e999|1e-999|0x10|1e|1_0",
	"scorelimit":    "fairscore|fairscore|-inf|+inf|(0|(1|(2|(7|(50|(-inf|(inf|(|oddscore",
	"memberlimit":   "-|+|-|+|[a|(a|[c|(c|[|(|[m1|(m200|[m200|[m35|(z|X|empty|+a",
	"timeout":       "0|0|1|0.5|1e-9|-0|-1|-0.0001|X|empty|inf|-inf|1e16|9223372036854775",
	"leftright":     "LEFT|RIGHT|left|right|LEFT|RIGHT|MIN",
	"minmax":        "MIN|MAX|min|max|MIN|MAX|LEFT",
	"side":          "BEFORE|AFTER|before|after|BOGUS",
	"withvalues":    "WITHVALUES|withValues|BOGUS",
	"withscores":    "WITHSCORES|withScores|BOGUS",
	"withscore":     "WITHSCORE|withScore|WITHSCORES",
	"popoption":     "COUNT count|COUNT count|COUNT count|BOGUS",
	"posoption":     "RANK rank|RANK 2|RANK -1|COUNT count|COUNT 0|MAXLEN count|BOGUS 1",
	"cardoption":    "LIMIT count|LIMIT count|WITHSCORES",
	"addoption":     "NX|XX|GT|LT|CH|CH|INCR|incr",
	"rangeoption":   "WITHSCORES|WITHSCORES|REV|REV|LIMIT 0 count|LIMIT 1 -1|LIMIT 2 count|LIMIT 40 3|LIMIT X 1|LIMIT 1",
	"combineoption": "WITHSCORES|WITHSCORES|AGGREGATE MIN|AGGREGATE max|AGGREGATE SUM|AGGREGATE X|WEIGHTS score score|LIMIT 1",
	"countedkeys":   "1 key|2 key key|2 key key|3 key key key|badcount key",
	"operands":      "1 operand|2 operand operand|2 operand operand WEIGHTS score score|3 operand operand operand|badcount operand",
	"badcount":      "0|-1|X|9|9223372036854775807",
	"badmemberscan": "X|-1|0 COUNT 0|0 COUNT X|0 MATCH|0 TYPE hash|0 BOGUS 1|0 NOVALUES NOSCORES|0 NOSCORES NOVALUES",
	"samples":       "SAMPLES count|SAMPLES|BOGUS 1",

	"countedmembers": "1 member|2 member member|3 member member member|badcount member",

	"newid":       "nextid|nextid|nextid|nextid|nextid|nextid|openid|openid|id",
	"id":          "pastid|pastid|pastid|pastid|pastid|pastid|oddid",
	"oddid":       "0|0-0|0-1|0-*|+1-01|1-|-1|1-1-1|1-1-*|-|+|X|empty|18446744073709551616|1-18446744073709551615",
	"idlimit":     "-|+|-|+|id|id|id|excludedid|(0-0|(-|(|(18446744073709551615-18446744073709551615",
	"readid":      "0|0|id|id|id|$|+|>",
	"keysandids":  "key readid|key readid|key key readid readid|key key readid",
	"xcount":      "COUNT count",
	"readoption":  "xcount|xcount|xcount|xcount|BOGUS 1|BLOCK -1",
	"trimoption":  "MAXLEN count|MAXLEN = 30|MAXLEN 50|MAXLEN ~ 100000|MAXLEN ~ 100000 LIMIT count|MINID id|MINID = id|MINID ~ 0",
	"xaddoption":  "NOMKSTREAM|NOMKSTREAM|trimoption|trimoption|LIMIT count",
	"setidoption": "ENTRIESADDED count|ENTRIESADDED 1000|MAXDELETEDID id|BOGUS 1",
	"infooption":  "FULL|FULL COUNT count|FULL COUNT|BOGUS",
}

// fewMembers are those of small collections. Large ones have up to manyMembers more.
var fewMembers = []string{"a", "b", "c", "d", "", "1", "2", "-7", "10", "\x00\xff\r\n"}

const manyMembers = 400

// member returns one of the many. Some are long, and a few longer than a node of a tree.
func member(n int) string {
	name := "m" + strconv.Itoa(n)
	switch {
	case n%97 == 96:
		return name + strings.Repeat("!", 2500)
	case n%5 == 4:
		return name + strings.Repeat(".", n/2)
	}
	return name
}

// collectionArgument is argument for the kinds that only collections have. It returns nil for others.
func (g *generator) collectionArgument(kind string) (args []string) {
	if templates, ok := alternatives[kind]; ok {
		return g.fill(g.pick(strings.Split(templates, "|")...))
	}
	switch kind {
	case "manymembers", "manyfields", "manyscored", "manyunscored", "manyelements":
		for _, n := range g.rng.Perm(manyMembers)[:100+g.rng.IntN(manyMembers-100)] {
			args = append(args, g.oneOfMany(kind, member(n))...)
		}
		return args
	case "mostmembers":
		for _, n := range g.rng.Perm(manyMembers) {
			if n > 3 {
				args = append(args, member(n))
			}
		}
		return args
	case "member":
		if g.oneIn(3) {
			return []string{member(g.rng.IntN(manyMembers))}
		}
		return []string{g.pick(fewMembers...)}
	case "operand":
		return []string{g.pick(g.word("key"), g.word("key"), g.word("key"), g.pick(sets.keys()...))}
	case "empty":
		return []string{""}
	case "nextid", "openid", "pastid", "excludedid":
		return []string{g.streamID(kind)}
	}
	return nil
}

func (g *generator) oneOfMany(kind, name string) []string {
	switch kind {
	case "manyfields":
		return []string{name, g.word("value")}
	case "manyscored":
		return []string{strconv.Itoa(g.rng.IntN(120) - 20), name}
	case "manyunscored":
		return []string{"0", name}
	case "manyelements":
		return slices.Repeat([]string{g.pick(name, name, g.pick(fewMembers...))}, 1+g.rng.IntN(2))
	}
	return []string{name}
}

// streamID returns an id near the newest, so that ranges and deletions find messages.
func (g *generator) streamID(kind string) string {
	switch kind {
	case "nextid":
		g.millis++
		return fmt.Sprintf("%d-%d", g.millis, g.rng.IntN(2))
	case "openid":
		return fmt.Sprintf("%d-*", g.millis)
	case "excludedid":
		return "(" + g.streamID("pastid")
	}
	return strconv.Itoa(max(g.millis-g.rng.IntN(1<<g.rng.IntN(8)), 0)) + g.pick("", "-0", "-1")
}
