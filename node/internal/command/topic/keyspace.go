package topic

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// Classes is the setting notify-keyspace-events: a set of the letters that it takes.
type Classes uint32

const (
	// letters are in the order in which Valkey shows them. A stands for those before n.
	letters = "g$lshzxetdnKEm"
	// allOfA has their bits.
	allOfA Classes = 1<<10 - 1
)

func class(letter byte) Classes { return 1 << strings.IndexByte(letters, letter) }

// UnmarshalText reads a setting.
func (c *Classes) UnmarshalText(text []byte) error {
	var read Classes
	for _, letter := range text {
		switch {
		case letter == 'A':
			read |= allOfA
		case strings.IndexByte(letters, letter) >= 0:
			read |= class(letter)
		default:
			return fmt.Errorf("Invalid event class character. Use '%s'.", "Ag$lshzxeKEtmdn") //nolint:revive,staticcheck // It is Valkey's text.
		}
	}
	*c = read
	return nil
}

func (c Classes) String() string {
	var text []byte
	if c&allOfA == allOfA {
		text, c = append(text, 'A'), c&^allOfA
	}
	for i := range len(letters) {
		if c&(1<<i) != 0 {
			text = append(text, letters[i])
		}
	}
	return string(text)
}

// Any reports whether some event is published.
func (c Classes) Any() bool { return c&(class('K')|class('E')) != 0 && c&(allOfA|class('n')) != 0 }

// OfCommands reports whether one is that needs the name of what a command has done to a key.
func (c Classes) OfCommands() bool { return (c &^ (class('x') | class('e'))).Any() }

var classOfEvent = func() map[string]Classes {
	classes := map[string]Classes{}
	for letter, events := range map[byte]string{
		'g': "del expire persist rename_from rename_to move_from move_to copy_to",
		'$': "set append setrange incrby incrbyfloat setbit",
		'l': "lpush rpush lpop rpop linsert lset lrem ltrim",
		's': "sadd srem spop sinterstore sunionstore sdiffstore",
		'h': "hset hdel hincrby hincrbyfloat",
		'z': "zadd zincr zrem zpopmin zpopmax zremrangebyscore zremrangebyrank zremrangebylex zinterstore zunionstore zdiffstore zrangestore",
		't': "xadd xdel xtrim xsetid",
		'x': "expired", 'e': "evicted", 'n': "new",
	} {
		for event := range strings.FieldsSeq(events) {
			classes[event] = class(letter)
		}
	}
	return classes
}()

const keyspacePrefix, keyeventPrefix, bothPrefix = "__keyspace@", "__keyevent@", "__key"

// Notify passes on the keyspace notifications for an event, in bytes of their own.
func (c Classes) Notify(event string, db kv.Space, key []byte, publish func(Message)) {
	if c&classOfEvent[event] == 0 {
		return
	}
	if c&class('K') != 0 {
		publish(Message{Channel: fmt.Appendf(nil, keyspacePrefix+"%d__:%s", db, key), Payload: []byte(event)})
	}
	if c&class('E') != 0 {
		publish(Message{Channel: fmt.Appendf(nil, keyeventPrefix+"%d__:%s", db, event), Payload: bytes.Clone(key)})
	}
}

// DatabaseOf returns the database that a channel of keyspace notifications is about.
func DatabaseOf(channel []byte) (_ kv.Space, ok bool) {
	if !bytes.HasPrefix(channel, []byte(keyspacePrefix)) && !bytes.HasPrefix(channel, []byte(keyeventPrefix)) {
		return 0, false
	}
	number, _, _ := bytes.Cut(channel[len(keyspacePrefix):], []byte("_"))
	db, err := strconv.ParseUint(string(number), 10, 8)
	return kv.Space(db), err == nil
}

// ForKeyspace reports whether t is plainly meant for keyspace notifications.
func (t Topic) ForKeyspace() bool {
	return (t.Kind == Channel || t.Kind == Pattern) && strings.HasPrefix(t.Name, bothPrefix)
}

// MayMatchKeyspace reports whether it is, or is a pattern that could match one all the same.
func (t Topic) MayMatchKeyspace() bool {
	wildcard := strings.IndexAny(t.Name, `*?[\`)
	return t.ForKeyspace() || t.Kind == Pattern && wildcard >= 0 && strings.HasPrefix(bothPrefix, t.Name[:wildcard])
}
