package command

import "github.com/pushgrid/pushgrid/bus/kv"

// Rights say what a caller may not do. The zero value allows everything.
type Rights struct {
	ReadOnly, NoFlush bool
	// Barred has a bit for each database that is out of bounds, from the lowest.
	Barred uint16
}

// Reaches reports whether r allows a database.
func (r Rights) Reaches(db kv.Space) bool { return r.Barred>>db&1 == 0 }

// Covers reports whether r allows all that other does.
func (r Rights) Covers(other Rights) bool {
	return (!r.ReadOnly || other.ReadOnly) && (!r.NoFlush || other.NoFlush) && r.Barred&^other.Barred == 0
}

// Admit says why cmd may not be planned or run next, if it may not.
func (p *Plan) Admit(cmd *Command) error {
	if p.Rights != (Rights{}) {
		if err := p.Rights.Admit(cmd, p.Space); err != nil {
			return err
		}
	}
	if p.InDoubt && (cmd.Is(Writes) || cmd.Keys.Any() && !cmd.Is(Reads)) { // A script may write.
		return errInDoubt
	}
	return nil
}

// Admit says why r does not allow cmd in a database, if it does not.
func (r Rights) Admit(cmd *Command, db kv.Space) error {
	switch {
	case r.ReadOnly && cmd.Is(Writes|Affects|Flushes):
		return Refusef("NOPERM This user is read-only, and may not run the '%s' command", cmd.Name)
	case r.NoFlush && cmd.Is(Flushes):
		return Refusef("NOPERM This user may not flush, and so may not run the '%s' command", cmd.Name)
	case r.Barred != 0 && cmd.Is(AllDatabases):
		return Refusef("NOPERM This user may not use every database, and so may not run the '%s' command", cmd.Name)
	case !r.Reaches(db) && (cmd.Keys.Any() || cmd.Is(WholeGrid)):
		return errBarred(db)
	}
	return nil
}

func errBarred(db kv.Space) error { return Refusef("NOPERM This user may not use database %d", db) }
