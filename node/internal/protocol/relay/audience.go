package relay

import (
	"iter"
	"slices"

	"github.com/pushgrid/pushgrid/node/internal/command/topic"
	"github.com/pushgrid/pushgrid/ring"
)

// Audience is the subscribers of one topic, in the whole grid.
type Audience struct {
	Topic topic.Topic
	// Total counts them all, and Own those on this member.
	Total, Own int

	// leaving is how many more on this member still get what was published for them.
	leaving int
	others  []share
	// glob is nil except for a pattern.
	glob *topic.Glob
}

// share is how many of an audience are on a peer.
type share struct {
	peer  *peer
	count int
}

// audiences has one for each topic that has subscribers.
type audiences struct {
	byName [topic.Kinds]map[string]*Audience
	// patterns repeats those of that kind, since each message is tried on them all.
	patterns []*Audience
}

func (as *audiences) open(t topic.Topic) *Audience {
	a := as.byName[t.Kind][t.Name]
	if a != nil {
		return a
	}
	if as.byName[t.Kind] == nil {
		as.byName[t.Kind] = map[string]*Audience{}
	}
	a = &Audience{Topic: t}
	if as.byName[t.Kind][t.Name] = a; t.Kind == topic.Pattern {
		a.glob, as.patterns = topic.NewGlob([]byte(t.Name)), append(as.patterns, a)
	}
	return a
}

func (as *audiences) closeIfEmpty(a *Audience) {
	if a.Total+a.leaving > 0 {
		return
	}
	if delete(as.byName[a.Topic.Kind], a.Topic.Name); a.glob != nil {
		as.patterns = slices.DeleteFunc(as.patterns, func(other *Audience) bool { return other == a })
	}
}

func (as *audiences) setOwn(t topic.Topic, count, leaving int) {
	a := as.open(t)
	a.Total, a.Own, a.leaving = a.Total+count-a.Own, count, leaving
	as.closeIfEmpty(a)
}

func (as *audiences) setShare(t topic.Topic, p *peer, count int) {
	a := as.open(t)
	if i := slices.IndexFunc(a.others, func(s share) bool { return s.peer == p }); i >= 0 {
		a.Total -= a.others[i].count
		a.others = slices.Delete(a.others, i, i+1)
	}
	if a.Total += count; count > 0 {
		a.others = append(a.others, share{p, count})
	}
	as.closeIfEmpty(a)
}

// forget drops the subscribers on a peer.
func (as *audiences) forget(id ring.ID) {
	for _, named := range as.byName {
		for _, a := range named {
			if i := slices.IndexFunc(a.others, func(s share) bool { return s.peer.id == id }); i >= 0 {
				as.setShare(a.Topic, a.others[i].peer, 0)
			}
		}
	}
}

// of returns those that a message is for.
func (as *audiences) of(m topic.Message) iter.Seq[*Audience] {
	return func(yield func(*Audience) bool) {
		if a := as.byName[m.Kind][string(m.Channel)]; a != nil && !yield(a) || m.Kind != topic.Channel {
			return
		}
		for _, a := range as.patterns {
			if a.glob.Match(m.Channel) && !yield(a) {
				return
			}
		}
	}
}
