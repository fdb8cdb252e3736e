package natsapi

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// verb says what an operation does.
type verb string

const (
	verbGet       verb = "get"
	verbCheck     verb = "check"
	verbPut       verb = "put"
	verbDelete    verb = "delete"
	verbIncrement verb = "increment"
	verbExpire    verb = "expire"
)

func (v verb) writes() bool { return v != verbGet && v != verbCheck }

// operation is a request about one key, from headers or from an item of a batch.
type operation struct {
	Verb      verb         `json:"op"`
	Key       jsonkv.Bytes `json:"key"`
	Value     jsonkv.Bytes `json:"value"`
	TTL       string       `json:"ttl"`
	By        json.Number  `json:"by"`
	IfVersion json.Number  `json:"if_version"`
	IfAbsent  bool         `json:"if_absent"`
}

// compile checks o, and returns what to run. A get fetches at most room bytes.
func (o *operation) compile(room int) (client.Op, error) {
	if err := o.checkFields(); err != nil {
		return client.Op{}, err
	}
	var options []client.Option
	if o.IfAbsent {
		options = append(options, client.IfAbsent())
	}
	var version uint64
	if o.IfVersion != "" {
		var err error
		if version, err = strconv.ParseUint(o.IfVersion.String(), 10, 64); err != nil {
			return client.Op{}, invalid("the version %.40q is not a whole number", o.IfVersion)
		}
		options = append(options, client.IfVersion(version))
	}
	ttl, err := o.ttl()
	if err != nil {
		return client.Op{}, err
	}

	key := string(o.Key)
	switch o.Verb {
	case verbGet:
		return client.GetAtMost(key, max(room, 1)), nil
	case verbCheck:
		return client.Check(key, version), nil
	case verbDelete:
		return client.Delete(key, options...), nil
	case verbExpire:
		if o.TTL == ttlNone {
			return client.Persist(key, options...), nil
		}
		return client.Expire(key, ttl, options...), nil
	case verbIncrement:
		by := int64(1)
		if o.By != "" {
			if by, err = o.By.Int64(); err != nil {
				return client.Op{}, invalid("the amount %.40q is not a 64-bit integer", o.By)
			}
		}
		return client.Increment(key, by, append(options, client.TTL(ttl))...), nil
	}
	if o.TTL == ttlKeep {
		options = append(options, client.KeepTTL())
	}
	return client.Put(key, o.Value, append(options, client.TTL(ttl))...), nil
}

// checkFields refuses a field that the verb would ignore, or needs and lacks.
func (o *operation) checkFields() error {
	v := o.Verb
	switch v {
	case verbGet, verbCheck, verbPut, verbDelete, verbIncrement, verbExpire:
	default:
		return invalid("op is %.40q, not get, check, put, delete, increment or expire", v)
	}
	for _, field := range [...]struct {
		name                   string
		given, allowed, needed bool
	}{
		{"key", o.Key != nil, true, true},
		{"value", o.Value != nil, v == verbPut, v == verbPut},
		{"TTL", o.TTL != "", v.writes() && v != verbDelete, v == verbExpire},
		{"amount", o.By != "", v == verbIncrement, false},
		{"version", o.IfVersion != "", v != verbGet, v == verbCheck},
		{"if-absent condition", o.IfAbsent, v == verbPut || v == verbIncrement, false},
	} {
		switch {
		case field.given && !field.allowed:
			return invalid("%s takes no %s", v, field.name)
		case field.needed && !field.given:
			return invalid("%s needs a %s", v, field.name)
		}
	}
	return nil
}

// The words that a TTL may be instead of a duration.
const (
	ttlNone = "none"
	ttlKeep = "keep"
)

// ttl returns the TTL as a duration, which is 0 if it is absent or a word.
func (o *operation) ttl() (time.Duration, error) {
	if o.TTL == "" || o.TTL == ttlNone && o.Verb != verbIncrement || o.TTL == ttlKeep && o.Verb != verbExpire {
		return 0, nil
	}
	ttl, err := time.ParseDuration(o.TTL)
	if err != nil || ttl <= 0 {
		return 0, refusal(client.ErrBadExpiry, "the TTL %.40q is not a positive duration with a unit, such as 90s or 1h30m", o.TTL)
	}
	return ttl, nil
}
