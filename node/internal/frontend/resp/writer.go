package resp

import (
	"io"
	"strconv"

	"github.com/pushgrid/pushgrid/bus/buffer"
	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

const (
	// So many bytes of replies may wait for the end of their batch: ownOutput always,
	// and busyOutput if the account has that to spare.
	ownOutput  = 8 << 10
	busyOutput = 128 << 10
	// framing is the room for a header, or a line's end.
	framing = 32
)

// Writer encodes replies. It sends them on Flush, or sooner if they are many, and
// so blocks while the client does not read. After an error it sends nothing more.
type Writer struct {
	// Protocol is the version to speak, 2 or 3.
	Protocol int

	dst     io.Writer
	account *budget.Account
	// buf lies in loan if there is one, and otherwise in own.
	buf, own []byte
	loan     *buffer.Buffer
	err      error
}

// NewWriter returns a Writer to dst that speaks version 2.
func NewWriter(dst io.Writer, account *budget.Account) *Writer {
	return &Writer{dst: dst, account: account, Protocol: 2}
}

// Flush sends what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	if w.drain(); w.loan != nil {
		w.loan.Return()
		w.account.Give(busyOutput)
		w.buf, w.loan = w.own, nil
	}
	return w.err
}

func (w *Writer) drain() {
	w.send(w.buf)
	w.buf = w.buf[:0]
}

// makeRoom lets the buffer take size bytes, or else empties it and reports false.
func (w *Writer) makeRoom(size int) bool {
	size += framing
	if w.loan == nil && len(w.buf)+size > ownOutput && size <= busyOutput && w.account.TakeIfSpare(busyOutput) {
		w.loan = buffer.Borrow(busyOutput)
		w.own, w.buf = w.buf[:0], append(w.loan.Bytes, w.buf...)
	}
	limit := ownOutput
	if w.loan != nil {
		limit = busyOutput
	}
	if len(w.buf)+size > limit {
		w.drain()
	}
	return size <= limit
}

func (w *Writer) send(p []byte) {
	if w.err == nil && len(p) > 0 {
		_, w.err = w.dst.Write(p)
	}
}

func (w *Writer) endLine() {
	if w.buf = append(w.buf, '\r', '\n'); len(w.buf) > ownOutput-framing {
		w.makeRoom(0)
	}
}

func (w *Writer) header(kind byte, n int64) {
	w.buf = strconv.AppendInt(append(w.buf, kind), n, 10)
	w.endLine()
}

// oneLine writes text with spaces for its line breaks, which would end the reply
// early and pass the rest off as another.
func (w *Writer) oneLine(kind byte, text []byte) {
	w.makeRoom(len(text))
	w.buf = append(w.buf, kind)
	for _, c := range text {
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.buf = append(w.buf, c)
	}
	w.endLine()
}

// Write encodes v.
func (w *Writer) Write(v reply.Value) {
	switch v.Kind {
	case reply.KindNull:
		w.null('$')
	case reply.KindNullArray:
		w.null('*')
	case reply.KindInt:
		w.header(':', v.Int)
	case reply.KindBulk:
		w.bulk(v.Bytes)
	case reply.KindText:
		w.text(v.Bytes)
	case reply.KindStatus:
		w.oneLine('+', v.Bytes)
	case reply.KindError:
		w.oneLine('-', v.Bytes)
	case reply.KindArray, reply.KindSet, reply.KindMap:
		w.aggregate(v.Kind, v.Items)
	case reply.KindPairs, reply.KindNamed:
		w.Write(v.In(w.Protocol))
	default:
		w.typed(v)
	}
}

// typed writes the kinds that version 2 of the protocol has to give as strings or integers.
func (w *Writer) typed(v reply.Value) {
	const format = len("txt:")
	switch old := w.Protocol == 2; {
	case v.Kind == reply.KindBool && old:
		w.header(':', v.Int)
	case v.Kind == reply.KindBool && v.Int == 0:
		w.oneLine('#', []byte("f"))
	case v.Kind == reply.KindBool:
		w.oneLine('#', []byte("t"))
	case v.Kind == reply.KindVerbatim && old:
		w.bulk(v.Bytes[min(format, len(v.Bytes)):])
	case v.Kind == reply.KindVerbatim:
		w.header('=', int64(len(v.Bytes)))
		w.body(v.Bytes)
	case old:
		w.bulk(v.Bytes)
	case v.Kind == reply.KindDouble:
		w.oneLine(',', v.Bytes)
	default:
		w.oneLine('(', v.Bytes)
	}
}

func (w *Writer) bulk(p []byte) {
	w.header('$', int64(len(p)))
	w.body(p)
}

// body sends a large string without copying it.
func (w *Writer) body(p []byte) {
	if w.makeRoom(len(p)) {
		w.buf = append(w.buf, p...)
	} else {
		w.send(p)
	}
	w.endLine()
}

func (w *Writer) text(text []byte) {
	if w.Protocol == 2 {
		w.bulk(text)
		return
	}
	const format = "txt:"
	w.header('=', int64(len(format)+len(text)))
	w.buf = append(w.buf, format...)
	w.body(text)
}

func (w *Writer) null(kind byte) {
	if w.Protocol == 2 {
		w.header(kind, -1)
	} else {
		w.oneLine('_', nil)
	}
}

func (w *Writer) aggregate(kind reply.Kind, items []reply.Value) {
	switch n := int64(len(items)); {
	case kind == reply.KindArray || w.Protocol == 2:
		w.header('*', n)
	case kind == reply.KindSet:
		w.header('~', n)
	default:
		w.header('%', n/2)
	}
	for i := range items {
		w.Write(items[i])
	}
}
