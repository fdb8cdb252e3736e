package differential

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// In a template, a word in lower case stands for a kind of argument, as in argument.
// It is optional if it ends in "?", and repeats up to three times if it ends in "*".
var (
	// queueable templates may be used in a transaction.
	queueable = []string{
		"GET key", "GET key", "MGET key key*", "STRLEN key", "GETRANGE key index index", "SUBSTR key index index",
		"SET key value", "SET key value", "SET key value setoption*", "SET key value setoption*", "SETNX key value",
		"SETEX key seconds value", "PSETEX key millis value", "GETSET key value", "GETDEL key", "GETEX key ttloption*",
		"MSET pair pair*", "MSETNX pair pair*", "APPEND key value", "SETRANGE key offset value",
		"INCR key", "DECR key", "INCRBY key integer", "DECRBY key integer", "INCRBYFLOAT key float",
		"DEL key key*", "UNLINK key", "DELIFEQ key value", "EXISTS key key*", "TOUCH key key*", "TYPE key",
		"RENAME key key", "RENAMENX key key", "COPY key key copyoption*", "PERSIST key",
		"EXPIRE key seconds condition*", "PEXPIRE key millis condition?",
		"EXPIREAT key second condition?", "PEXPIREAT key milli condition?",
		"PING value?", "ECHO value", "SELECT db", "MOVE key anydb",
	}
	// unqueueable ones cover the whole grid, or have replies that are compared loosely.
	unqueueable = []string{
		"TTL key", "PTTL key", "EXPIRETIME key", "PEXPIRETIME key", "KEYS pattern", "DBSIZE", "SCAN badscan",
		"CLIENT SETNAME word", "CLIENT GETNAME", "EXEC", "DISCARD", "NOSUCH word*", "COMMAND GETKEYS MSET pair pair*",
	}

	values = []string{
		"", "a", "a", "b", "hello world", "\x00\xff\r\n", "0", "1", "-1", "10", "007", "+1", " 1", "1.5", "-0", "1e3",
		"9223372036854775807", "-9223372036854775808", "9223372036854775808", strings.Repeat("long ", 40),
	}
	integers = []string{"0", "1", "-1", "7", "-300", "9223372036854775807", "-9223372036854775808", "1.0", "", "x", "+1", "-0"}
	floats   = []string{
		"0", "1", "-1.5", "0.25", "1e3", "5.", ".5", "+2", "0x10", "0X1.8p1", "inf", "-Infinity", "nan", "", " 1", "1 ",
		"1e", "1p2", "1_0", "0b1", "1e99999", "1e-99999", "1e99999999999999999999",
	}
	// inexactFloats are rounded by Valkey as the C compiler does, which Pushgrid matches for x86.
	inexactFloats = []string{"0.1", "0.2", "-3.14159", "1e-17", "-1e-20", "1e30", "123456789.123456789", "1e4932"}
	patterns      = []string{
		"*", "", "{a}*", "*1", "?", "{?}[0-1]", "{[^a]}*", "*[", "*[2-0]", `\{a\}?`, "*}[]1]", "*[a-]", `*\`, "p*n", "*{*}*", `[\{]*`,
	}
	// groups are the keys, with those that share a slot together.
	groups = [][]string{{"{a}0", "{a}1", "{a}2", "a"}, {"{b}0", "{b}1", "x{b}"}, {"plain"}, {""}, {"\x01\r\n {}"}}
)

// generator makes commands whose replies depend on neither the time nor chance.
// It steers clear of the documented differences.
type generator struct {
	rng *rand.Rand
	// group has the keys of the command or transaction being made.
	group    []string
	lifetime int64
	// family is that of the commands on collections being made, and millis is the time of the newest message.
	family *family
	millis int
	// packedAgain has a family for each tree of its that the subject has packed.
	packedAgain []*family
}

func newGenerator(seed uint64) *generator { return &generator{rng: rand.New(rand.NewPCG(seed, 0))} }

func (g *generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

func (g *generator) pick(choices ...string) string { return choices[g.rng.IntN(len(choices))] }

func (g *generator) pipeline() (pipeline []command) {
	for range 1 + g.rng.IntN(1<<g.rng.IntN(7)) {
		g.group = groups[min(g.rng.IntN(len(groups)), g.rng.IntN(len(groups)))]
		if g.oneIn(2) {
			g.group = slices.Concat(groups...)
		}
		switch {
		case g.oneIn(40): // Runs of like commands take other ways through the listener.
			template := g.pick("SET key value", "GET key", "INCR key")
			for range 2 + g.rng.IntN(12) {
				pipeline = append(pipeline, g.command(template))
			}
		case g.oneIn(300):
			pipeline = append(pipeline, g.command("FLUSHDB flushmode?"))
		case g.oneIn(12):
			pipeline = append(pipeline, g.transaction()...)
		case g.oneIn(5):
			pipeline = append(pipeline, g.command(g.pick(unqueueable...)))
		default:
			pipeline = append(pipeline, g.command(g.pick(queueable...)))
		}
	}
	return pipeline
}

func (g *generator) transaction() (commands []command) {
	if g.oneIn(2) {
		commands = append(commands, g.command("WATCH key key*"))
		if key := commands[0][len(commands[0])-1]; g.oneIn(8) {
			commands = append(commands, command{"SETNX", key, "brief"}, command{"DELIFEQ", key, "brief"})
		}
		for range g.rng.IntN(3) {
			commands = append(commands, g.command(g.pick(g.pick(queueable...), g.pick(queueable...), "UNWATCH")))
		}
	}
	commands = append(commands, command{"MULTI"})
	for range g.rng.IntN(6) {
		template := g.pick(queueable...)
		if g.oneIn(15) {
			template = g.pick("MULTI", "WATCH key", "UNWATCH", "NOSUCH", "DBSIZE", "DBSIZE", "KEYS p*n", "FLUSHDB")
		}
		commands = append(commands, g.command(template))
	}
	if g.oneIn(10) {
		return append(commands, strings.Fields(g.pick("DISCARD", "EXEC now")))
	}
	return append(commands, command{"EXEC"})
}

// command fills in a template, and now and then gets the number of arguments wrong.
func (g *generator) command(template string) (cmd command) {
	for word := range strings.FieldsSeq(template) {
		times := 1
		switch word[len(word)-1] {
		case '?':
			times = g.rng.IntN(2)
		case '*':
			times = g.rng.IntN(4)
		}
		for range times {
			cmd = append(cmd, g.argument(strings.TrimRight(word, "?*"))...)
		}
	}
	switch {
	case strings.HasSuffix(cmd[0], "SCAN") || cmd[0] == "COMMAND" || cmd[0] == "SPOP": // Any change might make their replies differ.
	case cmd[0] == "SELECT": // It must not fail.
	case g.oneIn(40):
		cmd = cmd[:max(1, len(cmd)-1)]
	case g.oneIn(40) && !slices.Contains([]string{"MSET", "MSETNX"}, cmd[0]):
		cmd = append(cmd, g.pick(g.group...))
	}
	if g.oneIn(4) {
		cmd[0] = strings.ToLower(cmd[0])
	}
	return cmd
}

func (g *generator) argument(kind string) []string {
	switch kind {
	case "pair":
		return []string{g.word("key"), g.word("value")}
	case "setoption":
		return g.fill(g.pick("NX", "XX", "GET", "GET", "IFEQ value", "ttloption", "ttloption", "ttloption"))
	case "ttloption":
		return g.fill(g.pick("EX seconds", "PX millis", "EXAT second", "PXAT milli", "KEEPTTL", "PERSIST", "EX seconds", "BOGUS"))
	case "copyoption":
		return g.fill(g.pick("REPLACE", "REPLACE", "DB anydb", "BOGUS"))
	case "badscan":
		return g.fill(g.pick("X", "-1", "0 COUNT 0", "0 COUNT X", "0 MATCH", "0 TYPE BOGUS", "0 BOGUS 1"))
	}
	if args := g.collectionArgument(kind); args != nil {
		return args
	}
	if args := g.bitmapArgument(kind); args != nil {
		return args
	}
	return []string{g.word(kind)}
}

func (g *generator) fill(words string) (args []string) {
	for word := range strings.FieldsSeq(words) {
		args = append(args, g.argument(word)...)
	}
	return args
}

func (g *generator) word(kind string) string {
	switch kind {
	case "key":
		return g.pick(g.group...)
	case "value":
		return g.pick(values...)
	case "word":
		return g.pick("a", "", "two\r\nlines", strings.Repeat("w", 100))
	case "integer":
		return g.pick(integers...)
	case "float":
		if runtime.GOARCH == "amd64" && g.oneIn(3) {
			return g.pick(inexactFloats...)
		}
		return g.pick(floats...)
	case "index":
		return g.pick("0", "1", "3", "-1", "-2", "-5", "100", "-100", g.pick(integers...))
	case "offset":
		return g.pick("0", "0", "1", "5", "40", "-1", "x", "536870913", "9223372036854775807")
	case "pattern":
		return g.pick(patterns...)
	case "condition":
		return g.pick("NX", "XX", "GT", "LT", "gt", "lt", "BOGUS")
	case "flushmode":
		return g.pick("SYNC", "ASYNC", "BOGUS")
	case "db": // After a SELECT that fails, Pushgrid writes nothing.
		return g.pick("0", "0", "0", "1", "15")
	case "anydb":
		return g.pick("0", "1", "15", "16", "-1", "x", "4294967296")
	case "seconds", "millis", "second", "milli":
		return g.time(kind)
	}
	return kind
}

// time returns a time that is invalid, long past or far ahead. No two lifetimes are
// within minutes of each other, or which ends later would depend on the clock.
func (g *generator) time(kind string) string {
	const (
		year2200  = 7_258_118_400
		spacing   = 1000
		lifetimes = 1_000_003 // a prime, so that striding visits them all
	)
	if g.oneIn(5) {
		return g.pick("0", "-1", "x", "", "1.5", "9223372036854775807", "-9223372036854775808")
	}
	var seconds int64
	switch kind {
	case "seconds", "millis":
		g.lifetime = (g.lifetime + 618_033) % lifetimes
		seconds = (g.lifetime + 100) * spacing
	default:
		if seconds = year2200 + g.rng.Int64N(3)*spacing; g.oneIn(6) {
			seconds = 1
		}
	}
	if strings.HasPrefix(kind, "milli") {
		seconds *= 1000
	}
	return strconv.FormatInt(seconds, 10)
}
