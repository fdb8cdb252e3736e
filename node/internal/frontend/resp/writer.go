package resp

import (
	"io"
	"strconv"
)

// flushAt is how many bytes of replies may wait for the end of their batch.
const flushAt = 128 << 10

// Writer encodes replies. It sends them on Flush, or sooner if they are many, and
// so blocks while the client does not read. After an error it sends nothing more.
type Writer struct {
	// Protocol is the version to speak, 2 or 3.
	Protocol int

	dst io.Writer
	buf []byte
	err error
}

// NewWriter returns a Writer to dst that speaks version 2.
func NewWriter(dst io.Writer) *Writer { return &Writer{dst: dst, Protocol: 2} }

// Flush sends what is buffered, and returns the first error of any write.
func (w *Writer) Flush() error {
	w.send(w.buf)
	w.buf = w.buf[:0]
	return w.err
}

func (w *Writer) send(p []byte) {
	if w.err == nil && len(p) > 0 {
		_, w.err = w.dst.Write(p)
	}
}

func (w *Writer) endLine() {
	if w.buf = append(w.buf, '\r', '\n'); len(w.buf) >= flushAt {
		_ = w.Flush() // the error is kept for the next Flush
	}
}

func (w *Writer) header(kind byte, n int64) {
	w.buf = strconv.AppendInt(append(w.buf, kind), n, 10)
	w.endLine()
}

// oneLine writes text with spaces for its line breaks, which would end the reply
// early and pass the rest off as another.
func (w *Writer) oneLine(kind byte, text string) {
	w.buf = append(w.buf, kind)
	for _, c := range []byte(text) {
		if c == '\r' || c == '\n' {
			c = ' '
		}
		w.buf = append(w.buf, c)
	}
	w.endLine()
}

// Status writes a simple string.
func (w *Writer) Status(text string) { w.oneLine('+', text) }

// OK writes the status OK.
func (w *Writer) OK() { w.Status("OK") }

// Error writes an error, whose first word is its code.
func (w *Writer) Error(text string) { w.oneLine('-', text) }

// Int writes an integer.
func (w *Writer) Int(n int64) { w.header(':', n) }

// Bulk writes a string of any bytes. A large one is sent without being copied.
func (w *Writer) Bulk(p []byte) {
	w.header('$', int64(len(p)))
	if len(p) >= flushAt {
		_ = w.Flush() // the error is kept for the next Flush
		w.send(p)
	} else {
		w.buf = append(w.buf, p...)
	}
	w.endLine()
}

// String is Bulk for each of texts.
func (w *Writer) String(texts ...string) {
	for _, text := range texts {
		w.Bulk([]byte(text))
	}
}

// Text writes a report that a client should show as it is.
func (w *Writer) Text(text string) {
	if w.Protocol == 2 {
		w.String(text)
		return
	}
	const format = "txt:"
	w.header('=', int64(len(format)+len(text)))
	w.buf = append(append(w.buf, format...), text...)
	w.endLine()
}

// Null writes the absence of a string.
func (w *Writer) Null() { w.null('$') }

// NullArray writes the absence of an array.
func (w *Writer) NullArray() { w.null('*') }

func (w *Writer) null(kind byte) {
	if w.Protocol == 2 {
		w.header(kind, -1)
	} else {
		w.oneLine('_', "")
	}
}

// Array starts an array of n replies.
func (w *Writer) Array(n int) { w.header('*', int64(n)) }

// Set starts a set of n replies.
func (w *Writer) Set(n int) {
	if w.Protocol == 2 {
		w.Array(n)
	} else {
		w.header('~', int64(n))
	}
}

// Map starts a map of n pairs.
func (w *Writer) Map(n int) {
	if w.Protocol == 2 {
		w.Array(2 * n)
	} else {
		w.header('%', int64(n))
	}
}
