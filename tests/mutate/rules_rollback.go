package main

func rollbackRules() []rule {
	const (
		resume, recovery = "rehash/resume.go", "events/recovery.go"
		behind, late     = "TestAStoreThatIsKnownToBeBehindResumesNothing", "TestABetterCopyThatReturnsLateIsSetAside"
	)
	return []rule{
		story("a store that may be rolled back waits for the other owners", "TestTheMostAdvancedCopyIsResumed",
			edit{resume, "return patience > ForOwners || ", "return true || "}),
		story("a copy that may be rolled back yields to a more advanced one", "TestTheMostAdvancedCopyIsResumed",
			edit{recovery, "return b.Progress.Compare(a.Progress)", "return 0"}),
		story("a rolled-back copy is compared by its epoch first", "TestALongerCopyFromAnEarlierEpochIsNotTheBetter",
			edit{"events/stored.go", "cmp.Compare(p.Epoch, other.Epoch), ", ""}),
		story("a rolled-back owner cannot have a later epoch than a commit", "TestARecordIsCommittedInANewEpochOnlyOnceThatIsDurable",
			edit{chain + "replica.go", "len(r.pending) > 0 && place < len(g.Chain)-1", "false"}),
		story("a store that is known to be rolled back resumes nothing", behind,
			edit{resume, "return patience == ForNothing", "return true"}),
		story("a stop gives the count that shows a store rolled back", behind,
			edit{core + "duties.go", ", Syncs: m.knownSyncs()", ""}),
		story("a DOWN gives the count that shows a store rolled back", behind,
			edit{core + "pulse.go", ", Syncs: m.knownSyncs()", ""}),
		story("running members are asked whether a store is rolled back", behind,
			edit{resume, "!m.Down && !m.HasWitnessed(s.Member(self))", "false"}),
		story("members that are away may know that a store is rolled back", behind,
			edit{resume, "m.Down && m.Durable() && !m.LastSync", "false"}),
		story("the counts that show a store rolled back are saved", behind,
			edit{chain + "syncs.go", "s.syncs.unsaved = count, true", "s.syncs.unsaved = count, false"}),
		story("a handover shows an earlier store rolled back", "TestAStoreFromBeforeAHandoverIsKnownToBeBehind",
			edit{"events/ownership.go", "s.noteConfirmed(g.Gains())", ""}),
		story("a copy that a rolled-back one passed over is set aside", late,
			edit{core + "reconcile.go", "m.protect(segment)", ""}),
		story("a copy stays aside after a rolled-back one is resumed", late,
			edit{chain + "durable.go", "if r.aside != notAside {", "if false {"}),
		story("a segment that was rolled back is restored from the copy set aside", "TestAnOperatorRestoresACopyThatWasSetAside",
			edit{"events/recovery.go", "s.Restored = restored", ""}),
	}
}
