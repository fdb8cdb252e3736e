package bus

import (
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Via returns the same log, reached through another connection to the same account.
func (l *Log) Via(nc *nats.Conn) *Log {
	via := *l
	via.nc = nc
	// These fail only on an empty domain or prefix.
	switch options := l.js.Options(); {
	case options.Domain != "":
		via.js, _ = jetstream.NewWithDomain(nc, options.Domain)
	case options.APIPrefix != "":
		via.js, _ = jetstream.NewWithAPIPrefix(nc, options.APIPrefix)
	default:
		via.js, _ = jetstream.New(nc)
	}
	return &via
}
