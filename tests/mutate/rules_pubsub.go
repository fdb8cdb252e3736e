package main

func pubSubRules() []rule {
	const (
		relay    = "node/internal/protocol/relay"
		hub      = "node/internal/frontend/pubsub/"
		listener = "node/internal/frontend/redis"
		tracking = "node/internal/frontend/tracking/"
		random   = "TestASubscriberGetsEveryMessageOnceAndInOrder"
	)
	return []rule{
		unit("a subscription is confirmed only once every member has it", relay, random,
			edit{relay + "/relay.go", "p.answered < round", "false"}),
		unit("a new member publishes only once it knows the subscribers", relay, random,
			edit{relay + "/relay.go", "!r.Informed() || ", ""}),
		unit("a subscriber that leaves gets what was published for it", relay, random,
			edit{relay + "/relay.go", "a.Own+a.leaving > 0", "a.Own > 0"}),
		unit("the subscribers of a member that is down no longer count", relay, random,
			edit{relay + "/relay.go", "r.audiences.forget(p.id)", "_ = p"}),
		unit("a subscriber that may have missed a message is dropped", listener, "TestSubscribersAreDroppedWhenTheirNodeWasDeclaredDown",
			edit{hub + "hub.go", "s.Drop(errMissed)", "_ = s"}),
		unit("a client is told of its own write before the reply", listener, "TestAClientIsToldOfItsOwnWriteBeforeTheReply",
			edit{listener + "/invalidate.go", "if !c.listener.tracker.InUse() {", "if true {"}),
		unit("a reply that has the old value is followed by an invalidation", listener, "TestAClientIsToldOfItsOwnWriteBeforeTheReply",
			edit{tracking + "client.go", "case reading && !c.NoLoop:", "case false:"}),
		unit("caches are emptied after a gap", listener, "TestAnInvalidationFollowsTheReplyThatItIsAbout",
			edit{tracking + "tracker.go", "watch.Cleared, watch.Gap, ", "watch.Cleared, "}),
		unit("caches are emptied again and again while the watch is behind", listener, "TestNothingStaysCachedWhileTheWatchIsBehind",
			edit{"node/internal/frontend/follow/follow.go", "for ; ; f.take(behind) {", "for {"}),
		unit("a call that hangs holds up no invalidation", listener, "TestACallThatHangsHoldsUpNoInvalidation",
			edit{listener + "/invalidate.go", "Add(longestStall); t.Due() {", "Add(longestStall); false {"}),
		unit("only a first read makes a notice old news", listener, "TestTheNoticeOfAChangeThatAFirstReadHasHadIsNoNews",
			edit{tracking + "client.go", "c.reading[name] = isNew && !isDue", "c.reading[name] = !isDue"}),
		unit("a client stays a reader during its first read", listener, "TestTheNoticeOfAChangeThatAFirstReadHasHadIsNoNews",
			edit{tracking + "readers.go", "return !r.reading[key]", "return true"}),
		unit("NOLOOP hides no other client's write", listener, "TestNoLoopSparesAClientOnlyItsOwnWrites",
			edit{tracking + "client.go", "c.due.keys[key] = mark{}", "c.due.keys[key] = m"}),
	}
}
