package rig

import "context"

// Published returns the bytes that have been published so far, by the server's own count.
func (s *NATSServer) Published(ctx context.Context) (int64, error) {
	counters, err := getJSON[struct {
		InBytes int64 `json:"in_bytes"`
	}](ctx, s.Monitor, "/varz")
	return counters.InBytes, err
}
