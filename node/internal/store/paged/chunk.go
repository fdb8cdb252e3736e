package paged

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/store/paged/page"
)

// A chunk is its format and its first position, then for each page the last
// position that the page covers, a byte for its form, and the page in that form.
const (
	chunkFormat     = 1
	positionSize    = 4
	chunkHeaderSize = 1 + positionSize
	// imageOverhead bounds what a page takes in a chunk beyond its packed size.
	imageOverhead = 128
)

// The forms of a page.
const (
	asImage byte = iota
	asSlim
)

var errMalformedChunk = errors.New("malformed chunk")

func (c *segmentCopy) Export(dst []byte, from kv.Position, budget int) ([]byte, kv.Position) {
	// A chunk that is well short would share its frame with the next, and the receiver
	// could then keep neither where it arrives.
	least, limit := len(dst)+budget*5/8, int64(len(dst))+int64(budget)
	dst = binary.LittleEndian.AppendUint32(append(dst, chunkFormat), uint32(from))
	if c.table.empty() {
		return appendPage(dst, &page.Page{}, kv.End), kv.End
	}
	next := from
	for next < kv.End {
		x, end := c.table.find(next)
		if next > from && (len(dst) >= least && int64(len(dst))+x.size+imageOverhead > limit || !c.atHand(x)) {
			break
		}
		p := c.peek(x)
		if x.from() < next { // The page has merged with one that was sent before.
			positions := c.positions(p)
			rest := p.Select(func(i int) bool { return positions[i] >= from }, c.store.pool)
			p = &rest
		}
		dst, next = appendPage(dst, p, end), end
	}
	return dst, next
}

func appendPage(dst []byte, p *page.Page, end kv.Position) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(end-1))
	if p.Slims() {
		return p.AppendSlim(append(dst, asSlim))
	}
	return p.AppendImage(append(dst, asImage))
}

func (c *segmentCopy) Import(chunk []byte, buffer int) error {
	arrivals, err := c.decode(chunk)
	if err != nil {
		return err
	}
	if c.table.empty() {
		c.addExtent(0)
	}
	last, _ := c.table.find(kv.End - 1)
	if last.from() > c.imported || last.from() == c.imported && last.count > 0 {
		return errors.New("the copy already has entries at the chunk's positions")
	}
	slack, keep := c.store.slackIn(buffer, arrivals)
	var ring *resident
	for _, a := range arrivals {
		if last.from() < c.imported {
			last = c.addExtent(c.imported)
		}
		for _, space := range a.page.OtherSpaces() {
			c.table.countIn(space, +1)
		}
		if a.borrowed && !keep {
			a.page.Detach(c.store.pool)
		}
		if r := c.install(last, a.page); r != nil && a.borrowed && keep {
			ring = c.store.cache.borrow(r, ring, slack)
		}
		c.store.journal.count(last.size, 0)
		c.imported = a.end
	}
	c.store.cache.insertIfDue()
	return nil
}

// arrival is a page from a chunk, with the position after its last.
type arrival struct {
	page page.Page
	end  kv.Position
	// borrowed says that the page lies in the chunk.
	borrowed bool
}

func (c *segmentCopy) decode(chunk []byte) ([]arrival, error) {
	if len(chunk) <= chunkHeaderSize {
		return nil, errMalformedChunk
	}
	if chunk[0] != chunkFormat {
		return nil, fmt.Errorf("the chunk has format %d, and this version reads format %d", chunk[0], chunkFormat)
	}
	from := kv.Position(binary.LittleEndian.Uint32(chunk[1:]))
	if from != c.imported {
		return nil, fmt.Errorf("the chunk begins at position %d instead of %d", from, c.imported)
	}
	arrivals := make([]arrival, 0, min(len(chunk)/(maxInlineSize/2), insertPages)+1)
	for rest := chunk[chunkHeaderSize:]; len(rest) > 0; {
		if len(rest) <= positionSize {
			return nil, errMalformedChunk
		}
		a := arrival{end: kv.Position(binary.LittleEndian.Uint32(rest)) + 1}
		var err error
		switch form, body := rest[positionSize], rest[positionSize+1:]; form {
		case asImage:
			a.page, rest, err = page.CutImage(body)
			a.borrowed = true
		case asSlim:
			a.page, rest, err = page.CutSlim(body, c.store.hash, c.store.pool)
		default:
			err = page.ErrMalformed
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", errMalformedChunk, err)
		}
		if !c.plausible(from, &a) {
			return nil, fmt.Errorf("%w: a page is out of place", errMalformedChunk)
		}
		arrivals, from = append(arrivals, a), a.end
	}
	return arrivals, nil
}

// plausible checks a page's positions against one key, which exposes another
// grid's hash at a hundredth of the cost of checking all.
func (c *segmentCopy) plausible(from kv.Position, a *arrival) bool {
	if a.page.Len() == 0 {
		return from < a.end
	}
	pos := c.Position(a.page.At(0).Key())
	return from <= pos && pos < a.end
}
