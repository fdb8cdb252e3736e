package wire_test

import (
	"testing"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

func FuzzOpsInSpaces(f *testing.F) {
	codec[[]kv.Op]{
		[]kv.Op{
			{Kind: kv.Copy, Space: 1, ToSpace: 2, Key: key, Value: value},
			{Kind: kv.Unchanged, Key: key, Value: []byte{}, Expect: []byte{}, Version: 3},
		},
		func(ops []kv.Op) []byte { return wire.AppendOps(nil, ops) },
		func(data []byte) ([]kv.Op, error) { return wire.ReadOps(nil, data) },
	}.fuzz(f)
}

func FuzzRecordWithSteps(f *testing.F) {
	codec[wire.Record]{
		wire.Record{Marks: wire.MarkSteps, Steps: value, Version: 300},
		func(r wire.Record) []byte { return r.Encode(nil) },
		func(data []byte) (wire.Record, error) {
			r, err := wire.ReadRecord(data)
			return wire.Record{Marks: r.Marks & wire.MarkSteps, Steps: r.Steps, Version: r.Version}, err
		},
	}.fuzz(f)
}
