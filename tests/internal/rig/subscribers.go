package rig

import (
	"context"
	"net/url"
)

// Subscribers counts the subscriptions at this server that match a subject.
func (s *NATSServer) Subscribers(ctx context.Context, subject string) (int, error) {
	type report struct {
		Matching []struct{} `json:"subscriptions_list"`
	}
	r, err := getJSON[report](ctx, s.Monitor, "/subsz?subs=1&test="+url.QueryEscape(subject))
	return len(r.Matching), err
}
