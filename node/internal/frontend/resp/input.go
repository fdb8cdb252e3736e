package resp

import (
	"context"
	"io"
	"sync"

	"github.com/pushgrid/pushgrid/bus/buffer"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

// A buffer starts at minBuffer. It grows to busyBuffer for a client that fills it,
// and past that only while one command needs it. Up to ownBuffer it is not charged
// to the account, so that small commands never wait for it.
const (
	minBuffer  = 8 << 10
	ownBuffer  = 32 << 10
	busyBuffer = 256 << 10
)

// input is the bytes that a Reader has read.
type input struct {
	src io.Reader
	buf []byte
	// The command being parsed starts at start, and has been parsed up to pos.
	start, pos int
	// loan has buf, unless that is larger than busyBuffer.
	loan *buffer.Buffer

	account *budget.Account
	charged int
}

// Fill waits for more input, and for memory to hold it. It ends the life of every
// argument returned so far.
func (r *Reader) Fill(ctx context.Context) error {
	size, err := r.suitableSize(ctx)
	if err != nil {
		return err
	}
	r.resize(size)
	n, err := r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	if r.buf = r.buf[:len(r.buf)+n]; n > 0 {
		return nil
	}
	return err
}

// Shrink gives back what a client that has gone quiet does not need. Like Fill, it
// ends the life of arguments.
func (r *Reader) Shrink() {
	if unfinished := r.unfinished(); unfinished < busyBuffer && cap(r.buf) > ownBuffer {
		r.resize(min(cap(r.buf), buffer.Capacity(max(unfinished, minBuffer))))
		r.giveBeyond(cap(r.buf))
	}
}

// Buffered returns the bytes of input that are yet to be returned as commands, and the buffer's others.
func (r *Reader) Buffered() (unread, free int) {
	unread = len(r.buf) - r.start
	return unread, cap(r.buf) - unread
}

// unfinished returns the bytes that the command being parsed is known to need.
func (r *Reader) unfinished() int {
	if r.skipping != nil {
		return len(r.buf) - r.start
	}
	return max(len(r.buf), r.pos+r.body) - r.start
}

// suitableSize returns the size that the buffer should have, and has charged for it.
// A declared length alone never grows the buffer: the bytes must keep arriving.
func (r *Reader) suitableSize(ctx context.Context) (int, error) {
	size := cap(r.buf)
	switch {
	case len(r.buf)-r.start == size:
		// An argument is charged whole, or many clients could each wait with a part of theirs.
		whole := max(size+size/2, r.unfinished()+minBuffer)
		if whole <= busyBuffer {
			whole = buffer.Capacity(whole)
		}
		if whole > max(r.charged, ownBuffer) && !r.Limits.Unauthenticated {
			if err := r.account.Take(ctx, whole-r.charged); err != nil {
				return 0, err
			}
			r.charged = whole
		}
		return min(whole, 8*size), nil
	case len(r.buf) == size && size < busyBuffer && !r.Limits.Unauthenticated:
		if 2*size > max(r.charged, ownBuffer) {
			if !r.account.TakeIfSpare(2*size - r.charged) {
				return size, nil
			}
			r.charged = 2 * size
		}
		return 2 * size, nil
	case size > busyBuffer && r.unfinished() < busyBuffer:
		r.giveBeyond(busyBuffer)
		return busyBuffer, nil
	}
	return size, nil
}

func (in *input) giveBeyond(size int) {
	if size <= ownBuffer {
		size = 0
	}
	if in.charged > size {
		in.account.Give(in.charged - size)
		in.charged = size
	}
}

// resize moves the unfinished command to the front of a buffer of at least size bytes.
func (r *Reader) resize(size int) {
	if size != cap(r.buf) {
		r.moveTo(size)
		if r.args = nil; r.left == 0 {
			r.spans = nil
		}
	} else if r.start > 0 {
		r.buf = append(r.buf[:0], r.buf[r.start:]...)
	}
	r.pos, r.start = r.pos-r.start, 0
}

// largeBuffers spares a client that keeps sending large values a fresh buffer for
// each. Unlike those of package buffer, they are no larger than they had to be.
var largeBuffers sync.Pool

func (in *input) moveTo(size int) {
	old, oldLoan := in.buf, in.loan
	if size <= busyBuffer {
		in.loan = buffer.Borrow(size)
		in.buf = in.loan.Bytes
	} else if pooled, ok := largeBuffers.Get().(*[]byte); ok && size <= cap(*pooled) && cap(*pooled) <= in.charged+in.charged/8 {
		in.buf, in.loan = *pooled, nil
	} else {
		in.buf, in.loan = make([]byte, 0, size), nil
	}
	in.buf = append(in.buf[:0], old[in.start:]...)
	if oldLoan != nil {
		oldLoan.Return()
	} else if size < cap(old) {
		largeBuffers.Put(&old)
	}
}
