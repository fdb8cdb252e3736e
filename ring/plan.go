package ring

import "slices"

// Plan returns the target table for members, given the present one, whose
// length is the number of segments and whose lists may be empty, short, or name
// strangers. Each segment gets as many distinct owners as asked, or every
// member with a positive weight if those are fewer. In order of priority:
//
//  1. A segment's owners span as many sites, then racks, then machines as the
//     members allow.
//  2. Each member's copies and heads are within one of its share by weight, as
//     far as that diversity and one copy per segment permit.
//  3. Few copies move, then few heads change. A member is filled first with
//     its OldCopies.
//  4. A member shares segments with many peers, the pushes are spread over the
//     old LAST_OWNERs, and owners that stay keep their order.
//
// The result depends only on the arguments, which Plan does not change, and
// planning it again changes nothing. It shares unchanged lists with present.
func Plan(present Table, members []Member, owners int) Table {
	// The topology becomes a rule that each segment obeys (layout.go), and the
	// weights become quotas (quota.go). One balancer (balance.go) then runs
	// twice: to choose each segment's owners (copies.go), and to choose a head
	// among them (heads.go). Last, the chains are put in order (order.go).
	p := newProblem(present, members, owners)
	if p == nil {
		return make(Table, len(present))
	}
	p.setQuotas(p.weights())
	chains := p.placeCopies()
	p.order(chains, p.placeHeads(chains))
	return p.table(present, chains)
}

// newProblem returns a problem that has no quotas yet, or nil if nobody can own anything.
func newProblem(present Table, members []Member, owners int) *problem {
	members, index := eligible(members)
	width := min(owners, len(members))
	if width <= 0 {
		return nil
	}
	p := &problem{members: members, width: width, before: number(present, index), layout: newLayout(members, width)}
	p.holders = p.findHolders()
	return p
}

// table returns chains as a table, which shares unchanged lists with present.
func (p *problem) table(present Table, chains [][]int) Table {
	target, list := make(Table, len(present)), make(Owners, p.width)
	for segment, chain := range chains {
		for i, m := range chain {
			list[i] = p.members[m].ID
		}
		target[segment] = present[segment]
		if !slices.Equal(list, present[segment]) {
			target[segment] = slices.Clone(list)
		}
	}
	return target
}

// problem is what the stages of a plan have in common. They know a member by
// its index in members.
type problem struct {
	members []Member
	width   int     // owners per segment
	before  [][]int // the present table, with nobody in place of those who must go
	holders [][]int // by segment: who has an old copy; nil if nobody holds any
	layout  layout

	copyWeights []float64
	copyQuota   []quota
	headQuota   []quota
}

// nobody stands where a member's index is missing.
const nobody = -1

// headBefore returns the present head of segment, or nobody if it is gone.
func (p *problem) headBefore(segment int) int {
	if len(p.before[segment]) == 0 {
		return nobody
	}
	return p.before[segment][0]
}

// eligible returns the members that may own segments, and the index of each.
func eligible(all []Member) ([]Member, map[ID]int) {
	members := make([]Member, 0, len(all))
	index := make(map[ID]int, len(all))
	for _, m := range all {
		if _, seen := index[m.ID]; !seen && m.Weight > 0 {
			index[m.ID] = len(members)
			members = append(members, m)
		}
	}
	return members, index
}

// number rewrites table with indexes in place of IDs.
func number(table Table, index map[ID]int) [][]int {
	numbered := make([][]int, len(table))
	all := make([]int, 0, 2*len(table))
	for segment, owners := range table {
		start := len(all)
		for _, id := range owners {
			m, ok := index[id]
			if !ok {
				m = nobody
			}
			all = append(all, m)
		}
		numbered[segment] = all[start:]
	}
	return numbered
}
