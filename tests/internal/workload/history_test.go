package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckTellsPossibleHistoriesFromImpossibleOnes(t *testing.T) {
	const counter = counterPrefix + "0"
	for name, c := range map[string]struct {
		calls     []call
		violation string
	}{
		"a read overlaps a write": {calls: []call{
			{verb: get, began: 2, ended: 3}, {verb: put, value: "x", began: 1, ended: 4},
		}},
		"a write is lost": {violation: "not linearizable", calls: []call{
			{verb: put, value: "x", began: 1, ended: 2}, {verb: get, began: 3, ended: 4},
		}},
		"a deleted key returns": {violation: "not linearizable", calls: []call{
			{verb: put, value: "x", began: 1, ended: 2}, {verb: remove, matched: true, began: 3, ended: 4}, {verb: get, value: "x", began: 5, ended: 6},
		}},
		"two swaps win": {violation: "not linearizable", calls: []call{
			{verb: swap, value: "x", matched: true, began: 1, ended: 3}, {verb: swap, value: "y", matched: true, began: 2, ended: 4},
		}},
		"an unknown write lands late": {calls: []call{
			{verb: put, value: "x", unknown: true, began: 1, ended: 2}, {verb: get, began: 3, ended: 4}, {verb: get, value: "x", began: 5, ended: 6},
		}},
		"an unknown write lands twice": {violation: "not linearizable", calls: []call{
			{verb: put, value: "x", unknown: true, began: 1, ended: 2}, {verb: remove, matched: true, began: 3, ended: 4}, {verb: get, value: "x", began: 5, ended: 6},
		}},
		"an unknown increment lands": {calls: []call{
			{key: counter, verb: increment, unknown: true}, {key: counter, verb: increment, sum: 2}, {key: counter, verb: get, value: "2"},
		}},
		"an increment lands twice": {violation: "it is 2", calls: []call{
			{key: counter, verb: increment, sum: 1}, {key: counter, verb: get, value: "2"},
		}},
		"an increment is lost": {violation: "one sum", calls: []call{
			{key: counter, verb: increment, sum: 1}, {key: counter, verb: increment, sum: 1}, {key: counter, verb: get, value: "2"},
		}},
		"sums run backwards": {violation: "smaller sum", calls: []call{
			{key: counter, verb: increment, sum: 2, began: 1, ended: 2}, {key: counter, verb: increment, sum: 1, began: 3, ended: 4}, {key: counter, verb: get, value: "2"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if err := (&History{calls: c.calls}).Check(); c.violation == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.violation)
			}
		})
	}
}
