package main

import "slices"

const (
	sim      = "node/internal/runner/sim"
	chain    = "node/internal/protocol/chain/"
	core     = "node/internal/protocol/core/"
	liveness = "node/internal/protocol/liveness/"
	paged    = "node/internal/store/paged"
)

func rules() []rule {
	return slices.Concat(
		logRules(),
		formatRules(),
		callRules(),
		flowRules(),
		handoverRules(),
		placementRules(),
		durabilityRules(),
		rollbackRules(),
		leaseRules(),
		pipelineRules(),
		failureRules(),
		slowRules(),
		storeRules(),
		compressionRules(),
		transactionRules(),
		scriptRules(),
		userRules(),
		blockingRules(),
		watchRules(),
		treeRules(),
		spliceRules(),
		freeingRules(),
		pubSubRules(),
	)
}

// story returns a rule that a story in the simulator guards.
func story(says, test string, edits ...edit) rule { return rule{says, guard{sim, test}, edits} }

// unit returns a rule that a test in pkg guards.
func unit(says, pkg, test string, edits ...edit) rule { return rule{says, guard{pkg, test}, edits} }
