package command

import (
	"math"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/reply"
)

// Database is the one that a caller has selected. The zero value is database 0.
type Database struct {
	Space kv.Space
	// InDoubt says that the last SELECT failed. Many clients pass over that error, and
	// would go on to write to, or flush, a database that is somebody else's.
	InDoubt bool
}

const errInDoubt = Refusal("ERR the last SELECT failed, so nothing is written until one succeeds")

// planSelect changes the database of the commands that are planned next at once, and that
// of the caller when the reply is due.
func planSelect(p *Plan, args [][]byte) (Replier, error) {
	space, err := p.database(args[1])
	if p.InDoubt = err != nil; err == nil {
		p.Space = space
	}
	caller, selected := p.Caller, p.Database
	return func([]kv.Result) reply.Value {
		if caller != nil {
			caller.Keyspace().Database = selected
		}
		if err != nil {
			return Failure(err)
		}
		return reply.OK
	}, nil
}

func planMove(p *Plan, args [][]byte) (Replier, error) {
	to, err := p.database(args[2])
	switch {
	case err != nil:
		return nil, err
	case to == p.Space:
		return nil, errSameObject
	}
	p.addTo(to, kv.Op{Kind: kv.Rename, If: kv.IfAbsent, Key: args[1], Value: args[1]})
	return replyApplied, nil
}

// database reads the number of one that the caller may use. A cluster has only the first.
func (p *Plan) database(arg []byte) (kv.Space, error) {
	switch db, err := intArg(arg); {
	case err != nil:
		return 0, err
	case db < math.MinInt32 || db > math.MaxInt32:
		return 0, Refusef("ERR value is out of range, value must between %d and %d", math.MinInt32, math.MaxInt32)
	case db < 0 || db >= kv.Databases || db > 0 && p.Cluster:
		return 0, errNoSuchDB
	case !p.Rights.Reaches(kv.Space(db)):
		return 0, errBarred(kv.Space(db))
	default:
		return kv.Space(db), nil
	}
}
