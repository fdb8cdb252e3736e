package resp

// BeginPush begins what the client has not asked for, and is followed by so many calls of
// Write or Bulk. Version 2 of the protocol has only an array for that.
func (w *Writer) BeginPush(kind string, items int) {
	marker := byte('>')
	if w.Protocol == 2 {
		marker = '*'
	}
	w.header(marker, int64(1+items))
	w.Bulk([]byte(kind))
}

// Bulk is a faster Write for a string.
func (w *Writer) Bulk(p []byte) { w.bulk(p) }
