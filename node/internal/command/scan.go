package command

import (
	"bytes"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
)

// maxScanCount is the largest page of a scan, and the one that KEYS uses.
const maxScanCount = 100_000

// scanOptions are those of SCAN, HSCAN, SSCAN and ZSCAN.
type scanOptions struct {
	pattern []byte
	count   int
	// only is the type of the keys that SCAN lists, or kv.Types for all.
	only kv.Type
	// bare leaves out values or scores.
	bare bool
}

var matchAll = []byte("*")

func cursorArg(arg []byte) (uint64, error) {
	cursor, ok := parseUint(arg)
	if !ok {
		return 0, Refusal("ERR invalid cursor")
	}
	return cursor, nil
}

// parseScanOptions reads the arguments after the cursor of the named command.
func parseScanOptions(name string, args [][]byte) (o scanOptions, err error) {
	o = scanOptions{pattern: matchAll, count: 10, only: kv.Types}
	for i := 0; i < len(args) && err == nil; i++ {
		switch word := args[i]; {
		case IsWord(word, "novalues"):
			if o.bare = true; name != "hscan" {
				err = Refusal("ERR NOVALUES option can only be used in HSCAN")
			}
		case IsWord(word, "noscores"):
			if o.bare = true; name != "zscan" {
				err = Refusal("ERR NOSCORES option can only be used in ZSCAN")
			}
		case i+1 == len(args):
			err = ErrSyntax
		default:
			i++
			err = o.set(name, word, args[i])
		}
	}
	return o, err
}

func (o *scanOptions) set(name string, option, value []byte) (err error) {
	switch {
	case IsWord(option, "match"):
		o.pattern = value
	case IsWord(option, "count"):
		var count int64
		if count, err = intArg(value); err == nil && count < 1 {
			err = ErrSyntax
		}
		o.count = int(min(count, maxScanCount))
	case IsWord(option, "type") && name == "scan":
		o.only, err = typeNamed(value)
	default:
		err = ErrSyntax
	}
	return err
}

func typeNamed(name []byte) (kv.Type, error) {
	for t := range kv.Types {
		if IsWord(name, t.String()) {
			return t, nil
		}
	}
	return 0, Refusef("ERR unknown type name '%s'", Excerpt(name))
}

func scanReply(next uint64, items []reply.Value) reply.Value {
	return reply.Array(reply.Bulk(strconv.AppendUint(nil, next, 10)), reply.Array(items...))
}

// A memberPage collects the reply of HSCAN, SSCAN or ZSCAN.
type memberPage struct {
	scanOptions
	keys *resolve.Keys
	// glob is nil if all members match.
	glob  *kv.Glob
	items []reply.Value
}

// add adds member if it matches, and reports whether its value or score is to follow.
func (p *memberPage) add(member []byte) bool {
	if p.glob != nil {
		// Matching reads the member once for every 64 bytes of the pattern.
		if p.keys.Spend(len(p.pattern) / 64 * len(member)); !p.glob.Match(member) {
			return false
		}
	}
	p.items = append(p.items, reply.Bulk(member))
	return !p.bare
}

// scanning returns the named scan of the collections that open gives. fill fills a page from
// a cursor on, and returns the next.
func scanning[C sized](name string, open opener[C], fill func(c C, cursor uint64, page *memberPage) uint64) Evaluator {
	return func(k *resolve.Keys, args [][]byte) (reply.Value, error) {
		cursor, err := cursorArg(args[2])
		if err != nil {
			return reply.Null, err
		}
		c, err := open(k, args[1])
		if err != nil || c.Len() == 0 {
			return scanReply(0, nil), err
		}
		page := memberPage{keys: k}
		switch page.scanOptions, err = parseScanOptions(name, args[3:]); {
		case err != nil:
			return reply.Null, err
		case len(page.pattern) > kv.MaxKeySize:
			return reply.Null, Refusal("ERR the pattern is larger than 64 KiB")
		case !bytes.Equal(page.pattern, matchAll):
			page.glob = kv.NewGlob(page.pattern)
		}
		next := fill(c, cursor, &page)
		return scanReply(next, page.items), nil
	}
}
