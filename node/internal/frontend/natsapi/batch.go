package natsapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const (
	// resultRoom holds any result that has no value. It is set aside for each
	// operation beforehand, so that a write's outcome can always be reported.
	resultRoom = 256
	// getsAtOnce bounds memory, since each get may fetch as much as an answer holds.
	getsAtOnce = 64
)

type batchRequest struct {
	Atomic bool        `json:"atomic"`
	Ops    []operation `json:"ops"`
}

type batchAnswer struct {
	Results []json.RawMessage `json:"results"`
}

type batchResult struct {
	Found    bool         `json:"found,omitzero"`
	Value    jsonkv.Bytes `json:"value,omitzero"`
	Sum      *int64       `json:"sum,string,omitzero"`
	Version  uint64       `json:"version,string,omitzero"`
	Deadline int64        `json:"deadline,omitzero"`
	Error    string       `json:"error,omitzero"`
	Code     string       `json:"code,omitzero"`
	Outcome  string       `json:"outcome,omitzero"`
}

// batch answers requests for many operations, which may be writes or not.
func (s *Service) batch(mayWrite bool) answerer {
	return func(ctx context.Context, grid charged, request micro.Request) *nats.Msg {
		room, keys, held := s.room(), client.Over(grid), grid.account.Held()
		b, ops, err := parseBatch(request.Data(), mayWrite, room)
		if err != nil {
			return failure(err)
		}
		answer := results{operations: b.Ops, room: room - (len(ops)+1)*resultRoom}
		if b.Atomic {
			all, err := keys.Atomic(ctx, ops...)
			if errors.Is(err, kv.ErrCallTooLarge) {
				err = errNoRoom
			}
			if err != nil {
				return failure(err)
			}
			answer.add(all)
		}
		for done := len(answer.Results); done < len(ops); done = len(answer.Results) {
			answer.add(keys.Batch(ctx, ops[done:done+nextWave(b.Ops[done:])]...))
			grid.forget(held)
		}
		return &nats.Msg{Data: encode(answer.batchAnswer)}
	}
}

// parseBatch checks the whole of a batch before any of it runs.
func parseBatch(body []byte, mayWrite bool, room int) (batchRequest, []client.Op, error) {
	b, err := decode[batchRequest](body)
	switch limit := room/resultRoom - 1; {
	case err != nil:
		return b, nil, err
	case len(b.Ops) == 0:
		return b, nil, invalid(`a batch needs "ops"`)
	case len(b.Ops) > limit:
		return b, nil, refusal(kv.ErrCallTooLarge, "with this NATS max_payload a batch may have %d operations, not %d", limit, len(b.Ops))
	}
	ops := make([]client.Op, len(b.Ops))
	for i := range b.Ops {
		if ops[i], err = b.Ops[i].compile(room); err == nil && b.Ops[i].Verb.writes() && !mayWrite {
			err = invalid("%s belongs in a batch on the write subject", b.Ops[i].Verb)
		}
		if err != nil {
			return b, nil, fmt.Errorf("ops[%d]: %w", i, err)
		}
	}
	return b, ops, nil
}

// nextWave returns how many of the operations to run at once.
func nextWave(operations []operation) int {
	gets := 0
	for i := range operations {
		if operations[i].Verb == verbGet {
			if gets++; gets > getsAtOnce {
				return i
			}
		}
	}
	return len(operations)
}

// results fills an answer. A value for which there is no room left becomes an error.
type results struct {
	batchAnswer
	operations []operation
	room       int
}

func (a *results) add(all []client.Result) {
	for _, r := range all {
		v := a.operations[len(a.Results)].Verb
		encoded := encode(resultOf(v, r))
		if extra := len(encoded) + len(",") - resultRoom; extra > a.room {
			r.Err = errNoRoom
			encoded = encode(resultOf(v, r))
		} else {
			a.room -= extra
		}
		a.Results = append(a.Results, encoded)
	}
}

func resultOf(v verb, r client.Result) batchResult {
	result := batchResult{Found: r.Found, Version: r.Version, Deadline: jsonkv.Millis(r.Deadline)}
	switch err := explainSize(v, r.Err); {
	case err != nil:
		result.Error, result.Code, result.Outcome = err.Error(), client.CodeOf(err), client.OutcomeOf(err)
	case v == verbGet:
		result.Value = jsonkv.Present(r.Value)
	case v == verbIncrement:
		result.Sum = &r.Sum
	}
	return result
}
