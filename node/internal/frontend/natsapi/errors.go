package natsapi

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
)

// The headers of an error, beside micro's own.
const (
	codeHeader    = "Error-Code"
	outcomeHeader = "Outcome"
)

// explained is a code with words that fit the request.
type explained struct {
	code kv.Code
	text string
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.code }

// refusal returns a "not applied" error. Its text goes into a header, so whatever
// it repeats of the request must be quoted and short.
func refusal(code kv.Code, format string, args ...any) error {
	return kv.NotApplied(explained{code, fmt.Sprintf(format, args...)})
}

func invalid(format string, args ...any) error { return refusal(kv.ErrInvalid, format, args...) }

var errNoRoom = refusal(kv.ErrValueTooLarge,
	"the value does not fit in this answer (NATS max_payload): use the Go client or the Redis protocol")

// explainSize names the true limit when a get has found a value too large to fetch.
func explainSize(v verb, err error) error {
	if v == verbGet && errors.Is(err, kv.ErrCallTooLarge) {
		return errNoRoom
	}
	return err
}

// failure returns the answer that reports err.
func failure(err error) *nats.Msg {
	return &nats.Msg{Header: nats.Header{
		micro.ErrorHeader:     {err.Error()},
		micro.ErrorCodeHeader: {strconv.Itoa(statusOf(err))},
		codeHeader:            {client.CodeOf(err)},
		outcomeHeader:         {client.OutcomeOf(err)},
	}}
}

// statusOf returns a number, because micro clients in some languages demand one.
func statusOf(err error) int {
	code, _ := errors.AsType[kv.Code](err)
	switch {
	case errors.Is(err, kv.ErrOutcomeUnknown):
		return http.StatusGatewayTimeout
	case errors.Is(err, client.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, client.ErrExists), errors.Is(err, client.ErrVersionMismatch), code == kv.ErrCheckFailed:
		return http.StatusPreconditionFailed
	}
	switch code {
	case kv.ErrInvalid, kv.ErrCrossSlot, kv.ErrBadExpiry, kv.ErrNotInteger, kv.ErrOverflow, kv.ErrWrongType:
		return http.StatusBadRequest
	case kv.ErrKeyTooLarge, kv.ErrValueTooLarge, kv.ErrCallTooLarge:
		return http.StatusRequestEntityTooLarge
	case kv.ErrDamaged:
		return http.StatusInternalServerError
	case kv.ErrFull:
		return http.StatusInsufficientStorage
	}
	return http.StatusServiceUnavailable
}
