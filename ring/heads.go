package ring

import "slices"

// headRules are the rules for choosing a head among each segment's owners.
type headRules struct {
	*problem
	owners [][]int
	heirs  []int // by segment: its first present owner that stays, or nobody
}

// placeHeads returns the head of each segment.
func (p *problem) placeHeads(owners [][]int) []int {
	heads, heirs := p.heirs(owners)
	rules := &headRules{problem: p, owners: owners, heirs: heirs}
	b := balancer{seating: newSeating(heads, 1, len(p.members)), rules: rules, quotas: p.headQuota}
	b.settle(free, cheap)
	return b.holder
}

// heirs returns, for each segment, an owner to start from as its head, and its first
// present owner that stays or else nobody.
func (p *problem) heirs(owners [][]int) (heads, heirs []int) {
	heads, heirs = make([]int, len(owners)), make([]int, len(owners))
	for segment, chain := range owners {
		heirs[segment], heads[segment] = nobody, chain[segment%p.width]
		if i := slices.IndexFunc(p.before[segment], func(m int) bool { return slices.Contains(chain, m) }); i >= 0 {
			heirs[segment], heads[segment] = p.before[segment][i], p.before[segment][i]
		}
	}
	return heads, heirs
}

func (r *headRules) price(segment, m int) price {
	if m == r.headBefore(segment) {
		return free
	}
	return cheap
}

func (r *headRules) candidates(list []int, segment int, _ []int, _ price) []int {
	return append(list, r.owners[segment]...)
}

// strain disfavours a head that overtakes another present owner.
func (r *headRules) strain(segment, _, taker int, _ []int) float64 {
	if taker != r.heirs[segment] && slices.Contains(r.before[segment], taker) {
		return float64(len(r.owners))
	}
	return 0
}

func (*headRules) moved(_, _, _ int, _ []int) {}

// headOutlook guesses, while copies are being placed, who will head each
// segment. A member short of heads can then be given copies of the segments
// whose heads have too many, and get its heads with one change each.
type headOutlook struct {
	quotas []quota
	head   []int // by segment; nobody if it is open
	count  []int // by member
}

func (p *problem) newHeadOutlook() headOutlook {
	o := headOutlook{quotas: p.headQuota, head: make([]int, len(p.before)), count: make([]int, len(p.members))}
	for segment := range o.head {
		o.head[segment] = nobody
		o.appoint(segment, p.headBefore(segment))
	}
	return o
}

// changes estimates the changes of head that a move of a copy adds or saves.
func (o *headOutlook) changes(segment, giver, taker int) int {
	if saved := o.saved(segment, taker); saved > 0 {
		return -saved
	}
	if giver != nobody && giver == o.head[segment] {
		return 1
	}
	return 0
}

// saved counts the members, of taker and the segment's head, that would come
// closer to their quotas if taker became the head; none if either would suffer.
func (o *headOutlook) saved(segment, taker int) int {
	head, saved := o.head[segment], 0
	if o.count[taker] >= o.quotas[taker].high || head != nobody && o.count[head] <= o.quotas[head].low {
		return 0
	}
	if o.count[taker] < o.quotas[taker].low {
		saved++
	}
	if head == nobody || o.count[head] > o.quotas[head].high {
		saved++
	}
	return saved
}

func (o *headOutlook) moved(segment, giver, taker int) {
	if giver == o.head[segment] || o.saved(segment, taker) > 0 {
		o.appoint(segment, taker)
	}
}

func (o *headOutlook) appoint(segment, m int) {
	if old := o.head[segment]; old != nobody {
		o.count[old]--
	}
	if o.head[segment] = m; m != nobody {
		o.count[m]++
	}
}
