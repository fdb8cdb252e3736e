package natsapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/micro"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve/resolvetest"
	"github.com/pushgrid/pushgrid/tests/outside"
)

func TestKeysOfAnyBytes(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	for _, key := range []string{"plain", "a.b c+*>%", " \x00\xff\r\n ", ""} {
		header := url.PathEscape(key)
		require.Equal(t, "404", a.refused("not_found", "read.get", "", "Key", header).Header.Get(micro.ErrorCodeHeader))
		version := a.ok("write.put", "\x00value", "key", header).Header.Get(versionHeader)
		stored, err := a.keys.Get(t.Context(), key)
		require.NoError(t, err)
		require.Equal(t, fmt.Sprint(stored.Version), version)
		if key != "" {
			require.Equal(t, "\x00value", string(a.ok("read.get", key).Data))
		}
		require.Equal(t, "true", string(a.ok("write.delete", "", "Key", header).Data))
		require.Equal(t, "false", string(a.ok("write.delete", "", "Key", header).Data))
	}
}

func TestConditionsCountersAndTTLs(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	first := a.ok("write.put", "1", "Key", "k", "If-Absent", "true", "TTL", "1h").Header
	version, deadline := first.Get(versionHeader), first.Get(deadlineHeader)
	require.NotEmpty(t, deadline)
	require.Equal(t, version, a.refused("exists", "write.put", "2", "Key", "k", "If-Absent", "true").Header.Get(versionHeader))
	require.Equal(t, deadline, a.ok("write.put", "3", "Key", "k", "If-Version", version, "TTL", "keep").Header.Get(deadlineHeader))
	a.refused("version_mismatch", "write.put", "4", "Key", "k", "If-Version", version)
	a.refused("version_mismatch", "write.delete", "k", "If-Version", version)

	require.Equal(t, "4", string(a.ok("write.increment", "k").Data))
	require.Equal(t, "-6", string(a.ok("write.increment", "k", "By", "-10").Data))
	require.NotEqual(t, deadline, a.ok("write.expire", "k", "TTL", "2h").Header.Get(deadlineHeader))
	require.Empty(t, a.ok("write.expire", "k", "TTL", "none").Header.Get(deadlineHeader))
	a.refused("not_found", "write.expire", "absent", "TTL", "1s")
	require.Equal(t, "1", string(a.ok("read.count", "").Data))
}

func TestBadInputChangesNothing(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	for _, headers := range [][]string{
		{}, {"Key", "100%"}, {"Key", "a", "Key", "b"}, {"Key", "a", "key", "b"}, {"Key", "k", "If-Match", "1"},
		{"Key", "k", "If-Version", "-1"}, {"Key", "k", "If-Version", ""}, {"Key", "k", "If-Absent", "maybe"}, {"Key", "k", "By", "1"},
	} {
		a.refused("invalid", "write.put", "v", headers...)
	}
	for _, ttl := range []string{"60", "-1s", "0s", "soon"} {
		a.refused("bad_expiry", "write.put", "v", "Key", "k", "TTL", ttl)
	}
	a.refused("key_too_large", "write.increment", strings.Repeat("k", 70_000))
	a.refused("invalid", "write.increment", "")
	a.refused("invalid", "write.increment", "5", "Key", "k")
	a.refused("invalid", "write.increment", "k", "By", "1.5")
	const put = `{"op":"put","key":"k","value":"v"}`
	for _, body := range []string{
		``, `{}`, `[]`, `{"ops":[` + put + `]} x`, `{"ops":[` + put + `,{"op":"fly","key":"k"}]}`, `{"ops":[{"op":"put","key":"k"}]}`,
		`{"ops":[{"op":"put","key":"k","value":"v","ifVersion":1}]}`, `{"ops":[{"op":"put","key":"k","value":7}]}`,
	} {
		a.refused("invalid", "write.batch", body)
	}
	a.refused("invalid", "read.batch", `{"ops":[`+put+`]}`)
	a.refused("call_too_large", "write.batch", `{"ops":[`+strings.Repeat(put+",", 5000)+put+`]}`)
	a.refused("invalid", "read.scan", `{"cursor":"-1"}`)
	a.requireKeys(0)
}

func resultsIn(t *testing.T, body []byte) []batchResult {
	var answer struct{ Results []batchResult }
	require.NoError(t, json.Unmarshal(body, &answer))
	return answer.Results
}

func TestBatches(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	r := resultsIn(t, a.ok("write.batch", `{"ops":[
		{"op":"put","key":{"base64":"/w=="},"value":"","ttl":"1h"},
		{"op":"get","key":{"base64":"/w=="}},
		{"op":"increment","key":"{t}n","by":0},
		{"op":"get","key":"absent"}]}`).Data)
	require.NotNil(t, r[1].Value)
	require.Equal(t, r[0].Deadline, r[1].Deadline)
	require.Zero(t, *r[2].Sum)
	require.Equal(t, "not_found", r[3].Code)

	const atomic = `{"atomic":true,"ops":[{"op":"put","key":"%s","value":"v"},{"op":"check","key":"{t}n","if_version":%d}]}`
	guarded := func(key string, version uint64) string { return fmt.Sprintf(atomic, key, version) }
	a.refused("check_failed", "write.batch", guarded("{t}x", r[2].Version+1))
	a.refused("check_failed", "write.batch", guarded("x", r[2].Version+1))
	a.requireKeys(2)
	a.ok("write.batch", guarded("{t}x", r[2].Version))
	a.ok("write.batch", guarded("x", r[2].Version))
	a.requireKeys(4)
}

func TestValuesBeyondMaxPayload(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(8))
	for key, size := range map[string]int{"huge": 2 << 20, "fits": a.service.room(), "half": 600 << 10} {
		_, err := a.keys.Put(t.Context(), key, bytes.Repeat([]byte("x"), size), client.TTL(1<<62))
		require.NoError(t, err)
	}
	require.Contains(t, a.refused("value_too_large", "read.get", "huge").Header.Get(micro.ErrorHeader), "max_payload")
	require.Len(t, a.ok("read.get", "fits").Data, a.service.room())

	r := resultsIn(t, a.ok("write.batch", `{"ops":[
		{"op":"get","key":"half"},{"op":"get","key":"half"},{"op":"get","key":"huge"},{"op":"increment","key":"n"}]}`).Data)
	require.Len(t, r[0].Value, 600<<10)
	require.Equal(t, "value_too_large", r[1].Code)
	require.Equal(t, "value_too_large", r[2].Code)
	require.EqualValues(t, 1, *r[3].Sum)
}

func TestScanFitsEachPageInAnAnswer(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(4))
	want := map[string]int{"k:huge": 2 << 20, "other": 1}
	for i := range 100 {
		want[fmt.Sprint("k:", i)] = i * 500
	}
	for key, size := range want {
		_, err := a.keys.Put(t.Context(), key, bytes.Repeat([]byte("x"), size))
		require.NoError(t, err)
	}
	delete(want, "other")
	want["k:huge"] = -1

	got := map[string]int{}
	for page, first := (scanAnswer{}), true; first || page.Cursor != 0; first = false {
		body := a.ok("read.scan", fmt.Sprintf(`{"pattern":"k:*","values":true,"cursor":"%d"}`, page.Cursor)).Data
		page = scanAnswer{}
		require.NoError(t, json.Unmarshal(body, &page))
		for _, e := range page.Entries {
			require.NotContains(t, got, string(e.Key))
			if got[string(e.Key)] = len(e.Value); e.TooLarge {
				got[string(e.Key)] = -1
			}
		}
	}
	require.Equal(t, want, got)
	require.NotContains(t, string(a.ok("read.scan", "").Data), `"value"`)
}

func TestTheNATSCommandLine(t *testing.T) {
	program, a := outside.Program(t, "nats"), serve(t, resolvetest.NewExecutor(8))
	run := func(args ...string) string {
		command := exec.CommandContext(t.Context(), program, append([]string{"--server", a.url, "--no-context"}, args...)...)
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	require.Contains(t, run("request", "pushgrid.default.write.put", "-H", "Key:user:a.b c", "-H", "TTL:1h", "hello"), "OK")
	require.Equal(t, "hello", strings.TrimSpace(run("request", "--raw", "pushgrid.default.read.get", "user:a.b c")))
	require.Contains(t, run("request", "pushgrid.default.write.delete", "user:a.b c"), "true")
	require.Contains(t, run("request", "pushgrid.default.read.get", "user:a.b c"), "not_found")
	require.Regexp(t, `pushgrid.+1\.2\.3`, run("micro", "ls"))
}

func FuzzRequests(f *testing.F) {
	f.Add("Key", "a%20b", []byte(`{"atomic":true,"ops":[{"op":"put","key":"k","value":{"base64":"AA=="},"ttl":"1s"}]}`))
	f.Add("If-Version", "1\r\nX: y", []byte(`{"pattern":"*","cursor":"7","count":3}`))
	f.Fuzz(func(t *testing.T, name, value string, body []byte) {
		check := func(err error) {
			if err != nil {
				require.ErrorIs(t, err, client.ErrNotApplied)
				require.NotEmpty(t, client.CodeOf(err))
				require.False(t, strings.ContainsAny(err.Error(), "\r\n"), "the text goes into a header")
			}
		}
		for _, v := range []verb{verbGet, verbPut, verbDelete, verbIncrement, verbExpire} {
			o, err := parseSingle(v, micro.Headers{name: {value}}, body)
			if check(err); err == nil {
				_, err = o.compile(1 << 20)
				check(err)
			}
		}
		_, _, err := parseBatch(body, true, 1<<20)
		check(err)
		_, _, err = parseScan(body)
		check(err)
	})
}

func TestTheDBHeaderChoosesADatabase(t *testing.T) {
	a := serve(t, resolvetest.NewExecutor(4))
	a.ok("write.put", "v", "Key", "k", "db", "2")
	a.refused("not_found", "read.get", "k")
	require.Equal(t, "v", string(a.ok("read.get", "k", "DB", "2").Data))
	require.Equal(t, "1", string(a.ok("read.count", "", "DB", "2").Data))
	for _, db := range []string{"16", "-1", "", "two"} {
		a.refused("invalid", "write.put", "v", "Key", "k", "DB", db)
	}
	a.requireKeys(0)
}
