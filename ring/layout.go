package ring

import "slices"

// layout reduces the topology to two rules. Of the levels site, rack, machine
// and member, take the coarsest that has a domain for each owner of a segment.
// Its domains are the cells, and those of the level above are the zones. Owners
// are as diverse as can be, at every level, exactly when no cell has two of
// them and every zone has one.
type layout struct {
	zones, cells partition
}

// partition divides the members into numbered domains.
type partition struct {
	of    []int // each member's domain
	count int
}

func newLayout(members []Member, width int) layout {
	// The levels, coarsest first. The last gives each member a cell of its own.
	levels := [...]func(Topology) (name string, shared bool){
		func(t Topology) (string, bool) { return t.Site, true },
		func(t Topology) (string, bool) { return t.Rack, true },
		func(t Topology) (string, bool) { return t.Machine, t.Machine != "" },
		func(Topology) (string, bool) { return "", false },
	}
	l := layout{cells: partition{of: make([]int, len(members)), count: 1}}
	for _, level := range levels {
		l = layout{zones: l.cells, cells: l.cells.split(members, level)}
		if l.cells.count >= width {
			break
		}
	}
	return l
}

// split divides each domain by the names that level gives to its members. A
// member whose name is not shared gets a domain to itself.
func (p partition) split(members []Member, level func(Topology) (name string, shared bool)) partition {
	type path struct {
		parent int
		name   string
	}
	domains := map[path]int{}
	finer := partition{of: make([]int, len(members))}
	for m, member := range members {
		name, shared := level(member.Topology)
		key := path{p.of[m], name}
		domain, known := domains[key]
		if !known || !shared {
			domain = finer.count
			finer.count++
			domains[key] = domain
		}
		finer.of[m] = domain
	}
	return finer
}

// together reports whether one of others is in m's domain.
func (p partition) together(m int, others []int) bool {
	return slices.ContainsFunc(others, func(o int) bool { return p.of[o] == p.of[m] })
}

// admits reports whether m can join others as an owner of a segment, such that
// its remaining seats, of width in all, can still be filled by the rules.
func (l layout) admits(m int, others []int, width int) bool {
	if len(others) == width || l.cells.together(m, others) {
		return false
	}
	if l.zones.count == 1 || !l.zones.together(m, others) {
		return true
	}
	missing := l.zones.count
	for i, o := range others {
		if !l.zones.together(o, others[:i]) {
			missing--
		}
	}
	return missing < width-len(others)
}
