package redis

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// maxScanCount is the largest page of SCAN, and the one that KEYS uses.
const maxScanCount = 100_000

// ownSegments returns the filter for commands on the whole grid. Cluster clients
// send those to every node and join the replies, so each must cover only its share.
func (c *conn) ownSegments() func(segment int) bool {
	if c.routes == nil {
		return nil
	}
	return c.routes.isOwn
}

// scanKeys returns a page of the keys that match pattern.
func (c *conn) scanKeys(pattern []byte, count int, cursor uint64) ([]kv.Entry, uint64, error) {
	opts := kv.ScanOptions{Pattern: pattern, Count: count, Only: c.ownSegments(), Density: &c.density}
	entries, next, err := kv.ScanPage(c.listener.ctx, c.listener.grid, opts, cursor)
	if len(pattern) == 0 { // which to the grid means no pattern
		entries = slices.DeleteFunc(entries, func(e kv.Entry) bool { return len(e.Key) > 0 })
	}
	return entries, next, err
}

func (c *conn) writeKeys(entries []kv.Entry) {
	c.out.Array(len(entries))
	for _, entry := range entries {
		c.out.Bulk(entry.Key)
	}
}

func (c *conn) scan(args [][]byte) error {
	cursor, err := strconv.ParseUint(string(args[1]), 10, 64)
	if err != nil {
		return refusal("ERR invalid cursor")
	}
	pattern, count, strings := []byte("*"), int64(10), true
	for option := range slices.Chunk(args[2:], 2) {
		switch {
		case len(option) < 2:
			return errSyntax
		case isWord(option[0], "match"):
			pattern = option[1]
		case isWord(option[0], "count"):
			if count, err = intArg(option[1]); err == nil && count < 1 {
				err = errSyntax
			}
		case isWord(option[0], "type"):
			strings, err = isStringType(option[1])
		default:
			return errSyntax
		}
		if err != nil {
			return err
		}
	}
	var entries []kv.Entry
	var next uint64
	if strings {
		if entries, next, err = c.scanKeys(pattern, int(min(count, maxScanCount)), cursor); err != nil {
			return err
		}
	}
	c.out.Array(2)
	c.out.String(strconv.FormatUint(next, 10))
	c.writeKeys(entries)
	return nil
}

func isStringType(name []byte) (bool, error) {
	for _, known := range []string{"string", "list", "set", "zset", "hash", "stream"} {
		if isWord(name, known) {
			return known == "string", nil
		}
	}
	return false, refusef("ERR unknown type name '%s'", excerpt(name))
}

func (c *conn) keys(args [][]byte) error {
	const framing = 16
	var all []kv.Entry
	for size, cursor := 0, uint64(0); ; {
		entries, next, err := c.scanKeys(args[1], maxScanCount, cursor)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			size += len(entry.Key) + framing
		}
		if size > kv.MaxCallSize {
			return errReplyTooLarge
		}
		if all, cursor = append(all, entries...), next; cursor == 0 {
			c.writeKeys(all)
			return nil
		}
	}
}

// randomKey scans from a random place, and from the start if it finds nothing there.
func (c *conn) randomKey([][]byte) error {
	cursor := rand.Uint64N(uint64(c.listener.grid.Segments()) * uint64(kv.End))
	for laps := 0; laps < 2; {
		entries, next, err := c.scanKeys([]byte("*"), 1, cursor)
		if err != nil {
			return err
		}
		if len(entries) > 0 {
			c.out.Bulk(entries[rand.IntN(len(entries))].Key)
			return nil
		}
		if cursor = next; cursor == 0 {
			laps++
		}
	}
	c.out.Null()
	return nil
}

func (c *conn) countKeys() (int64, error) {
	return kv.CountAll(c.listener.ctx, c.listener.grid, c.ownSegments())
}

func (c *conn) dbSize([][]byte) error {
	count, err := c.countKeys()
	if err == nil {
		c.out.Int(count)
	}
	return err
}

func (c *conn) flush(args [][]byte) error {
	if !isFlushMode(args[1:]) {
		return errSyntax
	}
	err := kv.ClearAll(c.listener.ctx, c.listener.grid, c.ownSegments())
	if err == nil {
		c.out.OK()
	}
	return err
}

func isFlushMode(options [][]byte) bool {
	return len(options) == 0 || len(options) == 1 && (isWord(options[0], "sync") || isWord(options[0], "async"))
}
