package redis

import (
	"slices"
	"strings"
	"time"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/frontend/tracking"
)

// A client's prefixes are tried on every change.
const maxPrefixes, maxPrefixSize = 1024, 1024

// tracked is a connection's CLIENT TRACKING. Its Client is nil while that is off.
type tracked struct {
	*tracking.Client
	trackingOptions
	// caching says that CLIENT CACHING has come for the next command, or the next transaction.
	caching bool
	// queuedReads are the keys that an open transaction is to read.
	queuedReads [][]byte
	// redirectBroken says that the client that was to get its invalidations has gone.
	redirectBroken bool
	// stalledAt, unless zero, is when the commands under way will have held up invalidations for too long.
	stalledAt time.Time
}

type trackingOptions struct {
	broadcast, optIn, optOut, noLoop bool
	redirect                         int64
	prefixes                         []string
}

func parseTracking(args [][]byte) (o trackingOptions, _ error) {
	for ; len(args) > 0; args = args[1:] {
		switch word := args[0]; {
		case command.IsWord(word, "bcast"):
			o.broadcast = true
		case command.IsWord(word, "optin"):
			o.optIn = true
		case command.IsWord(word, "optout"):
			o.optOut = true
		case command.IsWord(word, "noloop"):
			o.noLoop = true
		case command.IsWord(word, "prefix") && len(args) > 1:
			args = args[1:]
			o.prefixes = append(o.prefixes, string(args[0]))
		case !command.IsWord(word, "redirect") || len(args) == 1:
			return o, command.ErrSyntax
		case o.redirect != 0:
			return o, command.Refusal("ERR A client can only redirect to a single other client")
		default:
			args = args[1:]
			var ok bool
			if o.redirect, ok = resolve.ParseInt(args[0]); !ok {
				return o, command.Refusal("ERR value is not an integer or out of range")
			}
			if o.redirect == 0 {
				return o, errNoRedirectTarget
			}
		}
	}
	return o, nil
}

const errNoRedirectTarget = command.Refusal("ERR The client ID you want redirect to does not exist")

// check says why o may not follow the options that are in force, if it may not.
func (t *tracked) check(o trackingOptions) error {
	switch {
	case !o.broadcast && len(o.prefixes) > 0:
		return command.Refusal("ERR PREFIX option requires BCAST mode to be enabled")
	case t.Client != nil && o.broadcast != t.broadcast:
		return command.Refusal("ERR You can't switch BCAST mode on/off before disabling tracking for this client, and then re-enabling it with a different mode.")
	case o.broadcast && (o.optIn || o.optOut):
		return command.Refusal("ERR OPTIN and OPTOUT are not compatible with BCAST")
	case o.optIn && o.optOut:
		return command.Refusal("ERR You can't specify both OPTIN mode and OPTOUT mode")
	case o.optIn && t.optOut || o.optOut && t.optIn:
		return command.Refusal("ERR You can't switch OPTIN/OPTOUT mode before disabling tracking for this client, and then re-enabling it with a different mode.")
	case len(t.prefixes)+len(o.prefixes) > maxPrefixes || slices.ContainsFunc(o.prefixes, func(p string) bool { return len(p) > maxPrefixSize }):
		return command.Refusal("ERR a client may have 1,024 prefixes of 1 KiB")
	}
	const overlap = "ERR Prefix '%s' overlaps with %s prefix '%s'. Prefixes for a single client must not overlap."
	for i, p := range o.prefixes {
		overlaps := func(other string) bool { return strings.HasPrefix(p, other) || strings.HasPrefix(other, p) }
		if at := slices.IndexFunc(t.prefixes, overlaps); at >= 0 {
			return command.Refusef(overlap, p, "an existing", t.prefixes[at])
		}
		if at := slices.IndexFunc(o.prefixes[i+1:], overlaps); at >= 0 {
			return command.Refusef(overlap, p, "another provided", o.prefixes[i+1+at])
		}
	}
	return nil
}

func (c *conn) clientTracking(args [][]byte) (reply.Value, error) {
	o, err := parseTracking(args[3:])
	switch {
	case err != nil:
		return reply.Null, err
	case o.redirect != 0 && !c.listener.canRedirectTo(o.redirect):
		return reply.Null, errNoRedirectTarget
	case command.IsWord(args[2], "off"):
		c.stopTracking()
		return reply.OK, nil
	case !command.IsWord(args[2], "on"):
		return reply.Null, command.ErrSyntax
	case !c.layout.Transacts:
		return reply.Null, kv.NotApplied(kv.ErrOldFormat)
	}
	t := &c.tracked
	if err := t.check(o); err != nil {
		return reply.Null, err
	}
	if t.Client == nil {
		t.Client = c.listener.tracker.Open(c.listener.ctx, trackingOwner{c})
	}
	if o.broadcast && len(o.prefixes) == 0 && !slices.Contains(t.prefixes, "") {
		o.prefixes = []string{""}
	}
	for _, prefix := range o.prefixes {
		t.Broadcast(prefix)
	}
	o.prefixes = slices.Sorted(slices.Values(append(o.prefixes, t.prefixes...)))
	t.trackingOptions, t.NoLoop, t.redirectBroken = o, o.noLoop, false
	return reply.OK, nil
}

type trackingOwner struct{ *conn }

func (o trackingOwner) Wake() { o.sock.Wake() }

func (o trackingOwner) Reaches(db kv.Space) bool {
	user := o.user.Load()
	return user != nil && user.Reaches(db)
}

func (c *conn) stopTracking() {
	if c.tracked.Client != nil {
		c.tracked.Close()
		c.tracked = tracked{}
	}
}

// clientCaching joins the batch, since it comes before each read of a pipeline.
func (c *conn) clientCaching(_ *command.Plan, args [][]byte) (command.Replier, error) {
	switch t, yes, no := &c.tracked, command.IsWord(args[2], "yes"), command.IsWord(args[2], "no"); {
	case t.Client == nil:
		return nil, command.Refusal("ERR CLIENT CACHING can be called only when the client is in tracking mode with OPTIN or OPTOUT mode enabled")
	case !yes && !no:
		return nil, command.ErrSyntax
	case yes && !t.optIn:
		return nil, command.Refusal("ERR CLIENT CACHING YES is only valid when tracking is enabled in OPTIN mode.")
	case no && !t.optOut:
		return nil, command.Refusal("ERR CLIENT CACHING NO is only valid when tracking is enabled in OPTOUT mode.")
	}
	c.tracked.caching = true
	return replyOK, nil
}

func (c *conn) clientGetRedir([][]byte) (reply.Value, error) {
	if c.tracked.Client == nil {
		return reply.Int(-1), nil
	}
	return reply.Int(c.tracked.redirect), nil
}

func (c *conn) clientTrackingInfo(args [][]byte) (reply.Value, error) {
	t := &c.tracked
	var flags []reply.Value
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"on", t.Client != nil}, {"off", t.Client == nil}, {"bcast", t.broadcast}, {"optin", t.optIn}, {"caching-yes", t.optIn && t.caching},
		{"optout", t.optOut}, {"caching-no", t.optOut && t.caching}, {"noloop", t.noLoop}, {"broken_redirect", t.redirectBroken},
	} {
		if flag.set {
			flags = append(flags, reply.String(flag.name))
		}
	}
	redirect, err := c.clientGetRedir(args)
	return reply.Map(reply.String("flags"), reply.Set(flags...), reply.String("redirect"), redirect,
		reply.String("prefixes"), reply.Array(reply.Each(t.prefixes, reply.String)...)), err
}

// trackReads comes before a command is dispatched. A script counts as reading the keys that it declares.
func (c *conn) trackReads(cmd *command.Command, args [][]byte) {
	t := &c.tracked
	wanted := t.optIn == t.caching // With OPTOUT the word was NO.
	if wanted && (cmd.Is(command.Reads) || strings.HasPrefix(cmd.Name, "eval")) {
		for key := range cmd.Keys.In(args) {
			if c.tx.open {
				t.queuedReads = append(t.queuedReads, slices.Clone(key))
			} else {
				t.Read(key)
			}
		}
	}
	if cmd.Name == "exec" {
		for _, key := range t.queuedReads {
			t.Read(key)
		}
	}
}

// endTrackedCommand follows the dispatch of cmd, which may be nil.
func (c *conn) endTrackedCommand(cmd *command.Command) {
	if t := &c.tracked; !c.tx.open {
		t.queuedReads, t.caching = nil, t.caching && cmd != nil && strings.HasPrefix(cmd.Name, "client|")
	}
}
