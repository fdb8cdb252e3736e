package admin

// Latency is a histogram of the calls that a node has taken from Redis and NATS API
// clients since it started. A call counts for as long as the pipelined batch it came in.
type Latency struct {
	Calls uint64 `json:"calls"`
	// Seconds is the sum of their times.
	Seconds float64 `json:"seconds"`
	// Counts[i] of the calls took longer than Bounds[i-1] seconds, and at most Bounds[i].
	// The last count has no bound.
	Bounds []float64 `json:"bounds"`
	Counts []uint64  `json:"counts"`
}
