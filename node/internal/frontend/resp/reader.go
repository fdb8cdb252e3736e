// Package resp reads the commands and writes the replies of the Redis protocol.
package resp

import (
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/pushgrid/pushgrid/node/internal/command/resolve"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

// The errors of Next after which reading may go on.
var (
	// ErrIncomplete means that the buffer holds no whole command: call Fill.
	ErrIncomplete = errors.New("incomplete command")
	// ErrArgTooLarge and ErrCommandTooLarge stand for a command that was skipped.
	ErrArgTooLarge     = errors.New("argument too large")
	ErrCommandTooLarge = errors.New("command too large")
)

// ProtocolError means that the start of the next command can no longer be found.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

// Limits bounds one command.
type Limits struct {
	// Args is the number of arguments, ArgSize the bytes of one and Size those of all.
	Args, ArgSize, Size int
	// Unauthenticated makes it a ProtocolError to declare too many arguments or too
	// large a one. Otherwise the command is read to its end without being kept, so
	// that a client which is still writing it gets to read why it was refused.
	Unauthenticated bool
}

const (
	maxLine = 64 << 10
	// maxBulk is the longest argument that Redis takes for anything but garbage.
	maxBulk = 512 << 20
)

// Reader parses commands in place, without allocating. It never waits except in
// Fill, so its caller knows when it has seen all that the client has sent so far.
type Reader struct {
	Limits Limits

	input
	// searched is how many bytes after pos are known not to end the line.
	searched int
	// left is how many arguments are still to come. If the header of the next has
	// been parsed, body is how many of its bytes are, the line end included.
	left, body int
	size       int
	spans      []span
	// skipping is why the command is being dropped, or nil.
	skipping error
	args     [][]byte
}

// span places an argument within its command, which Fill may move.
type span struct{ from, to int32 }

// NewReader returns a Reader of src, which takes all but a small buffer from account.
func NewReader(src io.Reader, limits Limits, account *budget.Account) *Reader {
	r := &Reader{Limits: limits, input: input{src: src, account: account}}
	r.moveTo(minBuffer)
	return r
}

// Next returns the next buffered command, which has at least one argument. The
// list is valid until the next call, and the bytes until Fill.
func (r *Reader) Next() ([][]byte, error) {
	r.args = r.args[:0]
	for len(r.args) == 0 {
		var err error
		switch {
		case r.left > 0:
			err = r.arguments()
		case r.pos == len(r.buf):
			err = ErrIncomplete
		case r.buf[r.pos] == '*':
			err = r.arrayHeader()
		default:
			err = r.inline()
		}
		if r.left == 0 || r.skipping != nil {
			r.start = r.pos
		}
		if err != nil {
			return nil, err
		}
	}
	return r.args, nil
}

// line takes the bytes before the next line feed.
func (r *Reader) line(tooBig ProtocolError) ([]byte, error) {
	rest := r.buf[r.pos:min(len(r.buf), r.pos+maxLine+1)]
	n := bytes.IndexByte(rest[r.searched:], '\n')
	if n < 0 {
		if r.searched = len(rest); len(rest) > maxLine {
			return nil, tooBig
		}
		return nil, ErrIncomplete
	}
	n += r.searched
	r.pos, r.searched = r.pos+n+1, 0
	return rest[:n], nil
}

// length reads the number between a header's type byte and its carriage return.
func length(header []byte) (int64, bool) {
	if len(header) < 2 || header[len(header)-1] != '\r' {
		return 0, false
	}
	return resolve.ParseInt(header[1 : len(header)-1])
}

func (r *Reader) inline() (err error) {
	line, err := r.line("too big inline request")
	if err == nil {
		r.args, err = splitInline(r.args, line)
	}
	return err
}

func (r *Reader) arrayHeader() error {
	header, err := r.line("too big mbulk count string")
	if err != nil {
		return err
	}
	n, ok := length(header)
	switch {
	case !ok || n > math.MaxInt32:
		return ProtocolError("invalid multibulk length")
	case n > int64(r.Limits.Args) && r.Limits.Unauthenticated:
		return ProtocolError("unauthenticated multibulk length")
	case n > int64(r.Limits.Args):
		r.skipping = ErrCommandTooLarge
	}
	r.left, r.size, r.spans = int(max(n, 0)), 0, r.spans[:0]
	return nil
}

func (r *Reader) bulkHeader() error {
	if r.pos < len(r.buf) && r.buf[r.pos] != '$' {
		return ProtocolError("expected '$', got '" + string(r.buf[r.pos:r.pos+1]) + "'")
	}
	header, err := r.line("too big bulk count string")
	if err != nil {
		return err
	}
	n, ok := length(header)
	switch {
	case !ok || n < 0 || n > maxBulk:
		return ProtocolError("invalid bulk length")
	case int(n) > r.Limits.ArgSize && r.Limits.Unauthenticated:
		return ProtocolError("unauthenticated bulk length")
	case r.skipping != nil:
	case int(n) > r.Limits.ArgSize:
		r.skipping = ErrArgTooLarge
	case r.size+int(n) > r.Limits.Size:
		r.skipping = ErrCommandTooLarge
	default:
		r.size += int(n)
	}
	r.body = int(n) + len("\r\n")
	return nil
}

// arguments parses as much of an array as is buffered, and fills args at its end.
func (r *Reader) arguments() error {
	for ; r.left > 0; r.left-- {
		if r.body == 0 {
			if err := r.bulkHeader(); err != nil {
				return err
			}
		}
		end := r.pos + r.body
		switch {
		case end > len(r.buf):
			if r.skipping != nil {
				r.pos, r.body = len(r.buf), end-len(r.buf)
			}
			return ErrIncomplete
		case r.skipping != nil:
		case r.buf[end-2] != '\r' || r.buf[end-1] != '\n':
			return ProtocolError("invalid CRLF in request")
		default:
			r.spans = append(r.spans, span{int32(r.pos - r.start), int32(end - 2 - r.start)})
		}
		r.pos, r.body = end, 0
	}
	if err := r.skipping; err != nil {
		r.skipping = nil
		return err
	}
	command := r.buf[r.start:]
	for _, s := range r.spans {
		r.args = append(r.args, command[s.from:s.to:s.to])
	}
	return nil
}
