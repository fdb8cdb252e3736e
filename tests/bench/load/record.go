package load

import "bytes"

// record is what one client knows of the keys that only it writes. Since it does
// one thing at a time, each read has exactly one right answer.
type record struct {
	data Dataset
	// keys has those that differ from revision 0, and touched lists them.
	keys    map[int]keyState
	touched []int
}

type keyState struct {
	revision int
	deleted  bool
	// doubtful keys are used no more: a write that failed may yet take effect, and
	// a key that was read wrongly would be counted again.
	doubtful bool
}

func newRecord(data Dataset) *record { return &record{data: data, keys: map[int]keyState{}} }

// command returns what to send to apply a verb to the i-th key.
func (r *record) command(verb Verb, i int) Command {
	if verb == Set {
		return r.data.Set(i, r.keys[i].revision+1)
	}
	return Command{Verb: verb, Key: r.data.Key(i)}
}

// observe takes the reply to a command, and reports whether it is a wrong read.
func (r *record) observe(verb Verb, i int, reply Reply) (wrong bool) {
	state, known := r.keys[i]
	switch {
	case verb == Get:
		if reply.Err != nil || r.matches(i, reply.Value) {
			return false
		}
		state.doubtful = true
	case reply.Err != nil:
		state.doubtful = true
	default:
		state = keyState{revision: state.revision + 1, deleted: verb == Del}
	}
	if r.keys[i] = state; !known {
		r.touched = append(r.touched, i)
	}
	return verb == Get
}

func (r *record) matches(i int, value []byte) bool {
	state := r.keys[i]
	if state.deleted {
		return value == nil
	}
	return bytes.Equal(value, r.data.Value(i, state.revision))
}

// absent bounds the number of keys that should not exist.
func (r *record) absent() (least, most int) {
	for _, state := range r.keys {
		switch {
		case state.doubtful:
			most++
		case state.deleted:
			least, most = least+1, most+1
		}
	}
	return least, most
}
