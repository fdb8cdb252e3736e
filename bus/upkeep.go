package bus

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// replicaSilence is how long a replica may go unheard before it counts as away.
const replicaSilence = 5 * time.Second

// Reserves says how much more the log can take before it fails.
type Reserves struct {
	// Replicas is how many the log has, and Away names the servers of those that do not answer.
	Replicas int
	Away     []string
	// Clustered says that the log's server may have peers.
	Clustered bool
	// Free is how many more bytes fit below Limit, which is the stream's or the account's,
	// whichever leaves less. Limit is 0 if there is neither.
	Free, Limit int64
}

// FewReplicas reports whether the log has fewer replicas than a cluster could give it.
func (r Reserves) FewReplicas() bool { return r.Clustered && r.Replicas < wantedReplicas }

// Reserves asks JetStream once.
func (l *Log) Reserves(ctx context.Context) (Reserves, error) {
	stream, err := l.lookUp(ctx)
	if err != nil {
		return Reserves{}, l.failed("inspect", err)
	}
	account, err := l.js.AccountInfo(ctx)
	if err != nil {
		return Reserves{}, l.failed("inspect the account of", err)
	}
	info := stream.CachedInfo()
	r := Reserves{Replicas: info.Config.Replicas}
	if info.Cluster != nil {
		r.Clustered = info.Cluster.Name != ""
		for _, replica := range info.Cluster.Replicas {
			if neverHeard := replica.Active == 0 && !replica.Current; neverHeard || replica.Offline || replica.Active > replicaSilence {
				r.Away = append(r.Away, replica.Name)
			}
		}
	}
	r.limitBy(info.Config.MaxBytes, info.State.Bytes)
	if tier, tiered := account.Tiers[fmt.Sprint("R", r.Replicas)]; tiered {
		r.limitBy(tier.Limits.MaxStore, tier.Store/uint64(r.Replicas)) // A tier's limit is for one replica.
	} else {
		r.limitBy(account.Limits.MaxStore, account.Store)
	}
	return r, nil
}

func (r *Reserves) limitBy(limit int64, used uint64) {
	if free := max(limit-int64(used), 0); limit > 0 && (r.Limit == 0 || free < r.Free) {
		r.Free, r.Limit = free, limit
	}
}

// RaiseReplicas gives the log three replicas or, failing that, two. It reports whether
// the log still has too few for want of servers, rather than by the account's or a
// lone server's design.
func (l *Log) RaiseReplicas(ctx context.Context) (wantsServers bool, err error) {
	stream, err := l.lookUp(ctx)
	if err != nil {
		return false, l.failed("inspect", err)
	}
	has := stream.CachedInfo().Config
	for config := withReplicas(has, wantedReplicas); config.Replicas > has.Replicas; config.Replicas-- {
		switch _, err := l.js.UpdateStream(ctx, config); {
		case err == nil:
			return wantsServers, nil
		case refusedWith(err, codeNoPeers, codeInsufficientResources):
			wantsServers = true
		case !refusedWith(err, codeNotClustered, codeNoTierForReplicas):
			return false, l.failed("add replicas to", err)
		}
	}
	return wantsServers, nil
}

func withReplicas(config jetstream.StreamConfig, replicas int) jetstream.StreamConfig {
	config.Replicas = replicas
	return config
}
