package differential

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// equivalent allows for what two servers cannot agree on: their clocks, chance, and orders
// that mean nothing. A script that has a command in its arguments counts as that command.
func equivalent(cmd command, got, want resptest.Reply) bool {
	const clockSlack = 60_000 // milliseconds; the generator's deadlines lie much further apart
	if identical(got, want) {
		return true
	}
	inLuaMap := false
	if strings.HasPrefix(cmd[0], "EVAL") && len(cmd) > 4 {
		cmd, inLuaMap = cmd[4:], strings.Contains(cmd[1], "setresp(3)")
	}
	switch name := strings.ToLower(cmd[0]); name {
	case "keys", "smembers", "sinter", "sunion", "sdiff", "spop", "hkeys", "hvals":
		return sameShape(got, want) && slices.Equal(sortedGroups(got, 1), sortedGroups(want, 1))
	case "hgetall":
		return sameShape(got, want) && slices.Equal(sortedGroups(got, 2), sortedGroups(want, 2))
	case "srandmember", "hrandfield", "zrandmember":
		return sameShape(got, want)
	case "xinfo":
		return identical(byName(got), byName(want))
	case "xread":
		return inLuaMap && identical(byName(got), byName(want))
	case "ttl", "expiretime":
		return near(got, want, clockSlack/1000)
	case "pttl", "pexpiretime":
		return near(got, want, clockSlack)
	default:
		return (strings.HasPrefix(name, "z") || strings.HasPrefix(name, "bz")) &&
			sameShape(got, want) && slices.Equal(leaves(nil, got), leaves(nil, want))
	}
}

func identical(a, b resptest.Reply) bool {
	return a.Kind == b.Kind && bytes.Equal(a.Text, b.Text) && slices.EqualFunc(a.Items, b.Items, identical)
}

// sameShape reports whether two replies differ at most in their strings and doubles.
func sameShape(a, b resptest.Reply) bool {
	return a.Kind == b.Kind && (a.Kind == resptest.Bulk || a.Kind == ',' || bytes.Equal(a.Text, b.Text)) &&
		slices.EqualFunc(a.Items, b.Items, sameShape)
}

// leaves appends the texts in r, however they are nested. It respells the scores that
// Valkey writes in more than one way: -0, and those with so many digits that the last may vary.
func leaves(texts []string, r resptest.Reply) []string {
	for _, item := range r.Items {
		texts = leaves(texts, item)
	}
	if r.Items != nil {
		return texts
	}
	text := string(r.Text)
	if n, err := strconv.ParseFloat(text, 64); text == "-0" {
		text = "0"
	} else if err == nil && len(text) > 16 {
		text = strconv.FormatFloat(n, 'g', -1, 64)
	}
	return append(texts, text)
}

// sortedGroups returns the texts in r, joined in groups of width.
func sortedGroups(r resptest.Reply, width int) (groups []string) {
	for group := range slices.Chunk(leaves(nil, r), width) {
		groups = append(groups, strings.Join(group, " = "))
	}
	slices.Sort(groups)
	return groups
}

// byName returns a map with its fields in order. It drops XINFO's figures of a structure that only Valkey has.
func byName(r resptest.Reply) resptest.Reply {
	fields := slices.SortedFunc(slices.Chunk(r.Items, 2), func(a, b []resptest.Reply) int { return bytes.Compare(a[0].Text, b[0].Text) })
	for i, field := range fields {
		if bytes.HasPrefix(field[0].Text, []byte("radix-tree")) {
			fields[i] = field[:1]
		}
	}
	if r.Items != nil {
		r.Items = slices.Concat(fields...)
	}
	return r
}

func near(got, want resptest.Reply, slack int64) bool {
	a, errA := strconv.ParseInt(string(got.Text), 10, 64)
	b, errB := strconv.ParseInt(string(want.Text), 10, 64)
	return errA == nil && errB == nil && got.Kind == want.Kind && a >= 0 && b >= 0 && max(a-b, b-a) <= slack
}
