package differential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/tests/resptest"
)

// trackingStories have a line for each command: which of the clients a, b and c gives it, and
// its words. ID stands for the id of c.
var trackingStories = map[string]string{
	"options": `a HELLO 3; a CLIENT TRACKINGINFO; a CLIENT GETREDIR; a CLIENT CACHING YES; a CLIENT TRACKING MAYBE
		a CLIENT TRACKING ON BOGUS; a CLIENT TRACKING ON PREFIX p; a CLIENT TRACKING ON OPTIN OPTOUT; a CLIENT TRACKING ON BCAST OPTIN
		a CLIENT TRACKING ON REDIRECT x; a CLIENT TRACKING ON REDIRECT 999999; a CLIENT TRACKING ON BCAST PREFIX ab PREFIX a
		a CLIENT TRACKING ON OPTIN NOLOOP; a CLIENT TRACKING ON OPTOUT; a CLIENT TRACKING ON BCAST; a CLIENT CACHING NO
		a CLIENT CACHING X; a CLIENT TRACKINGINFO; a CLIENT GETREDIR; a CLIENT TRACKING OFF; a CLIENT TRACKING ON BCAST PREFIX q PREFIX p
		a CLIENT TRACKING ON BCAST PREFIX pp; a CLIENT TRACKING ON BCAST PREFIX r; a CLIENT TRACKINGINFO; a RESET; a CLIENT TRACKINGINFO`,
	"default": `a HELLO 3; a CLIENT TRACKING ON; a MGET k l; b SET k 1; b SET k 2; b SET other 1; a GET k; a INCR k; b DEL l; b SET l 1
		a HGETALL h; b HSET h f v; a HGET h f; b HDEL h f; a TTL k; b EXPIRE k 100; a GET k; b RENAME k l; a GET l; b SELECT 1; b SET l 1
		a MULTI; a GET m; a EXEC; b SET m 2; a GET k; a CLIENT TRACKING OFF; b SET k 3`,
	"flush": `a HELLO 3; a CLIENT TRACKING ON; b SET k 1; a GET k; b FLUSHALL`,
	"optin": `a HELLO 3; a CLIENT TRACKING ON OPTIN; a GET k; a +CLIENT CACHING YES; a GET l; a GET m; b MSET k 1 m 1; b SET l 1
		a +CLIENT CACHING YES; a +MULTI; a +PTTL k; a +GET m; a EXEC; a GET l; b SET l 2; b SET k 2; b SET m 2`,
	"optout": `a HELLO 3; a CLIENT TRACKING ON OPTOUT; a +CLIENT CACHING NO; a GET k; a GET l; b SET k 1; b SET l 1`,
	"noloop": `a HELLO 3; a CLIENT TRACKING ON NOLOOP; a MGET k l m; a SET k 1; a INCR l; b SET m 1`,
	"broadcast": `a HELLO 3; c HELLO 3; a CLIENT TRACKING ON BCAST PREFIX k PREFIX l NOLOOP; c CLIENT TRACKING ON BCAST
		b SET k1 1; b SET m 1; a SET k2 1; a DEL k2; a SADD l x; c SET l 1; b DEL l`,
	"redirect": `c SUBSCRIBE __redis__:invalidate; a CLIENT TRACKING ON REDIRECT ID; a GET k; b SET k 1; a GET k; a SET k 2; a GET k; b FLUSHALL`,
}

// CompareTracking reports if clients on three listeners of a grid get other replies and
// invalidations than from reference. An invalidation may come a little later.
func CompareTracking(ctx context.Context, subjects [3]string, reference string) (err error) {
	for name, story := range trackingStories {
		if failure := tellStory(ctx, subjects, reference, story); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, failure))
		}
	}
	return err
}

func tellStory(ctx context.Context, subjects [3]string, reference, story string) error {
	var got, want [3]cacher
	for i := range got {
		got[i].Addr, want[i].Addr = subjects[i], reference
		defer got[i].Close()
		defer want[i].Close()
	}
	var ids [2]string
	for side, c := range []*cacher{&got[2], &want[2]} {
		replies, err := c.Exchange(ctx, []byte("FLUSHALL\r\nCLIENT ID\r\n"), 2)
		if ids[side] = string(replies[1].Text); err != nil {
			return err
		}
	}
	// No node is to be left watching, or the next story would hear of its flush.
	for line := range strings.FieldsFuncSeq(story+"; a RESET; c RESET", func(r rune) bool { return r == ';' || r == '\n' }) {
		who, words, _ := strings.Cut(strings.TrimSpace(line), " ")
		// After a command with a plus, nothing is to come before the next.
		words, joined := strings.CutPrefix(words, "+")
		i := who[0] - 'a'
		err := errors.Join(got[i].say(ctx, strings.Replace(words, "ID", ids[0], 1)), want[i].say(ctx, strings.Replace(words, "ID", ids[1], 1)))
		for j := 0; j < len(got) && err == nil && !joined; j++ {
			err = got[j].catchUpWith(ctx, &want[j])
		}
		if err != nil {
			return fmt.Errorf("after %s: %w", line, err)
		}
	}
	return nil
}

// cacher keeps all that a client has been sent.
type cacher struct {
	resptest.Client
	replies, invalidations []string
	inTransaction          bool
}

func (c *cacher) say(ctx context.Context, words string) error {
	reply, err := c.ask(ctx, words)
	if c.inTransaction = words == "MULTI" || c.inTransaction && words != "EXEC"; !strings.HasPrefix(words, "HELLO") {
		c.replies = append(c.replies, reply.String())
	}
	return err
}

func (c *cacher) ask(ctx context.Context, words string) (resptest.Reply, error) {
	replies, err := c.Exchange(ctx, []byte(words+"\r\n"), 1)
	r := replies[0]
	for ; err == nil && len(r.Items) > 1 && slices.Contains([]string{"invalidate", "message"}, string(r.Items[0].Text)); r, err = c.Read() {
		c.invalidations = append(c.invalidations, r.String())
	}
	return r, err
}

func (c *cacher) catchUpWith(ctx context.Context, want *cacher) error {
	if !slices.Equal(c.replies, want.replies) {
		return fmt.Errorf("got %s, want %s", c.replies[len(c.replies)-1], want.replies[len(want.replies)-1])
	}
	if c.inTransaction {
		return nil
	}
	_, err := want.ask(ctx, "PING")
	for deadline := time.Now().Add(20 * time.Second); err == nil; time.Sleep(200 * time.Microsecond) {
		if _, err = c.ask(ctx, "PING"); slices.Equal(c.invalidations, want.invalidations) {
			break
		}
		if time.Now().After(deadline) || len(c.invalidations) >= len(want.invalidations) {
			return fmt.Errorf("told of %s, want %s", c.invalidations, want.invalidations)
		}
	}
	return err
}
