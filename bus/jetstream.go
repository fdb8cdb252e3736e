package bus

import (
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// ErrOldServer means that a NATS server predates 2.10. Such a server drops a stream's
// metadata and first position without a word, so a log on it could never be reseeded.
var ErrOldServer = errors.New("nats-server 2.10 or later is needed")

// API says where JetStream answers. The zero value means the connection's own account and domain.
type API struct {
	Domain string
	// Prefix is the subject under which the account has imported another's JetStream API.
	Prefix string
}

// Open returns a client of the API. It sends nothing.
func (a API) Open(nc *nats.Conn) (jetstream.JetStream, error) {
	switch {
	case a.Domain != "" && a.Prefix != "":
		return nil, fmt.Errorf("%w: give either --js-domain or --js-api-prefix, not both", ErrSettings)
	case a.Domain != "":
		return jetstream.NewWithDomain(nc, a.Domain)
	case a.Prefix != "":
		return jetstream.NewWithAPIPrefix(nc, a.Prefix)
	}
	return jetstream.New(nc)
}

// missing explains an API on which nobody answers.
func (a API) missing() error {
	switch {
	case a.Domain != "":
		return fmt.Errorf("%w in domain %q: check --js-domain and the link to that domain's servers", ErrNoJetStream, a.Domain)
	case a.Prefix != "":
		return fmt.Errorf("%w under %q: check --js-api-prefix and the account's imports", ErrNoJetStream, a.Prefix)
	}
	return fmt.Errorf("%w: start nats-server with -js, or name its domain with --js-domain", ErrNoJetStream)
}

func checkVersion(version string) error {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 10) {
		return fmt.Errorf("%w, and this one is %s: upgrade it", ErrOldServer, version)
	}
	return nil
}

// PullOption suits both ways of reading a consumer.
type PullOption interface {
	jetstream.PullConsumeOpt
	jetstream.PullMessagesOpt
}

// PullWindow fetches about so many bytes ahead. Left to itself the library asks for a
// million messages at a time, which a server with max_request_batch refuses for ever.
func PullWindow(consumer jetstream.Consumer, bytes int) PullOption {
	if batch := consumer.CachedInfo().Config.MaxRequestBatch; batch > 0 {
		return jetstream.PullMaxMessagesWithBytesLimit(batch, bytes)
	}
	return jetstream.PullMaxBytes(bytes)
}
