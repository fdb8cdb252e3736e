package main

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
