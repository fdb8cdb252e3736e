package kv

// StoredSize returns the bytes that an entry from ScanSizes takes in one copy of its segment:
// those of its key, and of its value or members as they are stored.
func (e Entry) StoredSize() int64 {
	encoded := varints(e.Value)
	return int64(len(e.Key)) + int64(encoded.next())
}
