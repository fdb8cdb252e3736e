package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

type redisCommand struct {
	database
	Words []raw `arg:"" passthrough:"partial" help:"The command and its arguments. Flags go before them."`
}

func (*redisCommand) Help() string {
	return "For example: pushgrid redis HSET user:1 name Ada. A command such as BLPOP waits. " +
		"Those that are about a Redis connection or server, such as MULTI, SUBSCRIBE and INFO, are refused."
}

func (c *redisCommand) Run(ctx context.Context, s *session) error {
	keys, err := c.keyspace(ctx, s)
	if err != nil {
		return err
	}
	words := make([]string, len(c.Words))
	for i, word := range c.Words {
		words[i] = string(word)
	}
	value, err := keys.Command(ctx, words...)
	switch {
	case err != nil:
		return err
	case s.JSON:
		return writeJSON(s.Out, jsonkv.Answer{Reply: jsonkv.Reply(value)})
	}
	out := bufio.NewWriter(s.Out)
	writeReply(out, value, "")
	return out.Flush()
}

// writeReply numbers the items of an array, each on a line that begins with indent.
func writeReply(w io.Writer, v reply.Value, indent string) {
	switch v = v.In(2); {
	case v.Kind == reply.KindNull, v.Kind == reply.KindNullArray:
		fmt.Fprintln(w, "(nil)")
	case v.Kind == reply.KindInt, v.Kind == reply.KindBool:
		fmt.Fprintln(w, v.Int)
	case !v.Kind.HasItems():
		fmt.Fprintln(w, quoted(string(v.Bytes)))
	case len(v.Items) == 0:
		fmt.Fprintln(w, "(empty)")
	}
	for i, item := range v.Items {
		if i > 0 {
			fmt.Fprint(w, indent)
		}
		label := strconv.Itoa(i+1) + ") "
		fmt.Fprint(w, label)
		writeReply(w, item, indent+strings.Repeat(" ", len(label)))
	}
}
