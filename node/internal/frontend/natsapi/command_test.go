package natsapi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
)

func TestCommandsAnswerInJSON(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(16))
	for _, step := range [][3]string{
		{"write.command", `["HSET", "h", "f", {"base64": "/w=="}, "n", ""]`, `2`},
		{"read.command", `["hmget", "h", "f", "n", "none"]`, `[{"base64": "/w=="}, "", null]`},
		{"write.command", `["set", "k", "v"]`, `"OK"`},
		{"write.command", `["xadd", "s", "1-1", "f", "v"]`, `"1-1"`},
		{"read.command", `["xread", "streams", "s", "0"]`, `[["s", [["1-1", ["f", "v"]]]]]`},
		{"write.command", `["blpop", "none", "0"]`, `null`},
		{"read.command", `["dbsize"]`, `3`},
	} {
		assert.JSONEq(t, `{"reply": `+step[2]+`}`, string(a.ok(step[0], step[1]).Data), step[1])
	}
	assert.JSONEq(t, `{"reply": []}`, string(a.ok("read.command", `["keys", "*"]`, "DB", "1").Data))
	assert.JSONEq(t, `{"reply": null}`, string(a.ok("read.command", `["get", "k"]`, "DB", "1").Data))
	assert.Contains(t, string(a.refused("wrong_type", "read.command", `["llen", "k"]`).Data), "WRONGTYPE")
}

func TestCommandsThatAreRefused(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(16))
	for _, body := range []string{``, `[]`, `{}`, `"get"`, `["get", null]`, `["get", 1]`, `["get"]`, `["no\r\nsuch"]`, `["info"]`, `["multi"]`, `["select", "1"]`} {
		a.refused("invalid", "write.command", body)
	}
	a.refused("invalid", "write.command", "\x7fget", "Encoding", "packed")
	a.ok("write.command", `["rpush", "l", "a"]`)
	for _, body := range []string{`["set", "k", "v"]`, `["lpop", "l"]`, `["blpop", "l", "0"]`, `["flushall"]`, `["getex", "l"]`} {
		a.refused("invalid", "read.command", body)
	}
	a.requireKeys(1)
}

func TestAnElementTooLargeToAnswerWithIsNotTaken(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(16))
	_, err := a.keys.List("l").PushBack(t.Context(), []byte(strings.Repeat("\x01", int(a.nc.MaxPayload())/2)))
	assert.NoError(t, err)
	a.refused("value_too_large", "write.command", `["lpop", "l"]`)
	a.refused("value_too_large", "read.command", `["lindex", "l", "0"]`)
	a.requireKeys(1)
}
