package liveness

import (
	"time"

	"github.com/pushgrid/pushgrid/ring"
)

const (
	// Detection is how long a member may fail to answer before it is declared down.
	Detection = 3 * time.Second
	// A member that is late by probeAfter is looked for on NATS. If it stays absent
	// for absentFor and silent for deadAfter, its process is taken to have died.
	// One that moves to another NATS server is back sooner.
	probeAfter = Interval + Interval/4
	absentFor  = 350 * time.Millisecond
	deadAfter  = 650 * time.Millisecond
	// pauseGap between ticks shows that this process has not been running.
	pauseGap = 500 * time.Millisecond
	// hearing is how recently a heartbeat must have gone round to count.
	hearing = time.Second
)

// judge is what a detector knows of its own fitness to accuse others.
type judge struct {
	// ticked is the last tick, and looped the last time that a heartbeat of our own
	// came back.
	ticked, looped time.Duration
	// Silence counts only since calm. Absence does not count soon after reconnected,
	// when others may still be reconnecting.
	calm, reconnected time.Duration
	// outnumbered says that no majority is heard, and probed when an append last
	// completed since then.
	outnumbered bool
	probed      time.Duration
}

// Verdict is what a detector wants done.
type Verdict struct {
	// Missing members are to be looked for on NATS.
	Missing []ring.ID
	// Dead members are to be declared down.
	Dead []ring.ID
	// Probe asks for an append, to learn whether this member is the one cut off.
	Probe bool
}

// Reconnected discards all evidence, after this member's own link to NATS has failed.
func (d *Detector) Reconnected() { d.calm, d.reconnected = d.now, d.now }

// Absent takes NATS's word that nobody has a peer's inbox.
func (d *Detector) Absent(id ring.ID) {
	if p := d.byID[id]; p != nil {
		if d.now-p.absentUntil > Interval {
			p.absentFrom = d.now
		}
		p.absentUntil = d.now
	}
}

// Probed notes that an append of this member's has just completed.
func (d *Detector) Probed() {
	if d.probed == never {
		d.probed = d.now
	}
}

// LogLost notes that the log cannot be reached, which voids an earlier probe.
func (d *Detector) LogLost() { d.probed = never }

// Tick weighs the evidence. It is to be called at least once in each Interval, and
// some 20 times a second while a member is missing.
func (d *Detector) Tick() (v Verdict) {
	switch {
	case d.now-d.ticked > pauseGap:
		d.calm, d.looped = d.now, d.now
	case d.now-d.looped > hearing:
		d.Reconnected()
	}
	d.ticked = d.now

	heard, stopped := 1, false
	for _, p := range d.peers {
		if d.now-max(p.heard, p.added) > probeAfter {
			v.Missing = append(v.Missing, p.id)
		}
		// Peers behind one broken route vanish a heartbeat apart, so absence counts here at once.
		if d.silence(p, d.calm) < hearing && !d.absent(p) {
			heard++
		}
		stopped = stopped || d.sinceAnswer(p, d.calm) >= hearing || d.absent(p)
	}
	since, ok := d.standing(heard)
	if !ok {
		v.Probe = stopped
		return v
	}
	for _, p := range d.peers {
		silence := d.silence(p, since)
		if d.outnumbered { // If most answers are late, the delay is this member's own, or everybody's.
			silence = d.sinceAnswer(p, since)
		}
		if silence > Detection || 2*heard > len(d.peers) && d.vanished(p, since) {
			v.Dead = append(v.Dead, p.id)
		}
	}
	return v
}

// standing returns the time from which evidence counts, for a member that hears so
// many members. One that hears no majority is probably itself cut off, and would
// evict the rest on its return: its evidence counts only from a recent append.
func (d *Detector) standing(heard int) (since time.Duration, ok bool) {
	outnumbered := 2*heard <= len(d.peers)+1
	if outnumbered != d.outnumbered || d.now-d.probed > 2*Detection {
		d.probed = never
	}
	if d.outnumbered && !outnumbered {
		d.calm = d.now // The rest may be about to be heard again too.
	}
	if d.outnumbered = outnumbered; outnumbered {
		return max(d.calm, d.probed), d.probed != never
	}
	return d.calm, true
}

// silence counts from the last heartbeat that went there and back, so that a member
// that can speak but not hear is silent too.
func (d *Detector) silence(p *peer, since time.Duration) time.Duration {
	return d.now - max(p.echoed, p.added, since)
}

// sinceAnswer is like silence, but does not count the time that the answer took.
func (d *Detector) sinceAnswer(p *peer, since time.Duration) time.Duration {
	return d.now - max(p.answered, p.added, since)
}

func (d *Detector) absent(p *peer) bool { return d.now-p.absentUntil < Interval }

// vanished is never true of a member that has not been heard: one that is far away
// learns of its own JOIN later than this one does, and is absent until then.
func (d *Detector) vanished(p *peer, since time.Duration) bool {
	return p.heard != never && d.now-p.heard > deadAfter && d.now-d.reconnected > Detection &&
		d.absent(p) && p.absentUntil-max(p.absentFrom, since) >= absentFor
}
