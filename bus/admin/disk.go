package admin

// Disk is a store's use of its file system, in bytes.
type Disk struct {
	// Used is what the store's data takes. Reserve is what it occupies beyond that, and
	// falls back on for deletes and restarts when the file system is full.
	Used    int64 `json:"used"`
	Reserve int64 `json:"reserve"`
	// Free is what the file system has left, and Room how much of that new data may take.
	Free int64 `json:"free"`
	Room int64 `json:"room"`
	// BlockingReads counts the pages that the node has read while all else waited. It
	// stays at 0 unless there is a bug.
	BlockingReads uint64 `json:"blocking_reads"`
}
