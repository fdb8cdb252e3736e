package blocking

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"
)

// command is what a waiter needs to know of its own.
type command struct {
	words [][]byte
	// keys are those that it waits on. wide says that it names more than one key in all.
	keys [][]byte
	wide bool
	// timeout is 0 if there is none.
	timeout time.Duration
	// count is the command that counts the elements of a key. It is empty for XREAD, which
	// has ids instead: a part of words, with one for each key.
	count string
	ids   [][]byte
}

// shapes has a reader for each command that blocks. It reports false for arguments that the
// command refuses, so that those are not waited with. The head words the error.
var shapes = map[string]func(*command) bool{
	"blpop":      popping("llen"),
	"brpop":      popping("llen"),
	"bzpopmin":   popping("zcard"),
	"bzpopmax":   popping("zcard"),
	"blmpop":     poppingSeveral("llen", "left", "right"),
	"bzmpop":     poppingSeveral("zcard", "min", "max"),
	"brpoplpush": moving(0),
	"blmove":     moving(2),
	"xread":      reading,
}

func parse(words [][]byte) (c command, ok bool) {
	if len(words) < 3 || len(words[0]) > len("brpoplpush") {
		return c, false
	}
	read := shapes[string(bytes.ToLower(words[0]))]
	c.words = words
	if read == nil || !read(&c) {
		return c, false
	}
	c.wide = c.wide || len(c.keys) > 1
	return c, true
}

func popping(count string) func(*command) bool {
	return func(c *command) bool {
		last := len(c.words) - 1
		c.keys, c.count = c.words[1:last], count
		return c.readSeconds(c.words[last])
	}
}

// poppingSeveral reads "timeout numkeys key... END [COUNT count]".
func poppingSeveral(count string, ends ...string) func(*command) bool {
	return func(c *command) bool {
		keys, ok := wholeNumber(c.words[2])
		if !ok || keys < 1 || keys > int64(len(c.words)-4) {
			return false
		}
		c.keys, c.count = c.words[3:3+keys], count
		end, options := c.words[3+keys], c.words[4+keys:]
		if len(options) > 0 {
			most, ok := wholeNumber(options[len(options)-1])
			if len(options) != 2 || !isOneOf(options[0], "count") || !ok || most < 1 {
				return false
			}
		}
		return isOneOf(end, ends...) && c.readSeconds(c.words[1])
	}
}

// moving reads "source destination END... timeout".
func moving(ends int) func(*command) bool {
	return func(c *command) bool {
		if len(c.words) != 4+ends {
			return false
		}
		c.keys, c.count, c.wide = c.words[1:2], "llen", true
		notAnEnd := func(word []byte) bool { return !isOneOf(word, "left", "right") }
		return !slices.ContainsFunc(c.words[3:3+ends], notAnEnd) && c.readSeconds(c.words[3+ends])
	}
}

// reading reads "[COUNT count] BLOCK milliseconds STREAMS key... id...". The probes check the ids.
func reading(c *command) (blocks bool) {
	c.words = slices.Clone(c.words) // An id of "$" will be replaced.
	for rest := c.words[1:]; len(rest) > 1; rest = rest[2:] {
		n, isNumber := wholeNumber(rest[1])
		switch streams := rest[1:]; {
		case isOneOf(rest[0], "streams"):
			c.keys, c.ids = streams[:len(streams)/2], streams[len(streams)/2:]
			return blocks && len(c.keys) == len(c.ids)
		case isOneOf(rest[0], "block") && isNumber && c.setTimeout(float64(n)):
			blocks = true
		case !isOneOf(rest[0], "count") || !isNumber:
			return false
		}
	}
	return false
}

func (c *command) readSeconds(word []byte) bool {
	seconds, err := strconv.ParseFloat(string(word), 64)
	return err == nil && c.setTimeout(math.Ceil(seconds*1000))
}

func (c *command) setTimeout(millis float64) bool {
	// Redis refuses one whose end would overflow. A Duration ends far sooner, after some centuries.
	const refused, never = math.MaxInt64 - 1<<42, math.MaxInt64 / 2 / float64(time.Millisecond)
	if c.timeout = 0; 0 < millis && millis < never {
		c.timeout = time.Duration(millis) * time.Millisecond
	}
	return 0 <= millis && millis < refused
}

// wholeNumber takes only the shortest spelling, as Redis does.
func wholeNumber(word []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(word), 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == string(word)
}

func isOneOf(word []byte, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(word) == len(name) && bytes.EqualFold(word, []byte(name)) })
}
