package bus

import (
	"errors"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Error codes of the JetStream API for which the client library has no name.
const (
	codeNoPeers               jetstream.ErrorCode = 10005
	codeNotLeader             jetstream.ErrorCode = 10009
	codeInsufficientResources jetstream.ErrorCode = 10023
	codeNotClustered          jetstream.ErrorCode = 10074
	codeStreamOffline         jetstream.ErrorCode = 10118
	codeNoTierForReplicas     jetstream.ErrorCode = 10120
	codeWriteInFlight         jetstream.ErrorCode = 10164
)

// refusedWith reports whether err is JetStream's refusal with one of the codes.
func refusedWith(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// peersAway tells a cluster whose servers are down, or not yet heard from since
// a restart, from one that is too small. Both have the code codeNoPeers.
func peersAway(refusal *jetstream.APIError) bool {
	return strings.Contains(refusal.Description, "offline") || strings.Contains(refusal.Description, "miscellaneous")
}
