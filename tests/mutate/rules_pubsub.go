package main

func pubSubRules() []rule {
	const (
		relay    = "node/internal/protocol/relay"
		hub      = "node/internal/frontend/pubsub/"
		listener = "node/internal/frontend/redis"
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
	}
}
