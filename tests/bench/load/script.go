package load

import (
	"context"
	"crypto/sha1"
	"fmt"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// The verbs that run scripts. Each call writes its key, unless that holds what another verb wrote.
const (
	// Lock takes a lock, or releases it if the value is its holder's.
	Lock Verb = "Lock script"
	// Limit asks a rate limiter, which keeps the time at which its bucket will be full again.
	Limit Verb = "Limiter script"
)

var scripts = map[Verb]string{
	Lock: `
		if redis.call("GET", KEYS[1]) == ARGV[1] then
			return redis.call("DEL", KEYS[1])
		end
		return redis.call("SET", KEYS[1], ARGV[1], "NX", "PX", 30000)`,
	Limit: `
		local burst, interval = 1000, tonumber("0.25")
		local time = redis.call("TIME")
		local now = (time[1] - 1700000000) + time[2] / 1000000
		local full = math.max(tonumber(redis.call("GET", KEYS[1])) or now, now) + interval
		local remaining = burst - (full - now) / interval
		if remaining < 0 then
			return {0, 0, tostring(-remaining * interval)}
		end
		redis.call("SET", KEYS[1], full, "EX", math.ceil(full - now) + 10)
		return {1, remaining, tostring(full - now)}`,
}

var shas = map[Verb][]byte{Lock: shaOf(Lock), Limit: shaOf(Limit)}

func shaOf(verb Verb) []byte { return fmt.Appendf(nil, "%x", sha1.Sum([]byte(scripts[verb]))) }

// LoadScripts readies a system for the verbs that run them.
func (e Endpoint) LoadScripts(ctx context.Context) error {
	for _, addr := range e.Addrs {
		c := resptest.Client{Addr: addr}
		defer c.Close()
		for _, body := range scripts {
			reply, err := c.Ask(ctx, "SCRIPT", "LOAD", body)
			if err == nil {
				err = reply.Err()
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
