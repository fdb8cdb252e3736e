package bus

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// Error codes of the JetStream API for which the client library has no name.
const (
	codeAccountFull           jetstream.ErrorCode = 10002
	codeNoPeers               jetstream.ErrorCode = 10005
	codeNotLeader             jetstream.ErrorCode = 10009
	codeInsufficientResources jetstream.ErrorCode = 10023
	codeTooManyConsumers      jetstream.ErrorCode = 10026
	codeTooManyStreams        jetstream.ErrorCode = 10027
	codeNoStorage             jetstream.ErrorCode = 10047
	codeMessageTooLarge       jetstream.ErrorCode = 10054
	codeSubjectsOverlap       jetstream.ErrorCode = 10065
	codeNotClustered          jetstream.ErrorCode = 10074
	codeStoreFailed           jetstream.ErrorCode = 10077
	codeSizeRequired          jetstream.ErrorCode = 10113
	codeStreamOffline         jetstream.ErrorCode = 10118
	codeNoTierForReplicas     jetstream.ErrorCode = 10120
	codeSizeTooLarge          jetstream.ErrorCode = 10122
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

func peersLackStorage(err error) bool {
	return refusedWith(err, codeNoPeers) && strings.Contains(err.Error(), "insufficient storage")
}

// OutOfStorage reports whether JetStream has refused to store something for lack of space.
func OutOfStorage(err error) bool {
	return refusedWith(err, codeAccountFull, codeInsufficientResources, codeNoStorage, codeStoreFailed) || peersLackStorage(err)
}

// Advice says what to change in NATS after a refusal of JetStream's. It is empty for other errors.
func Advice(err error) string {
	switch {
	case refusedWith(err, codeStoreFailed):
		return "raise the stream's limits with `nats stream edit`, or free disk space on its servers"
	case OutOfStorage(err):
		return "free JetStream storage, or raise the account's max_file or the servers' max_file_store"
	case refusedWith(err, codeTooManyConsumers):
		return "raise the max_consumers of the account or stream: each node and each observer takes one"
	case refusedWith(err, codeTooManyStreams):
		return "raise the account's max_streams: each grid takes one"
	case refusedWith(err, codeSizeTooLarge):
		return "raise the account's disk_max_stream_bytes to 1 MiB or more"
	case refusedWith(err, codeMessageTooLarge):
		return "lift the stream's max_msg_size with `nats stream edit`"
	case refusedWith(err, codeSubjectsOverlap):
		return "narrow the subjects of the other stream, or choose another --grid"
	case refusedWith(err, codeNoTierForReplicas):
		return "give the account JetStream limits for one replica (R1), which readers use, and if possible for three"
	}
	return ""
}

// Advised returns err with its [Advice], if there is any.
func Advised(err error) error {
	if advice := Advice(err); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}
