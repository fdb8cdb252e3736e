package cli

import (
	"bufio"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// raw is an argument's exact bytes. Kong's own strings replace what is not UTF-8.
type raw string

// Decode implements kong.MapperValue.
func (r *raw) Decode(ctx *kong.DecodeContext) error {
	token, err := ctx.Scan.PopValue("text")
	if err == nil {
		*r = raw(token.String())
	}
	return err
}

// keyForm says where keys are, and how they are written on the command line.
type keyForm struct {
	database
	Base64 bool `name:"base64" help:"The key is given in base64, so it can hold any bytes."`
}

func (f keyForm) decode(key raw) (string, error) {
	if !f.Base64 {
		return string(key), nil
	}
	decoded, err := base64.StdEncoding.DecodeString(string(key))
	if err != nil {
		return "", badInput("the key %.80q: %w", key, err)
	}
	return string(decoded), nil
}

// oneKey is the argument of a command about one key.
type oneKey struct {
	Key raw `arg:"" help:"The key. Put -- before one that starts with a hyphen."`
	keyForm
}

// run runs the operation that op makes of the key.
func (k oneKey) run(ctx context.Context, s *session, op func(key string) client.Op) (client.Result, error) {
	key, err := k.decode(k.Key)
	if err != nil {
		return client.Result{}, err
	}
	c, err := k.keyspace(ctx, s)
	if err != nil {
		return client.Result{}, err
	}
	r := c.Run(ctx, op(key))
	if r.Err != nil {
		return r, fmt.Errorf("%.80q: %w", key, r.Err)
	}
	return r, nil
}

// ifVersion is the condition that every write takes.
type ifVersion struct {
	IfVersion *uint64 `placeholder:"VERSION" help:"Only if the key has this version; an absent key has 0."`
}

func (f ifVersion) options(others ...client.Option) []client.Option {
	if f.IfVersion != nil {
		return append(others, client.IfVersion(*f.IfVersion))
	}
	return others
}

func entryJSON(e client.Entry, withValue bool) jsonkv.Entry {
	j := jsonkv.Entry{Key: []byte(e.Key), Version: e.Version, Deadline: jsonkv.Millis(e.Deadline)}
	if withValue {
		j.Value = jsonkv.Present(e.Value)
	}
	return j
}

type getCommand struct{ oneKey }

// Run writes the value's exact bytes, unless a person is reading.
func (c *getCommand) Run(ctx context.Context, s *session) error {
	r, err := c.run(ctx, s, client.Get)
	switch {
	case err != nil:
	case s.JSON:
		err = writeJSON(s.Out, entryJSON(r.Entry, true))
	case isTerminal(s.Out):
		_, err = fmt.Fprintln(s.Out, inert(strings.TrimSuffix(string(r.Value), "\n")))
	default:
		_, err = s.Out.Write(r.Value)
	}
	return err
}

type putCommand struct {
	oneKey
	Value    *raw          `arg:"" optional:"" help:"The value. Without one, standard input is read."`
	TTL      time.Duration `name:"ttl" xor:"ttl" placeholder:"DURATION" help:"Expire the key after this long, such as 90s or 12h."`
	KeepTTL  bool          `name:"keep-ttl" xor:"ttl" help:"Leave the key's deadline as it is."`
	IfAbsent bool          `help:"Only if the key does not exist."`
	ifVersion
}

func (c *putCommand) Run(ctx context.Context, s *session) error {
	value, err := c.value(ctx, s)
	if err != nil {
		return err
	}
	options := c.options(client.TTL(c.TTL))
	if c.KeepTTL {
		options = append(options, client.KeepTTL())
	}
	if c.IfAbsent {
		options = append(options, client.IfAbsent())
	}
	r, err := c.run(ctx, s, func(key string) client.Op { return client.Put(key, value, options...) })
	if err != nil {
		return err
	}
	return showLine(s, entryJSON(r.Entry, false), "%d", r.Version)
}

func (c *putCommand) value(ctx context.Context, s *session) ([]byte, error) {
	if c.Value != nil {
		return []byte(*c.Value), nil
	}
	if isTerminal(s.In) {
		return nil, badInput("give the value as an argument, or on standard input")
	}
	return io.ReadAll(io.LimitReader(s.input(ctx), kv.MaxValueSize+1)) // the client refuses the byte too many
}

type delCommand struct {
	Keys  []raw `arg:"" optional:"" name:"key" help:"The keys. It is no error if one does not exist."`
	Match *raw  `placeholder:"GLOB" help:"Remove all keys that match instead, after confirmation."`
	keyForm
	ifVersion
	consent
}

func (c *delCommand) Run(ctx context.Context, s *session) error {
	remove := c.deleteKeys
	if c.Match != nil {
		remove = c.deleteMatches
	}
	var result deletion
	if err := remove(ctx, s, &result); err != nil {
		return err
	}
	return showLine(s, result, "%d", result.Deleted)
}

func (c *delCommand) deleteKeys(ctx context.Context, s *session, d *deletion) error {
	switch {
	case len(c.Keys) == 0:
		return badInput("give the keys, or a pattern with --match")
	case c.IfVersion != nil && len(c.Keys) > 1:
		return badInput("--if-version goes with one key")
	}
	ops := make([]client.Op, len(c.Keys))
	for i, arg := range c.Keys {
		key, err := c.decode(arg)
		if err != nil {
			return err
		}
		ops[i] = client.Delete(key, c.options()...)
	}
	grid, err := c.keyspace(ctx, s)
	if err != nil {
		return err
	}
	return d.run(ctx, grid, ops)
}

type incrCommand struct {
	oneKey
	By  int64         `default:"1" help:"The amount to add. Write a negative one as --by=-5."`
	TTL time.Duration `name:"ttl" placeholder:"DURATION" help:"Expire the key after this long."`
	ifVersion
}

func (c *incrCommand) Run(ctx context.Context, s *session) error {
	r, err := c.run(ctx, s, func(key string) client.Op { return client.Increment(key, c.By, c.options(client.TTL(c.TTL))...) })
	if err != nil {
		return err
	}
	r.Value = fmt.Append(nil, r.Sum)
	return showLine(s, entryJSON(r.Entry, true), "%d", r.Sum)
}

type expireCommand struct {
	oneKey
	TTL string `arg:"" name:"ttl" help:"A duration such as 90s or 12h, or none."`
	ifVersion
}

func (c *expireCommand) Run(ctx context.Context, s *session) error {
	op := func(key string) client.Op { return client.Persist(key, c.options()...) }
	if c.TTL != "none" {
		ttl, err := time.ParseDuration(c.TTL)
		if err != nil {
			return badInput("%w", err)
		}
		op = func(key string) client.Op { return client.Expire(key, ttl, c.options()...) }
	}
	r, err := c.run(ctx, s, op)
	if err != nil {
		return err
	}
	return showLine(s, entryJSON(r.Entry, false), "%d", r.Version)
}

type scanCommand struct {
	database
	Pattern raw  `arg:"" optional:"" help:"A glob such as 'user:*'. Without one, all keys are listed."`
	Values  bool `help:"Print each value too, after a tab."`
	Limit   uint `placeholder:"N" help:"Stop after so many keys."`
}

func (c *scanCommand) Run(ctx context.Context, s *session) error {
	grid, err := c.keyspace(ctx, s)
	if err != nil {
		return err
	}
	scan := grid.Keys
	if c.Values {
		scan = grid.Scan
	}
	out, listed := bufio.NewWriter(s.Out), uint(0)
	defer out.Flush() // what came before an error
	for e, err := range scan(ctx, string(c.Pattern)) {
		switch {
		case err != nil:
			return fmt.Errorf("the scan is incomplete: %w", err)
		case s.JSON:
			err = writeJSON(out, entryJSON(e, c.Values))
		case c.Values:
			_, err = fmt.Fprintf(out, "%s\t%s\n", quoted(e.Key), quoted(string(e.Value)))
		default:
			_, err = fmt.Fprintln(out, quoted(e.Key))
		}
		if listed++; err != nil || listed == c.Limit {
			break // Flush returns the error.
		}
	}
	return out.Flush()
}
