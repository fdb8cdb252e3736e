package ring

import "slices"

// Head returns the first owner, which orders the segment's writes, or the zero
// ID if there is none.
func (o Owners) Head() ID {
	if len(o) == 0 {
		return ID{}
	}
	return o[0]
}

// Last returns LAST_OWNER, or the zero ID if there is none.
func (o Owners) Last() ID {
	if len(o) == 0 {
		return ID{}
	}
	return o[len(o)-1]
}

// Has reports whether id is an owner.
func (o Owners) Has(id ID) bool { return slices.Contains(o, id) }

// Without returns, in order, the owners for which drop is false. The result is
// a new list, or o itself if nobody goes.
func (o Owners) Without(drop func(ID) bool) Owners {
	if !slices.ContainsFunc(o, drop) {
		return o
	}
	return slices.DeleteFunc(slices.Clone(o), drop)
}

// Key returns a string that is the same for the same owners in the same order.
func (o Owners) Key() string {
	key := make([]byte, 0, len(o)*len(ID{}))
	for i := range o {
		key = append(key, o[i][:]...)
	}
	return string(key)
}
