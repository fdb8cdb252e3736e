package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pushgrid/pushgrid/events"
	"github.com/pushgrid/pushgrid/node/internal/protocol/chain"
	"github.com/pushgrid/pushgrid/node/internal/protocol/link"
	"github.com/pushgrid/pushgrid/node/internal/protocol/liveness"
	"github.com/pushgrid/pushgrid/ring"
)

// The settings of a grid whose creator asks for none.
const (
	DefaultOwners   = 2
	DefaultSegments = 1024
)

// ErrNameTaken means that another running node has this one's name or store.
var ErrNameTaken = errors.New("another running node has this name or this store")

// membership is where a node stands with the grid.
type membership struct {
	// node is the present incarnation. joined says that it is a live member, and
	// veteran that some incarnation of this process has been.
	node            events.Node
	inbox           chain.Caller
	joined, veteran bool
	rejoins         uint64

	// rival is a live member that may be an earlier process of this node, and
	// watched is when this one began to listen for it.
	rival   ring.ID
	watched time.Duration

	recovery  recovery
	readiness readiness
	departure
	impairment impairment
}

// Joined reports whether the node is a live member.
func (m *Machine) Joined() bool { return m.joined }

// incarnate takes a fresh id, with which the node is yet to join.
func (m *Machine) incarnate() { m.incarnateAs(m.newID()) }

func (m *Machine) incarnateAs(id ring.ID) {
	m.impairment.successor = ring.ID{}
	m.node.ID, m.node.Format = id, cmp.Or(m.node.Format, events.Format)
	m.inbox = chain.Caller(m.cfg.Inbox(m.node.ID))
	m.links = link.New(m.node.ID)
	m.links.Advance(m.now)
}

// enter follows the node's own JOIN. Until then it has served and deleted nothing.
func (m *Machine) enter() {
	m.joined, m.veteran = true, true
	m.beginRecovery()
	m.peers.Join(m.node.ID)
}

// withdraw stops all that the node does as a member. It keeps its complete copies.
func (m *Machine) withdraw() {
	if m.joined {
		m.node.Weight = m.weight()
		m.joined, m.loopback = false, nil
		m.links.SetPeers(nil)
		clear(m.parked)
		m.reconcile(true)
	}
}

func (m *Machine) weight() float64 {
	if self := m.state.Member(m.node.ID); self != nil {
		return self.Weight
	}
	return m.node.Weight
}

// wanted returns the grid that this node would create under an id.
func (m *Machine) wanted(id uuid.UUID) *events.Created {
	asked := m.cfg.Grid
	return &events.Created{
		ID: id, Format: m.node.Format,
		Segments: cmp.Or(asked.Segments, DefaultSegments),
		Owners:   cmp.Or(asked.Owners, DefaultOwners),
		Eviction: cmp.Or(asked.Eviction, events.EvictNone),
	}
}

// adopt checks that the grid is the one that was asked for, and ties the store to it.
func (m *Machine) adopt() error {
	asked, grid := m.cfg.Grid, m.state.Grid
	if !m.node.Reads(grid.Format) {
		return events.ErrFormat
	}
	if m.state.OwnersChanged {
		asked.Owners = 0 // An operator's order outranks the flag that the nodes are deployed with.
	}
	if err := errors.Join(
		agree("owners", asked.Owners, grid.Owners),
		agree("segments", asked.Segments, grid.Segments),
		agree("eviction", asked.Eviction, grid.Eviction),
	); err != nil {
		return err
	}
	return m.cfg.Store.Bind(grid.ID, grid.Eviction == events.EvictLFU)
}

func agree[T comparable](flag string, asked, has T) error {
	if cmp.Or(asked, has) == has {
		return nil
	}
	return fmt.Errorf("the grid was created with --%s %v, not %v: leave the flag out to adopt the grid's", flag, has, asked)
}

// join proposes whatever brings the node closer to being a member.
func (m *Machine) join() {
	if !m.state.Exists() {
		if m.duties.join.due(m.now, 0) {
			m.proposeStrictly(m.wanted(m.newID()))
		}
		return
	}
	if err := m.adopt(); err != nil {
		m.fault = err
		return
	}
	rivals, ok := m.replaceable()
	if !ok || !m.duties.join.due(m.now, fingerprint(m.state.Forgotten, append(rivals, m.node.ID))) {
		return
	}
	join := &events.Join{Node: m.node, Seen: m.state.Position, Replaces: rivals, Buries: m.cfg.Buries, Leaving: m.leaving, Impaired: m.Impaired(), Syncs: m.knownSyncs()}
	copies := m.heldCopies()
	for _, c := range copies {
		join.OldCopies = append(join.OldCopies, c.Segment)
	}
	if m.node.Durable() {
		join.Copies = copies
	}
	m.Propose(join)
}

// replaceable returns the live members whose place this node is to take, once it may.
// A name proves nothing: unless the process is known to be dead, it is listened for.
func (m *Machine) replaceable() (rivals []ring.ID, ok bool) {
	rivals = m.state.Rivals(&m.node)
	for _, id := range rivals {
		rival := m.state.Member(id)
		switch {
		case rival.Process == m.node.Process || slices.Contains(m.cfg.Buries, rival.Process):
		case m.veteran && !rival.SharesCopies(&m.node):
			m.yieldName()
			return nil, false
		case id != m.rival:
			m.rival, m.watched = id, m.now
			m.cfg.Logger.Info("a member has this node's name or store; listening to learn whether it still runs", "member", rival.Name)
			return nil, false
		case m.now-m.watched < liveness.Detection:
			return nil, false
		}
	}
	return rivals, true
}

// overhear takes a heartbeat that arrives before the node is a member.
func (m *Machine) overhear(from ring.ID) {
	switch rival := m.state.Member(from); {
	case from != m.rival || rival == nil || rival.Down:
	case rival.Leaving:
		m.watched = m.now
	default:
		m.fault = fmt.Errorf("%w: %q is a member; stop it, or choose another --name", ErrNameTaken, rival.Name)
	}
}

// yieldName is for a node that was replaced while it was cut off. It may hold the
// only copies of some segments, so it joins under another name to hand them over.
func (m *Machine) yieldName() {
	m.cfg.Logger.Warn("another node has taken this one's name; it hands over what it holds, and stops")
	m.node.Name = "replaced-" + m.node.ID.String()[:8]
	m.displaced = true
	m.Leave()
}
