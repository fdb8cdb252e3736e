package resolve

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

// events gathers the kv.Change.Events of a call, while keyspace notifications need them.
type events struct {
	wanted bool
	// touched are the keys that the present operation has changed.
	touched []touched
	// added, unless empty, follows its own event.
	added string
	byKey map[name][]byte
}

type touched struct {
	name
	wasPresent bool
}

// note comes before a change to d.
func (es *events) note(d *draft) {
	if !es.wanted || d.Space.Hidden() {
		return
	}
	n := name{d.Space, string(d.Key)}
	if !slices.ContainsFunc(es.touched, func(t touched) bool { return t.name == n }) {
		es.touched = append(es.touched, touched{n, d.present})
	}
}

// nameEvents follows each operation.
func (e *Resolver) nameEvents(op *kv.Op) {
	es := &e.events
	if es.byKey == nil {
		es.byKey = map[name][]byte{}
	}
	for _, t := range es.touched {
		d := e.drafts.find(t.space, []byte(t.key))
		if d == nil { // The call has failed.
			continue
		}
		names := eventsOf(op, d)
		if es.added != "" {
			names += " " + es.added
		}
		// Redis moves and copies a key by making it anew.
		if d.present && op.Kind != kv.Store && (!t.wasPresent || op.Kind == kv.Copy || op.Kind == kv.Rename) {
			names = "new " + names
		}
		if so := es.byKey[t.name]; len(so)+len(names) < kv.MaxEventsSize {
			es.byKey[t.name] = append(append(so, names...), ' ')
			e.written += len(names)
		}
	}
	es.touched, es.added = es.touched[:0], ""
}

// eventsOf returns what Redis calls the change that op has made to d.
func eventsOf(op *kv.Op, d *draft) string {
	switch op.Kind {
	case kv.Store:
		return string(op.Expect)
	case kv.Command, kv.WideCommand:
		args, _ := wire.ReadCommand(nil, op.Value) // They have been read before.
		return eventsOfCommand(args, d)
	case kv.Rename:
		verb := "rename"
		if op.Space != op.ToSpace {
			verb = "move"
		}
		if d.present {
			return verb + "_to"
		}
		return verb + "_from"
	}
	switch {
	case !d.present && op.Kind != kv.Delete:
		return "expired"
	case !d.present:
		return "del"
	case op.Kind == kv.Expire && d.Deadline == 0:
		return "persist"
	case op.Kind != kv.Expire && (op.Expiry.Mode == kv.After || op.Expiry.Mode == kv.At):
		return eventOfKind[op.Kind] + " expire"
	}
	return eventOfKind[op.Kind]
}

var eventOfKind = map[kv.Kind]string{
	kv.Put: "set", kv.Expire: "expire", kv.Increment: "incrby", kv.IncrementFloat: "incrbyfloat",
	kv.Append: "append", kv.Overwrite: "setrange", kv.Copy: "copy_to",
}

// eventOfCommand has the commands whose event is not their own name.
var eventOfCommand = map[string]string{
	"hmset": "hset", "hsetnx": "hset", "hgetdel": "hdel", "lpushx": "lpush", "rpushx": "rpush", "zincrby": "zincr",
	"bitfield": "setbit", "bitop": "set",
	"blpop": "lpop", "brpop": "rpop", "bzpopmin": "zpopmin", "bzpopmax": "zpopmax",
}

// touchRegardless follows a command that has succeeded. Some have their event even when they
// leave the key as it was, and so need a change to carry it.
func (k *Keys) touchRegardless(d *draft) {
	switch strings.ToLower(string(k.args[0])) {
	case "hset", "hmset", "hincrby", "hincrbyfloat", "lset", "ltrim", "xsetid":
		if d.present {
			k.e.touch(d)
		}
	}
}

// AddEvent has an event follow that of the command, if its key changes.
func (k *Keys) AddEvent(name string) { k.e.events.added = name }

func eventsOfCommand(args [][]byte, d *draft) string {
	word := func(i int) string { return strings.ToLower(string(args[i])) }
	event := word(0)
	// The number of keys is followed by them, and they by a direction.
	direction := func() string {
		at := 1
		if event[0] == 'b' { // The timeout comes first.
			at++
		}
		count, _ := ParseInt(args[at])
		return word(at + 1 + int(count))
	}
	move := func(take, give string) string {
		switch from, to := bytes.Equal(d.Key, args[1]), bytes.Equal(d.Key, args[2]); {
		case from && to:
			return give + " " + take
		case from:
			return take
		}
		return give
	}
	switch {
	case !d.present && (strings.HasSuffix(event, "store") || event == "bitop"):
		return "del"
	case event == "smove":
		event = move("srem", "sadd")
	case event == "rpoplpush", event == "brpoplpush":
		event = move("rpop", "lpush")
	case event == "lmove", event == "blmove":
		event = move(word(3)[:1]+"pop", word(4)[:1]+"push")
	case event == "lmpop", event == "blmpop":
		event = direction()[:1] + "pop"
	case event == "zmpop", event == "bzmpop":
		event = "zpop" + direction()
	case event == "zadd" && increments(args):
		event = "zincr"
	case eventOfCommand[event] != "":
		event = eventOfCommand[event]
	}
	if !d.present {
		return event + " del"
	}
	return event
}

// increments reports whether a ZADD has INCR among the options before its first score.
func increments(args [][]byte) bool {
	for _, arg := range args[2:] {
		switch strings.ToLower(string(arg)) {
		case "incr":
			return true
		case "nx", "xx", "gt", "lt", "ch":
		default:
			return false
		}
	}
	return false
}
