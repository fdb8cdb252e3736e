package main

func watchRules() []rule {
	const (
		notice    = "node/internal/protocol/notice/"
		watch     = "client/watch"
		committed = "TestAWatchIsToldOnlyWhatIsCommitted"
		catchesUp = "TestAWatchCatchesUpWithWhatItHasMissed"
		stopped   = "TestAStoppedWatcherCostsABoundedBacklog"
		outage    = "TestAWatchMissesNothingInABriefOutage"
		overlap   = "TestTwoHoldersOfALeaseNeverOverlap"
	)
	return []rule{
		unit("a segment whose feed has ended puts the table in doubt", watch, "TestASegmentThatItsHeadDoesNotBeginAgainPutsTheTableInDoubt",
			edit{watch + "/feed.go", "f == nil || f.ended ||", "f == nil ||"}),
		story("a notice waits for its record's commit", committed,
			edit{notice + "segment.go", " && g.copy.Shown(held[0].seq)", ""}),
		story("a notice waits for its record's run", "TestAWatchIsToldNothingOfARunThatHasNotEnded",
			edit{chain + "observe.go", "seq <= r.shown()", "seq <= r.committed"}),
		story("a notice has the copy's value, not the change's", committed,
			edit{notice + "segment.go", "entry, found = r.Peek(c.Space, c.Key);", "entry, found = c.Entry(entry.Version), true;"}),
		story("a notice is of a space that was asked for", "TestAWatchGetsOnlyWhatItAskedFor",
			edit{notice + "feed.go", "f.filter.Covers(space) && ", ""}),
		story("a flush has a notice", "TestAWatchFollowsAFlush",
			edit{notice + "segment.go", "rec.Marks&wire.MarkClear != 0", "false"}),
		story("a watch is told of a fence", "TestAWatchMissesNothingInAHandover",
			edit{notice + "segment.go", "rec.Marks&wire.MarkFence != 0", "false"}),
		story("a watch asks the next head in time", "TestAWatchMissesNothingInAHandover",
			edit{notice + "feeds.go", "n.Heir = heir", "_ = heir"}),
		story("a watch's lost bytes are sent again", outage,
			edit{notice + "feed.go", "in.Lost == f.attempt", "false"}),
		story("a watch that hears nothing says so", outage,
			edit{watch + "/watch.go", "w.watcher.now-w.asOf <= w.spec.MaxLag", "true"}),
		story("a watch notices a gap", catchesUp,
			edit{watch + "/watch.go", " && n.Seq == g.seq && n.Epoch <= g.epoch+1", ""}),
		story("a watch finds the keys that went in a gap", catchesUp,
			edit{watch + "/mirror.go", "if g.keys.reading++; !g.unread", "if !g.unread"}),
		story("a watch's backlog is bounded", stopped,
			edit{notice + "segment.go", "case fs.admits(", "case true, fs.admits("}),
		story("a watch that was left out begins again", stopped,
			edit{notice + "feeds.go", "			fs.resume(f)\n", ""}),
		story("a watch's last page is no reason to leave it out", "TestAValueLargerThanTheBacklogReachesAWatch",
			edit{notice + "feed.go", "max(f.backlog-f.lastPage, 0), fs.backlog-f.lastPage", "f.backlog, fs.backlog"}),
		story("a watch's feeds end with their head's incarnation", "TestAMemberThatIsDeclaredDownEndsItsFeeds",
			edit{notice + "feeds.go", "fs.self != fs.host.ID()", "false"}),
		story("a watermark waits for the records so far", "TestAWatermarkWaitsForAWriteThatLastOwnerHasAnswered",
			edit{notice + "round.go", " && a.copy.Shown(a.seq)", ""}),
		story("a watermark waits for a transaction's changes", "TestAWatermarkWaitsForATransactionThatHasBeenAnswered",
			edit{chain + "observe.go", "return l.Writes && l.First <= since", "return false"}),
		story("a watermark needs a lease", "TestAHeadThatHasBeenReplacedVouchesForNothing",
			edit{chain + "observe.go", "case r.readable():", "case true:"}),
		unit("a watermark covers only its head's segments", watch, "TestAWatermarkCoversOnlyItsHeadsSegments",
			edit{watch + "/watch.go", "if g.feed == f {", "if true {"}),
		unit("a watch does not go back to a former head", watch, "TestAFormerHeadIsNotListenedTo",
			edit{watch + "/watch.go", "n.Epoch < g.epoch", "false"}),
		unit("a watch trusts a record's number only across a handover", watch, "TestTheSameNumberIsTheSameRecordOnlyAcrossAHandover",
			edit{watch + "/watch.go", " && n.Epoch <= g.epoch+1", ""}),
		unit("a watch takes one feed of a name", watch, "TestTwoFeedsOfOneNameAreNotMixed",
			edit{watch + "/feed.go", "f.serial != 0 && p.Serial != f.serial", "false"}),
		unit("a near cache sees its client's writes", "client/near", "TestCache",
			edit{"client/near/changes.go", "case !op.Kind.Writes():", "case true:"}),
		unit("a lease's holder counts from when it sent", "client", "TestALateAnswerDoesNotLengthenALease",
			edit{"client/lease.go", "	return written, until, err\n", "	return written, time.Now().Add(e.ttl - e.ttl/10), err\n"}),
		unit("a lease is taken over after its holder's TTL, not the taker's", "client", overlap,
			edit{"client/lease.go", ">= time.Duration(holdersTTL)", ">= min(ttl, time.Duration(holdersTTL))"}),
	}
}
