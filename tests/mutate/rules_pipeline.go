package main

func pipelineRules() []rule {
	const (
		pipeline = "node/internal/protocol/pipeline"
		runs     = pipeline + "/runs.go"
		order    = chain + "order.go"
		shown    = "TestNoOwnerShowsAWriteBeforeItsRunHasEnded"
		derived  = "TestWhatIsMadeOfAHiddenWriteIsHiddenToo"
		whole    = "TestNoTransactionSeesAPartOfARun"
	)
	return []rule{
		story("an answer waits for the runs that it has met", shown,
			edit{chain + "answer.go", "len(a.awaited) > 0 && !s.allEnded(a.awaited)", "false"}),
		story("a local read shows no record of an open run", shown,
			edit{chain + "read.go", "len(r.runsMet(c.Ops, &out)) > 0", "false"}),
		story("a scan shows no record of an open run", shown,
			edit{order, "		to = r.seq\n", "		to = 0\n"}),
		story("a write's record names the runs that it has met", derived,
			edit{order, "	}\n	return awaited\n", "	}\n	return nil\n"}),
		story("an absent key may have been removed after a run's write", derived,
			edit{order, "to = max(to, r.removed)", "to = 0"}),
		story("LAST_OWNER gives no answer that awaits a run", derived,
			edit{chain + "answer.go", " && len(a.awaited) == 0", ""}),
		story("a transaction waits for the runs that it meets at its home", whole,
			edit{chain + "guard.go", "	g.noteRuns(entry, found)\n", ""}),
		story("a transaction that waits for a run holds no lock", whole,
			edit{chain + "partial.go", "	c.transaction.Yield()\n", ""}),
		story("a call on several slots of one segment waits for the runs that it meets", "TestNoReadOfOneSegmentSeesAPartOfARun",
			edit{chain + "partial.go", "c.spans || kv.Spans(s.ops, ring.Slots)", "c.spans || kv.Spans(s.ops, min(ring.Slots, 1))"}),
		story("a call that meets one run after another has their origins pause", "TestRunsThatOverlapWithoutEndStarveNoTransaction",
			edit{chain + "partial.go", "		s.Runs.Pause(runs)\n", ""}),
		story("a lock tells of the runs that wrote its keys", whole,
			edit{chain + "transactions.go", "Runs: s.guard.runs", "Runs: nil"}),
		story("a retry waits for the runs that its first attempt met", "TestARetryIsNotAnsweredBeforeTheRunThatItsFirstAttemptMet",
			edit{order, "return r.runsBetween(0, r.seq)", "return nil"}),
		story("a run waits for no other", "TestRunsThatCrossEachOtherEnd",
			edit{order, "return c.Run != wire.Run{} || ", "return "}),
		story("unshown records travel with a push", "TestAWriteStaysHiddenThroughAChangeOfHead",
			edit{chain + "replica.go", "r.appendUnshown(nil)", "nil"}),
		story("unshown records are stored", "TestAWriteStaysHiddenThroughARestartOfItsOwners",
			edit{chain + "durable.go", "	r.saveUnshown()\n", ""}),
		story("an unshown record is not steady", "TestAWriteThatWasHiddenIsNotSteady",
			edit{chain + "past.go", "r.shown()", "r.committed"}),
		story("a record is not steady as soon as it is shown", "TestAWriteThatWasHiddenIsNotSteady",
			edit{order, "r.past.committedAt = now", "_ = now"}),
		story("a key event waits for its run", "TestAKeyEventWaitsForItsRun",
			edit{order, "if p.seq <= r.shown() {", "if true {"}),
		story("a member's runs end when it is down", "TestARunEndsWithItsOrigin",
			edit{runs, "return run.Origin <= rs.position", "return false"}),
		unit("a run whose origin is not known yet has not ended", pipeline, "TestARunOfAMemberWhoseJoinIsYetToBeFoldedHasNotEnded",
			edit{runs, "return run.Origin <= rs.position", "return true"}),
		unit("a run does not end with a later one", pipeline, "TestRunsEndInAnyOrder",
			edit{runs, "run.Number < origin.next && !open", "run.Number < origin.next || open"}),
	}
}
