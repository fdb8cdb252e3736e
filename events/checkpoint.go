package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pushgrid/pushgrid/ring"
)

// plainState is State without its JSON methods.
type plainState State

// stateJSON lays the segments out in columns, with owners as indexes into the
// members, which makes a checkpoint a tenth of the size.
type stateJSON struct {
	plainState
	Chains      [][]int  `json:"chains"`
	Targets     [][]int  `json:"targets"`
	Epochs      []uint64 `json:"epochs"`
	Generations []uint64 `json:"generations"`
}

// MarshalJSON implements json.Marshaler.
func (s *State) MarshalJSON() ([]byte, error) {
	ids := s.ids()
	j := stateJSON{plainState: plainState(*s), Chains: s.Chains().Indexes(ids), Targets: s.Targets().Indexes(ids)}
	for _, g := range s.Segments {
		j.Epochs, j.Generations = append(j.Epochs, g.Epoch), append(j.Generations, g.Generation)
	}
	return json.Marshal(j)
}

// UnmarshalJSON implements json.Unmarshaler. It accepts only the state of a grid
// that has been created.
func (s *State) UnmarshalJSON(data []byte) error {
	var j stateJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	next := State(j.plainState)
	// A segment has more owners than the grid's setting for a while after that is lowered.
	chains, chainsErr := fromIndexes(j.Chains, next.ids(), next.Grid.Segments, MaxOwners)
	targets, targetsErr := fromIndexes(j.Targets, next.ids(), next.Grid.Segments, MaxOwners)
	err := errors.Join(next.Grid.Validate(), chainsErr, targetsErr)
	for i := range next.Members {
		err = errors.Join(err, next.Members[i].Validate())
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(next.Resumptions, (*Resumption).malformed) {
		return errors.New("a resumption needs an epoch for each of its copies")
	}
	if len(j.Epochs) != len(chains) || len(j.Generations) != len(chains) {
		return errors.New("each segment needs an epoch and a generation")
	}
	next.Segments = make([]Segment, len(chains))
	for i := range next.Segments {
		next.Segments[i] = Segment{chains[i], targets[i], j.Epochs[i], j.Generations[i]}
	}
	*s = next
	return nil
}

func (s *State) ids() []ring.ID {
	ids := make([]ring.ID, len(s.Members))
	for i := range s.Members {
		ids[i] = s.Members[i].ID
	}
	return ids
}

func fromIndexes(rows [][]int, members []ring.ID, segments, mostOwners int) (ring.Table, error) {
	if len(rows) != segments {
		return nil, fmt.Errorf("a table has %d segments, not %d", len(rows), segments)
	}
	table := make(ring.Table, len(rows))
	for i, row := range rows {
		for _, m := range row {
			if m < 0 || m >= len(members) || table[i].Has(members[m]) || len(row) > mostOwners {
				return nil, fmt.Errorf("segment %d has impossible owners %v", i, row)
			}
			table[i] = append(table[i], members[m])
		}
	}
	return table, nil
}
