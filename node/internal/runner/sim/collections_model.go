package sim

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// collectionKeys are those of the commands that a model follows. The first two share a slot.
var collectionKeys = [...]string{"b", "{b}2", "c", "d"}

// model is what Redis would have in collectionKeys. It knows nothing of trees or splices.
type model [len(collectionKeys)]modelValue

type modelValue struct {
	kind kv.Type
	// text is a string, or the members with spaces between. It is empty if the key is absent.
	text string
	// A key that is expiring may go at any moment, since clocks disagree.
	expiring bool
}

func (m *model) at(key string) *modelValue { return &m[slices.Index(collectionKeys[:], key)] }

func (v *modelValue) members() []string { return strings.Fields(v.text) }

func (v *modelValue) set(kind kv.Type, members []string) {
	if kind != kv.List {
		slices.Sort(members)
		members = slices.Compact(members)
	}
	if v.kind, v.text = kind, strings.Join(members, " "); v.text == "" {
		*v = modelValue{}
	}
}

func (v *modelValue) isNot(kind kv.Type) bool { return v.text != "" && v.kind != kind }

const wrongType = "WRONGTYPE"

// verbTypes has the type that a command needs in its first key.
var verbTypes = map[string]kv.Type{
	"GET": kv.String, "APPEND": kv.String, "SETRANGE": kv.String,
	"RPUSH": kv.List, "LPOP": kv.List, "LMOVE": kv.List, "LRANGE": kv.List,
	"HSET": kv.Hash, "HDEL": kv.Hash, "HKEYS": kv.Hash,
	"ZADD": kv.SortedSet, "ZREM": kv.SortedSet, "ZRANGE": kv.SortedSet,
}

// run applies a command, as a collector words it, and returns the summary of its reply.
func (m *model) run(words []string) string {
	verb, v, args := words[0], m.at(words[1]), words[2:]
	kind, typed := verbTypes[verb]
	if typed && v.isNot(kind) {
		return wrongType
	}
	switch members := v.members(); verb {
	case "GET", "LRANGE", "HKEYS", "ZRANGE":
		return v.text
	case "APPEND":
		v.text += args[0]
		return strconv.Itoa(len(v.text))
	case "SETRANGE":
		offset, _ := strconv.Atoi(args[0])
		end := offset + len(args[1])
		padded := v.text + strings.Repeat("\x00", max(end-len(v.text), 0))
		v.text = padded[:offset] + args[1] + padded[end:]
		return strconv.Itoa(len(v.text))
	case "RPUSH":
		v.set(kind, append(members, args...))
		return strconv.Itoa(len(members) + len(args))
	case "HSET", "ZADD": // Each member is its own value or score.
		v.set(kind, append(members, args...))
		return strconv.Itoa(len(args) / 2)
	case "HDEL", "ZREM":
		kept := slices.DeleteFunc(v.members(), func(member string) bool { return slices.Contains(args, member) })
		v.set(kind, kept)
		return strconv.Itoa(len(members) - len(kept))
	case "LPOP":
		count, _ := strconv.Atoi(args[0])
		count = min(count, len(members))
		v.set(kind, members[count:])
		return strings.Join(members[:count], " ")
	case "LMOVE":
		return move(v, m.at(args[0]))
	}
	return m.runOnAnyType(verb, v, args)
}

func move(from, to *modelValue) string {
	members := from.members()
	switch {
	case len(members) == 0:
		return ""
	case to.isNot(kv.List):
		return wrongType
	}
	from.set(kv.List, members[1:])
	to.set(kv.List, append(to.members(), members[0]))
	return members[0]
}

func (m *model) runOnAnyType(verb string, v *modelValue, args []string) string {
	was := *v
	switch {
	case verb == "SET":
		*v = modelValue{text: args[0]}
		return "OK"
	case verb == "RENAME" && was.text == "":
		return "ERR"
	case verb == "RENAME":
		*v, *m.at(args[0]) = modelValue{}, was
		return "OK"
	case was.text == "", verb == "PERSIST" && !was.expiring:
		return "0"
	case verb == "COPY":
		*m.at(args[0]) = was
	case verb == "DEL":
		*v = modelValue{}
	default:
		v.expiring = verb == "PEXPIRE"
	}
	return "1"
}

// summary returns what a model has to say of a command's reply.
func summary(verb string, r reply.Value) string {
	switch {
	case r.Kind == reply.KindInt:
		return strconv.FormatInt(r.Int, 10)
	case r.Kind == reply.KindError:
		code, _, _ := strings.Cut(string(r.Bytes), " ")
		return code
	case !r.Kind.HasItems():
		return string(r.Bytes)
	}
	items := make([]string, len(r.Items))
	for i, item := range r.Items {
		items[i] = string(item.Bytes)
	}
	if verb == "HKEYS" {
		slices.Sort(items)
	}
	return strings.Join(items, " ")
}

// outcomes returns what m may be after a call, if its replies can be explained.
func (m model) outcomes(c *commandCall, evictable bool) (next []model) {
	starts := []model{m}
	for i, key := range collectionKeys {
		if m[i].text == "" || !m[i].expiring && !evictable || !c.names(key) {
			continue
		}
		for _, gone := range starts {
			gone[i] = modelValue{}
			starts = append(starts, gone)
		}
	}
	for _, after := range starts {
		explained := true
		for i, words := range c.commands {
			got := after.run(words)
			explained = explained && (c.unknown || got == c.replies[i])
		}
		if explained {
			next = append(next, after)
		}
	}
	if c.unknown {
		next = append(next, m)
	}
	return next
}
