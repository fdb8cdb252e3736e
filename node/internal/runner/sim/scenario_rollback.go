package sim

import "time"

// rollbacks is a scenario's record of its disks.
type rollbacks struct {
	// rollbackChance is that a crash takes a disk back to one of its backups.
	rollbackChance float64
	backups        map[*Node][]Backup
}

// backUpDisks goes on taking backups until the storm is over.
func (s *scenario) backUpDisks() {
	if s.calm || s.rollbackChance == 0 {
		return
	}
	for _, n := range s.Nodes {
		if n.disk != nil {
			s.backups[n] = append(s.backups[n], n.Backup())
		}
	}
	s.After(s.upTo(400*time.Millisecond), s.backUpDisks)
}

// crash may lose a disk's last few commits, or any number of them.
func (s *scenario) crash(n *Node) {
	n.Crash()
	if backups := s.backups[n]; len(backups) > 0 && s.chance(s.rollbackChance) {
		n.RollBack(pick(s.World, backups[len(backups)-1], pick(s.World, backups...)))
	}
}

// resumeStoresThatAreBehind does what an operator would, once nobody else can come back.
func (s *scenario) resumeStoresThatAreBehind() {
	for segment, r := range s.Log.State.Recoveries() {
		switch {
		case !r.Behind():
		case s.rollbackChance == 0:
			s.fail("the sound stores of segment %d are taken to be behind", segment)
		default:
			s.ForceResume()
		}
	}
}

// resolveAside has an operator decide either way on the copies that are set aside.
func (s *scenario) resolveAside() {
	for _, n := range s.Nodes {
		if m := n.Machine(); m == nil || len(m.Aside()) == 0 {
			continue
		}
		if s.rollbackChance == 0 && n.Machine().Status().Recovery.Aside.RolledBack {
			s.fail("%s reports a rollback, and there has been none", n.Name)
		}
		if s.rollbackChance > 0 && s.chance(0.5) {
			n.RestoreAside()
			s.Run(time.Second)
			s.Settle()
		}
		n.DiscardAside()
	}
}
