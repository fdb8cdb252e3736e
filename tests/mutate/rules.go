package main

import "slices"

const (
	sim      = "node/internal/sim"
	chain    = "node/internal/chain/"
	core     = "node/internal/core/"
	liveness = "node/internal/liveness/"
	paged    = "node/internal/store/paged"
)

func rules() []rule {
	return slices.Concat(logRules(), callRules(), handoverRules(), durabilityRules(), leaseRules(), failureRules(), storeRules())
}

// story returns a rule that a story in the simulator guards.
func story(says, test string, edits ...edit) rule { return rule{says, guard{sim, test}, edits} }

// unit returns a rule that a test in pkg guards.
func unit(says, pkg, test string, edits ...edit) rule { return rule{says, guard{pkg, test}, edits} }

func logRules() []rule {
	return []rule{
		story("a node serves nothing until it has folded its JOIN", "TestANodeServesNothingUntilItHasJoined",
			edit{core + "join.go", "m.reconcile(true)", ""}),
		story("a node deletes nothing until it has folded its JOIN", "TestANodeDeletesNothingUntilItHasJoined",
			edit{core + "reconcile.go", "case self != nil || skipped:", "case self == nil && !skipped:\nm.reconcile(true)\ndefault:"},
			edit{core + "reconcile.go", "if !m.joined {\n\t\t\tcontinue", "if self == nil {\nself = &events.Member{Node: m.node}"},
			edit{core + "reconcile.go", "import (", "import (\n\"github.com/pushgrid/pushgrid/events\""}),
		unit("no copy is deleted on the evidence of an older epoch", "rehash", "TestACopyIsNotDeletedOnTheEvidenceOfAnOlderEpoch",
			edit{"rehash/sets.go", "case g.Epoch < epoch:", "case false:"}),
		story("a broken log changes and deletes nothing", "TestADamagedLogFreezesTheGridUntilItIsReseeded",
			edit{core + "log.go", "m.log.fault != nil && !e.Reseeds(&m.state)", "false"}),
	}
}

func callRules() []rule {
	return []rule{
		story("a read deletes a key that it finds expired", "TestAReadCommitsAnExpiryBeforeItAnswers",
			edit{chain + "read.go", "if len(out.Changes) > 0 {", "if false {"}),
		story("a read answers only once that delete is committed", "TestAReadCommitsAnExpiryBeforeItAnswers",
			edit{chain + "read.go", "settled = false", ""}),
		story("a read waits for an uncommitted put", "TestAReadWaitsForTheWriteThatItSees",
			edit{chain + "read.go", "out.Newest <= r.committed", "true"}),
		story("a read waits for an uncommitted delete", "TestAReadWaitsForTheWriteThatItSees",
			edit{chain + "read.go", "r.removed <= r.committed", "true"}),
		story("a later owner always applies a record", "TestALaterOwnerAppliesARecordEvenWhenFull",
			edit{chain + "set.go", "case r == nil:", "case r == nil, m.Verb == wire.Replicate && s.Store.Room() < int64(len(m.Body)):"}),
		story("a later owner reports its room", "TestAHeadRefusesOnBehalfOfTheFullestOwner",
			edit{core + "pulse.go", "Room: m.cfg.Store.Room(),", "Room: m.cfg.MaxMemory,"}),
		story("a head refuses on behalf of the fullest owner", "TestAHeadRefusesOnBehalfOfTheFullestOwner",
			edit{chain + "reclaim.go", "return s.Peers.Room(owner)", "return s.Store.Room()"}),
		story("a head evicts on behalf of the fullest owner", "TestAHeadEvictsOnBehalfOfTheFullestOwner",
			edit{chain + "reclaim.go", "r.chain.Has(owner)", "owner == s.host.ID()"}),
		story("a delete always passes", "TestADeletePassesWhenAnOwnerIsFull",
			edit{chain + "head.go", "out.Grows > 0 && ", ""}),
		story("outcomes travel with a pushed segment", "TestARetryAtANewHeadGetsTheFirstResult",
			edit{chain + "replica.go", "return r.ledger.append(dst)", "return wire.AppendUint(dst, r.ledger.floor)"}),
		story("an unknown id at or below the forgotten stamp is refused", "TestARetryOfAForgottenCallIsNotAppliedAgain",
			edit{chain + "ledger.go", "if id.Born <= l.floor {", "if false {"}),
		story("the forgotten stamp travels with a pushed segment", "TestARetryOfAForgottenCallIsNotAppliedAgain",
			edit{chain + "ledger.go", "wire.AppendUint(dst, l.floor)", "wire.AppendUint(dst, 0)"}),
		story("LOST forgets every earlier call", "TestACallFromBeforeLostIsNotAppliedAgain",
			edit{chain + "head.go", " || c.Generation != r.generation", ""}),
		unit("not applied requires that every attempt was refused", "client/route", "TestEachErrorSaysWhetherTheCallMayHaveBeenApplied",
			edit{"client/route/router.go", "f.open &^= attemptBit(p.Attempt)", "f.open = 0"}),
	}
}

func handoverRules() []rule {
	const handover = "rehash/handover.go"
	return []rule{
		story("a head that is to change holds reads from its HANDOVER on", "TestAHeadThatHandsOverItsRoleHoldsReads",
			edit{chain + "read.go", "target.Head() != r.chain.Head() || ", ""}),
		story("a head that stays needs leases from the target too", "TestAHeadThatStaysNeedsLeasesFromTheTargetToo",
			edit{chain + "read.go", " || !r.set.Peers.Leased(target)", ""}),
		story("a head may give up before its HANDOVER", "TestAHeadGivesUpAFenceThatIsNotConfirmed",
			edit{handover, "now-v.since > v.patience", "false"}),
		story("a head does not resume while its HANDOVER may land", "TestAHeadHoldsWritesForAsLongAsItsHandoverMayLand",
			edit{handover, "case v.phase == moveSealed:", "case v.phase == moveSealed && now-v.since < lastPatience:"}),
		story("a head repeats its HANDOVER", "TestAHeadRepeatsAHandoverThatIsLost",
			edit{handover, "now-h.appended >= Repeat", "false"}),
		unit("a confirmation names its fence", "rehash", "TestAConfirmationCountsOnlyForItsOwnFence",
			edit{handover, " && m.Number == v.fence", ""}),
		story("the old owners confirm a fence too", "TestAHandoverWaitsUntilTheOldOwnersHaveTheFence",
			edit{handover, " || v.replica.Committed() < v.fence", ""}),
		story("an epoch change voids confirmations", "TestWordFromAnEarlierEpochIsVoid",
			edit{core + "receive.go", "case msg.Epoch < epoch:", "case false:"}),
		story("an epoch change voids fences", "TestANewEpochVoidsAFenceAndItsHandover",
			edit{handover, "v.Epoch == g.Epoch && leads", "leads && (v.Epoch == g.Epoch || v.phase == moveSealed && !slices.ContainsFunc(v.gains, g.Chain.Has))"}),
		story("an epoch change voids a HANDOVER", "TestANewEpochVoidsAFenceAndItsHandover",
			edit{"events/ownership.go", " || s.Segments[at.Segment].Epoch != at.Epoch", ""}),
		story("an epoch change voids staged pushes", "TestANewEpochVoidsAStagedPush",
			edit{"rehash/receiver.go", "t.epoch != g.Epoch || ", ""}),
		story("a confirmed copy is kept until the log decides", "TestAConfirmedCopyIsKeptUntilTheLogDecides",
			edit{"rehash/sets.go", "g.Target.Has(self.ID), ", ""}),
		story("a target cut short by a DOWN is not handed over", "TestATargetCutShortIsNotHandedOver",
			edit{handover, "len(g.Target) < len(g.Chain) && !s.Current()", "false"}),
		story("a target cut short under a hold is filled from the chain", "TestATargetCutShortByARestartIsFilledFromTheChain",
			edit{"rehash/target.go", "table := lastTarget(s)", "table := s.Targets()"}),
		story("a push that starts again voids the fence", "TestAPushThatStartsAgainDuringAFenceStillEnds",
			edit{handover, "v.phase == moveFenced && m.Verb == wire.Ready", "false"}),
		story("writes that outrun a push are held", "TestAPushEndsThoughWritesOutrunIt",
			edit{"rehash/pusher.go", "if behind && !h.outrun {", "if behind && false {"}),
	}
}

func durabilityRules() []rule {
	const durable = chain + "durable.go"
	return []rule{
		story("a record is acknowledged only once it is durable", "TestAWriteIsAcknowledgedOnlyOnceItIsDurableEverywhere",
			edit{chain + "replica.go", "upTo := r.durable", "upTo := r.seq"}),
		story("a fence is confirmed only once it is durable", "TestAFenceIsConfirmedOnlyOnceTheCopyIsDurable",
			edit{"rehash/receiver.go", " && t.replica.Committed() >= t.fence", ""}),
		story("operation ids are durable with the data", "TestARetryAfterARestartGetsTheFirstResult",
			edit{durable, "; s.unsaved {", "; false {"}),
		story("the forgotten stamp is durable with the data", "TestARestartKeepsTheStampOfWhatWasForgotten",
			edit{durable, "r.seq), r.ledger.floor)", "r.seq), 0)"}),
		story("the sequence number is durable with the data", "TestACopyComesBackWithItsPlaceInHistory",
			edit{durable, "wire.AppendUint(label, r.seq)", "wire.AppendUint(label, 0)"}),
		story("the generation is durable with the data", "TestACopyComesBackWithItsPlaceInHistory",
			edit{durable, "wire.AppendUint(nil, r.generation)", "wire.AppendUint(nil, 0)"}),
		story("the epoch is durable with the data", "TestACopyComesBackWithItsPlaceInHistory",
			edit{durable, "r.generation), r.epoch)", "r.generation), 0)"}),
		story("a new chain is durable before its head acts on it", "TestAHeadActsOnANewChainOnlyOnceItsStoreHasIt",
			edit{durable, "r.unrecorded = epoch", ""}),
	}
}

func leaseRules() []rule {
	return []rule{
		story("a head reads only under a lease from every other owner", "TestACutOffHeadStopsAnswering",
			edit{chain + "read.go", "return r.set.Peers.Leased(r.chain)", "return true"}),
		story("no lease is granted to a member that is down", "TestANewHeadWaitsOutTheLeaseThatItGranted",
			edit{liveness + "detector.go", "delete(d.byID, p.id)\n\t\td.outnumbered = false\n\t\treturn true", "return false"}),
		story("a new head answers nothing while a lease that it granted may run", "TestANewHeadWaitsOutTheLeaseThatItGranted",
			edit{chain + "replica.go", "r.hush(r.set.Peers.GrantsEnd())", ""}),
		story("a head that drops an owner answers nothing while that one's lease may run", "TestAHeadWaitsOutTheLeaseOfALaterOwner",
			edit{chain + "replica.go", "r.hush(r.set.Peers.GrantsEnd())", "if !r.leads {\nr.hush(r.set.Peers.GrantsEnd())\n}"}),
		story("nor does it commit what that owner lacks", "TestAHeadWaitsOutTheLeaseOfALaterOwner",
			edit{chain + "replica.go", "upTo <= r.committed || r.quiet()", "upTo <= r.committed || r.unrecorded != 0"}),
		story("a later owner answers no reads while its segment moves", "TestALaterOwnerLeavesAMovingSegmentToTheHead",
			edit{chain + "read.go", " && !g.Moving()", ""}),
		story("a later owner answers no reads that a store might take back", "TestALaterOwnerLeavesAStoredSegmentToTheHead",
			edit{chain + "read.go", "!r.stored && ", ""}),
		story("a head takes back the answers that it left to LAST_OWNER", "TestTheHeadAnswersAWriteThatAnEpochOvertakes",
			edit{chain + "replica.go", "r.answers[i].delegated = false", "_ = i"}),
		story("LAST_OWNER answers no write that a store might take back", "TestTheHeadAnswersAWriteToAStoredSegment",
			edit{chain + "answer.go", " && !r.stored", ""}),
		story("a new head sends no fence while a lease that it granted may run", "TestANewHeadSendsNoFenceWhileItsLeaseMayRun",
			edit{chain + "head.go", "if r.quiet() {\n\t\treturn 0, false", "if false {\n\t\treturn 0, false"},
			edit{chain + "replica.go", "upTo <= r.committed || r.quiet()", "upTo <= r.committed || r.unrecorded != 0"}),
		story("the leases that a replaced incarnation granted are waited out", "TestARejoinedOwnerWaitsOutTheLeasesOfItsLastIncarnation",
			edit{liveness + "detector.go", "\td.Doubt()\n", ""}),
		story("a process waits a lease period before it resumes", "TestARestartedOwnerWaitsOutTheLeasesOfItsLastProcess",
			edit{core + "duties.go", "m.now >= liveness.Grant", "m.now >= 0*liveness.Grant"}),
		story("a head waits a lease period after LOST", "TestAHeadWaitsOutALeaseAfterLost",
			edit{chain + "set.go", "s.host.Now() + liveness.Grant", "0 * liveness.Grant"}),
	}
}

func failureRules() []rule {
	const ownership = "events/ownership.go"
	return []rule{
		story("DOWN is appended with the expected last position", "TestAnAccusationDoesNotLandLate",
			edit{core + "pulse.go", "m.proposeStrictly(", "m.Propose("}),
		unit("DOWN is never buffered", "bus", "TestNothingIsBufferedDuringAnOutage",
			edit{"bus/config.go", "nats.ReconnectBufSize(-1),", ""}),
		story("a minority completes an append before it accuses", "TestAMinorityAccusesNobodyUntilItHasAppendedAndWaited",
			edit{liveness + "judge.go", "d.probed), d.probed != never", "d.probed), true"}),
		story("a minority then waits a full detection period", "TestAMinorityAccusesNobodyUntilItHasAppendedAndWaited",
			edit{liveness + "judge.go", "return max(d.calm, d.probed),", "return d.calm,"}),
		story("a member that NATS reports absent is no part of a majority", "TestANodeBehindABrokenRouteAccusesNobodyQuickly",
			edit{liveness + "judge.go", "!d.absent(p)", "!d.vanished(p, d.calm)"}),
		story("DOWN takes nobody out of a chain", "TestOwnersThatDieTogetherMayEachResume",
			edit{"events/membership.go", "g.Target = target\n", "g.Target = target\nif s.Available(g) {\ng.Chain = s.Survivors(g.Chain)\n}\n"}),
		unit("only a surviving owner can SHRINK a chain", "events", "TestAnEventCountsOnlyWhileItsPreconditionsHold",
			edit{ownership, "!g.Chain.Has(e.By) || ", ""}),
		story("an owner appends SHRINK before it serves without a member", "TestAnOwnerShrinksTheChainBeforeItServesAlone",
			edit{chain + "set.go", "\tr.link(g)\n", "\tr.link(&events.Segment{Chain: s.host.State().Survivors(g.Chain), Epoch: g.Epoch})\n"}),
		story("a stale copy is never served", "TestAStaleCopyIsNeverServed",
			edit{"rehash/sets.go", " && s.Names(g, self)", ""},
			edit{ownership, " || !s.Names(g, &s.Member(e.By).Node)", ""}),
		story("a stale copy is kept until the chain is full again", "TestAStaleCopyIsKeptUntilTheChainIsFull",
			edit{"rehash/sets.go", " && len(g.Chain) >= len(g.Target)", ""}),
		story("a stale copy is kept while the segment is unavailable", "TestAStaleCopyIsKeptWhileNoOwnerRuns",
			edit{"rehash/sets.go", "return s.Whole(g) && ", "return "}),
		story("a push replaces a stale copy, and is not merged into it", "TestADeletedKeyDoesNotComeBackWithAnOldCopy",
			edit{"rehash/receiver.go", "t.old, t.listed = old, 0", "t.old, t.listed = old, 0\nold.Walk(0, func(e kv.Entry) bool { t.replica.Put(e); return true })"}),
		story("a name does not prove its last holder dead", "TestANamesakeProvesNothing",
			edit{"events/membership.go", "m.Stopped || buried", "m.Stopped || buried || m.Name == e.Name"}),
		story("LOST is automatic only when every owner's copy is gone", "TestLostIsAutomaticOnlyWhenEveryOwnerIsProvedDead",
			edit{"rehash/sets.go", "!slices.ContainsFunc(g.Chain, func(id ring.ID) bool { return !gone(", "slices.ContainsFunc(g.Chain, func(id ring.ID) bool { return gone("}),
		story("a dead owner's store is not gone", "TestAnOwnerThatStopsWithAStoreIsWaitedFor",
			edit{"events/state.go", "m.Stopped && !m.Durable()", "m.Stopped"}),
		story("no timeout gives up on a store", "TestAnOwnerThatStopsWithAStoreIsWaitedFor",
			edit{core + "duties.go", " && !owner.Durable()", ""}),
	}
}

func storeRules() []rule {
	return []rule{
		unit("a scan's cursor is a hash position, not a page", paged, "TestAWalkHidesNoKey",
			edit{paged + "/copy.go", "(from == f.from() || c.Position(e.Key) >= from) && ", "from == f.from() && "}),
		unit("an unavailable segment fails a scan", "bus/kv", "TestAnUnavailableSegmentFailsScanAndCount",
			edit{"bus/kv/keyspace.go", "return nil, 0, call.Err", "segment = segments.from(segment + 1)\ncontinue"}),
		unit("Ristretto drops no page of a store without a disk", paged, "TestNoPageIsLostBeyondTheLimit",
			edit{paged + "/store.go", "limit := int64(unlimited)", "limit := s.maxMemory"}),
		unit("Ristretto drops no page that is yet to reach the disk", paged, "TestACopyActsLikeAMap",
			edit{paged + "/journal.go", "j.cache.hold(r)", ""},
			edit{paged + "/journal.go", "j.cache.release(r)", "_ = r"}),
		unit("a nominated key stays until the head deletes it", paged, "TestNominate",
			edit{paged + "/store.go", "s.evictor.nominate(bytes, eligible, yield)", `var drops []func()
				s.evictor.nominate(bytes, eligible, func(c store.Copy, key []byte) {
					yield(c, key)
					name := string(key)
					drops = append(drops, func() { c.Delete([]byte(name)) })
				})
				for _, drop := range drops {
					drop()
				}`}),
	}
}
