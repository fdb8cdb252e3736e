package backup

import (
	"context"
	"errors"
	"fmt"

	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const skipBroken = "a collection of which the file lacks parts"

// framing passes on the entries of a file, and finds the lines that are missing: by the
// trailers' counts, and the numbers of parts. Several exports may follow one another.
type framing struct {
	to        Sink
	partial   bool
	any, open bool
	entries   int64
	parts     sequence
	// broken is the collection whose remaining parts are passed over.
	broken jsonkv.Entry
}

// take handles a line, whose entry is e unless it is a header or a trailer. Errors that are
// the fault of the file go through bad.
func (f *framing) take(ctx context.Context, l *line, e *Entry, bad func(error) error) error {
	if f.any = true; f.parts.next != 0 && !f.parts.expects(e, l.Part) {
		if err := f.breakOff(ctx, bad); err != nil {
			return err
		}
	}
	var missing error
	switch {
	case l.Continued && l.Format != 0:
	case l.Format != 0:
		if f.open {
			missing = errors.New("a second export starts before the first one's trailer")
		}
		f.open, f.entries = true, 0
	case l.End:
		if l.Entries != f.entries {
			missing = fmt.Errorf("its trailer counts %d entries, but %d come before it", l.Entries, f.entries)
		}
		f.open, f.entries = false, 0
	case f.parts.next == 0 && l.Part > 1:
		missing = fmt.Errorf("part %d of key %.80q comes without part %d", l.Part, e.Key, l.Part-1)
		f.noteBroken(e.Entry)
	default:
		if err := f.parts.take(e, l.Part); err != nil {
			return bad(err)
		}
		if !e.More && !e.Abandoned {
			f.entries++
		}
		return f.to.Add(ctx, *e)
	}
	if missing == nil || f.partial {
		return nil
	}
	return bad(fmt.Errorf("%w: %w", ErrIncomplete, missing))
}

// breakOff gives up the collection whose next part is due, if there is one.
func (f *framing) breakOff(ctx context.Context, bad func(error) error) error {
	open := f.parts.open
	switch {
	case f.parts.next == 0:
		return nil
	case !f.partial:
		return bad(fmt.Errorf("%w: part %d of key %.80q is missing", ErrIncomplete, f.parts.next, open.Key))
	}
	f.parts.next = 0
	f.noteBroken(open.Entry)
	return f.to.Add(ctx, Entry{Entry: open.Entry, Type: open.Type, Abandoned: true})
}

func (f *framing) noteBroken(e jsonkv.Entry) {
	if f.broken.Key == nil || f.broken.DB != e.DB || string(f.broken.Key) != string(e.Key) {
		f.to.Skip(skipBroken, 1)
	}
	f.broken = e
}
