package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go"
)

// probeBacklog is how many probes may wait for a stalled connection.
const probeBacklog = 256

// Prober asks NATS whether members are still connected. A server learns at once
// that a process has died, so this finds a crash much sooner than silence does.
//
// Its word is a hint. A member that is reconnecting seems absent for a moment,
// and a frozen or cut-off one seems present, as do all members while anybody
// holds a wildcard subscription that covers [Subjects.Probe].
type Prober struct {
	presence, notices *nats.Subscription
	probes            chan uuid.UUID
	stop              context.CancelFunc
	sending           sync.WaitGroup
}

// NewProber makes self present to other probers, and calls absent, one call at
// a time, for each probe that finds nobody.
func NewProber(nc *nats.Conn, subjects Subjects, self uuid.UUID, absent func(uuid.UUID)) (*Prober, error) {
	// Being subscribed is the whole answer.
	presence, err := nc.Subscribe(subjects.Probe(self), func(*nats.Msg) {})
	if err != nil {
		return nil, fmt.Errorf("listen for probes: %w", err)
	}
	replies := nc.NewInbox() + "."
	notices, err := nc.Subscribe(replies+"*", func(m *nats.Msg) {
		if id, err := uuid.Parse(strings.TrimPrefix(m.Subject, replies)); err == nil && noResponders(m) {
			absent(id)
		}
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("listen for the results of probes: %w", err), presence.Unsubscribe())
	}

	ctx, stop := context.WithCancel(context.Background())
	p := &Prober{presence: presence, notices: notices, probes: make(chan uuid.UUID, probeBacklog), stop: stop}
	p.sending.Go(func() {
		for {
			select {
			case id := <-p.probes:
				// A probe that cannot be sent says nothing about its member.
				_ = nc.PublishRequest(subjects.Probe(id), replies+id.String(), nil)
			case <-ctx.Done():
				return
			}
		}
	})
	return p, nil
}

// Probe looks for a member. It never blocks: if the connection is stalled or
// down, the probe may be dropped.
func (p *Prober) Probe(id uuid.UUID) {
	select {
	case p.probes <- id:
	default:
	}
}

// Close stops probing and makes this member absent.
func (p *Prober) Close() {
	p.stop()
	p.sending.Wait()
	// These fail only if the subscriptions have ended already.
	_ = p.presence.Unsubscribe()
	_ = p.notices.Unsubscribe()
}
