package differential

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// ComparePubSub has several clients subscribe, publish and ask at random, and reports the first
// that is sent anything else than by reference. They take turns among the subjects, which are
// listeners of one grid.
func ComparePubSub(ctx context.Context, subjects []string, reference string, opts Options) error {
	const clients = 4
	random := rand.New(rand.NewPCG(opts.Seed, 0))
	pairs := make([]pair, clients)
	for i := range pairs {
		pairs[i] = newPair(subjects[i%len(subjects)], reference)
		defer pairs[i].close()
	}
	send := func(p pair, commands ...command) error {
		got, want, err := both(p, func(c *resptest.Client) ([]string, error) { return hear(ctx, c, commands) })
		if err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("seed %d: after %q\ngot  %s\nwant %s", opts.Seed, commands, got, want)
		}
		return err
	}
	for range opts.Commands {
		if err := send(pairs[random.IntN(clients)], pubSubCommands(random, opts.Protocol)...); err != nil {
			return err
		}
		for _, p := range pairs {
			// Leaving a channel takes a client past all that was published before, on any node.
			if err := send(p, command{"SSUBSCRIBE", "fence"}, command{"SUNSUBSCRIBE", "fence"}); err != nil {
				return err
			}
		}
	}
	for _, p := range pairs {
		if err := send(p, command{"RESET"}); err != nil {
			return err
		}
	}
	return nil
}

func pubSubCommands(random *rand.Rand, protocol int) []command {
	channels := []string{"news", "news.tech", "n", "", "a b\r\n", "\x00\xff", "*", ".>."}
	patterns := []string{"*", "news*", "n?ws", "[^n]*", "", `\*`, "n"}
	one := func(from ...string) string { return from[random.IntN(len(from))] }
	some := func(c command, from []string) []command {
		for range random.IntN(4) {
			c = append(c, one(from...))
		}
		return []command{c}
	}
	publish := command{one("PUBLISH", "PUBLISH", "SPUBLISH"), one(channels...), one("", "hello", "\r\n", strconv.Itoa(random.Int()))}
	switch random.IntN(14) {
	case 0, 1:
		return some(command{one("SUBSCRIBE", "SSUBSCRIBE")}, channels)
	case 2:
		return some(command{"PSUBSCRIBE"}, patterns)
	case 3:
		return some(command{one("UNSUBSCRIBE", "SUNSUBSCRIBE")}, channels)
	case 4:
		return some(command{"PUNSUBSCRIBE"}, patterns)
	case 5:
		return some(command{"PUBSUB", one("NUMSUB", "SHARDNUMSUB", "NUMPAT")}, channels)
	case 6:
		return some(command{"PUBSUB", one("CHANNELS", "SHARDCHANNELS")}, patterns)
	case 7:
		return []command{{"RESET"}, {"HELLO", strconv.Itoa(protocol)}}
	case 8:
		return some(command{one("PING", "GET", "ECHO", "PUBLISH")}, channels)
	case 9:
		return []command{{"MULTI"}, publish, {"GET", "absent"}, publish, {one("EXEC", "EXEC", "DISCARD")}}
	case 10:
		return []command{append(command{"EVAL", "return {redis.call(unpack(ARGV)), redis.call(unpack(ARGV))}", "0"}, publish...)}
	}
	return []command{publish}
}

// hear sends commands, and returns what the client is sent until their end, in a form that
// leaves out what Valkey does not define.
func hear(ctx context.Context, c *resptest.Client, commands []command) ([]string, error) {
	const end = "that is all"
	var request []byte
	for _, cmd := range append(commands, command{"PING", end}) {
		request = resptest.AppendCommand(request, cmd[0], cmd[1:]...)
	}
	replies, err := c.Exchange(ctx, request, 1)
	var heard, unordered []string
	for r := replies[0]; err == nil && !strings.Contains(r.String(), end); r, err = c.Read() {
		word := ""
		if len(r.Items) > 0 {
			word = string(r.Items[0].Text)
		}
		switch {
		case word == "server": // HELLO
		case strings.HasSuffix(word, "message"):
			unordered = append(unordered, r.String())
		case strings.HasSuffix(word, "unsubscribe"):
			heard, unordered = append(heard, fmt.Sprintf("%c%s %s", r.Kind, word, r.Items[2])), append(unordered, r.Items[1].String())
		case len(commands[0]) > 1 && strings.HasSuffix(commands[0][1], "CHANNELS"):
			slices.SortFunc(r.Items, func(a, b resptest.Reply) int { return slices.Compare(a.Text, b.Text) })
			fallthrough
		default:
			heard = append(heard, r.String())
		}
	}
	slices.Sort(unordered)
	return append(heard, unordered...), err
}
