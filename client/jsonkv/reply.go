package jsonkv

import (
	"strconv"

	"github.com/pushgrid/pushgrid/bus/reply"
)

// Answer is the JSON of a Redis command that has not failed.
type Answer struct {
	Reply Reply `json:"reply"`
}

// Reply is a command's, as version 2 of the Redis protocol has it: null, a number, [Bytes], or an
// array of replies. An error among the items of an array is {"error": TEXT}.
type Reply reply.Value

// MarshalJSON implements json.Marshaler.
func (r Reply) MarshalJSON() ([]byte, error) { return appendReply(nil, reply.Value(r)) }

func appendReply(dst []byte, v reply.Value) (_ []byte, err error) {
	switch v = v.In(2); {
	case v.Kind == reply.KindNull, v.Kind == reply.KindNullArray:
		return append(dst, "null"...), nil
	case v.Kind == reply.KindInt, v.Kind == reply.KindBool:
		return strconv.AppendInt(dst, v.Int, 10), nil
	case v.Kind.HasItems():
		dst = append(dst, '[')
		for i := 0; i < len(v.Items) && err == nil; i++ {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = appendReply(dst, v.Items[i])
		}
		return append(dst, ']'), err
	}
	text, err := Bytes(v.Bytes).MarshalJSON()
	if v.Kind == reply.KindError {
		return append(append(append(dst, `{"error":`...), text...), '}'), err
	}
	return append(dst, text...), err
}
