package ring

import "slices"

// copyRules are the rules for choosing each segment's owners.
type copyRules struct {
	*problem
	shared  []int32 // by pair of members: the segments that both own
	pushes  []int   // by member: the copies that it must push
	outlook headOutlook
}

// placeCopies returns the owners of each segment, in no particular order.
func (p *problem) placeCopies() [][]int {
	n := len(p.members)
	rules := &copyRules{
		problem: p,
		shared:  make([]int32, n*n),
		pushes:  make([]int, n),
		outlook: p.newHeadOutlook(),
	}
	seats, displaced := p.keep()
	for kept := range slices.Chunk(seats, p.width) {
		for i, m := range kept {
			if m != nobody {
				rules.share(m, kept[:i], +1)
			}
		}
	}
	b := balancer{seating: newSeating(seats, p.width, n), rules: rules, quotas: p.copyQuota}
	if displaced || rules.holders != nil {
		b.settle(free, cheap)
	} else {
		b.settle()
	}
	return b.rows()
}

func (p *problem) findHolders() [][]int {
	var holders [][]int
	for m, member := range p.members {
		for _, segment := range member.OldCopies {
			if segment < 0 || segment >= len(p.before) {
				continue
			}
			if holders == nil {
				holders = make([][]int, len(p.before))
			}
			holders[segment] = append(holders[segment], m)
		}
	}
	return holders
}

// keep seats the present owners as far as the layout admits them, and reports
// whether it turned any away.
func (p *problem) keep() (seats []int, displaced bool) {
	seats = slices.Repeat([]int{nobody}, len(p.before)*p.width)
	for segment, owners := range p.before {
		kept := seats[segment*p.width:][:0]
		for _, m := range owners {
			switch {
			case m == nobody:
			case p.layout.admits(m, kept, p.width):
				kept = append(kept, m)
			default:
				displaced = true
			}
		}
	}
	return seats, displaced
}

func (p *problem) price(segment, m int) price {
	switch {
	case slices.Contains(p.before[segment], m):
		return free
	case p.holders != nil && slices.Contains(p.holders[segment], m):
		return cheap
	default:
		return dear
	}
}

func (r *copyRules) candidates(list []int, segment int, others []int, limit price) []int {
	if limit >= dear {
		for m := range r.members {
			list = append(list, m)
		}
	} else {
		list = append(list, r.before[segment]...)
		if r.holders != nil {
			list = append(list, r.holders[segment]...)
		}
	}
	return slices.DeleteFunc(list, func(m int) bool { return m == nobody || !r.layout.admits(m, others, r.width) })
}

// strain favours, most of all, a move that spares a change of head; then one
// that pairs members who share little, and one whose pusher has little to do.
func (r *copyRules) strain(segment, giver, taker int, others []int) float64 {
	const perHead = 8
	strain := perHead*float64(r.outlook.changes(segment, giver, taker)) + r.crowding(taker, others)
	if giver != nobody {
		strain -= r.crowding(giver, others)
	}
	if pusher := r.pusher(segment); pusher != nobody {
		strain += float64(r.pushes[pusher])
	}
	return strain
}

func (r *copyRules) moved(segment, giver, taker int, others []int) {
	r.share(taker, others, +1)
	if giver != nobody {
		r.share(giver, others, -1)
	}
	if pusher := r.pusher(segment); pusher != nobody {
		r.pushes[pusher]++
	}
	r.outlook.moved(segment, giver, taker)
}

// pusher returns the last of the segment's present owners that stays a member.
func (r *copyRules) pusher(segment int) int {
	for _, m := range slices.Backward(r.before[segment]) {
		if m != nobody {
			return m
		}
	}
	return nobody
}

// crowding measures the segments that m shares with each of others against the
// number they would share by chance.
func (r *copyRules) crowding(m int, others []int) float64 {
	crowding := 0.0
	for _, o := range others {
		chance := max(r.copyQuota[m].share, 1) * max(r.copyQuota[o].share, 1) / float64(len(r.before))
		crowding += float64(r.shared[m*len(r.members)+o]) / chance
	}
	return crowding
}

func (r *copyRules) share(m int, others []int, change int32) {
	for _, o := range others {
		r.shared[m*len(r.members)+o] += change
		r.shared[o*len(r.members)+m] += change
	}
}
