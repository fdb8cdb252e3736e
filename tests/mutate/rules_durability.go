package main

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
