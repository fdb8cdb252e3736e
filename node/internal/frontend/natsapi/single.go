package natsapi

import (
	"context"
	"encoding/json"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

// The headers that describe a key in an answer.
const (
	versionHeader  = "Version"
	deadlineHeader = "Deadline"
)

// single answers requests about one key. Their bodies are raw bytes, and all else
// is in headers.
func (s *Service) single(v verb) answerer {
	return func(ctx context.Context, grid charged, request micro.Request) *nats.Msg {
		o, err := parseSingle(v, request.Headers(), request.Data())
		if err != nil {
			return failure(err)
		}
		op, err := o.compile(s.room())
		if err != nil {
			return failure(err)
		}
		r := client.Over(grid).Run(ctx, op)
		answer := &nats.Msg{Header: nats.Header{}}
		switch {
		case r.Err != nil:
			answer = failure(explainSize(v, r.Err))
		case v == verbGet:
			answer.Data = r.Value
		case v == verbIncrement:
			answer.Data = strconv.AppendInt(nil, r.Sum, 10)
		case v == verbDelete:
			answer.Data = strconv.AppendBool(nil, r.Found)
		default:
			answer.Data = []byte("OK")
		}
		if r.Version != 0 {
			answer.Header.Set(versionHeader, strconv.FormatUint(r.Version, 10))
		}
		if !r.Deadline.IsZero() {
			answer.Header.Set(deadlineHeader, strconv.FormatInt(r.Deadline.UnixMilli(), 10))
		}
		return answer
	}
}

// parseSingle takes the key from the Key header or, for all but a put, the body.
func parseSingle(v verb, headers micro.Headers, body []byte) (operation, error) {
	o := operation{Verb: v}
	seen := map[string]bool{}
	for name, values := range headers {
		name = strings.ToLower(name)
		known, err := o.setHeader(name, strings.Join(values, ","))
		switch {
		case known && (seen[name] || len(values) > 1):
			return o, invalid("the header %q is given twice", name)
		case err != nil:
			return o, err
		}
		seen[name] = true
	}
	switch {
	case v == verbPut && o.Key == nil:
		return o, invalid("put takes its key from the Key header, and its value from the body")
	case v == verbPut:
		o.Value = jsonkv.Present(body)
	case len(body) == 0: // The empty key needs the header: more likely, the key was forgotten.
	case o.Key != nil:
		return o, invalid("%s takes its key from the body or from the Key header, not both", v)
	default:
		o.Key = body
	}
	return o, nil
}

// setHeader takes a header whose name is in lower case. Unknown ones, as for
// tracing, pass; but a misspelt condition must not become an unconditional write.
func (o *operation) setHeader(name, value string) (known bool, err error) {
	switch name {
	case "key":
		key, err := url.PathUnescape(value)
		if err != nil {
			return true, invalid("the Key header is percent-encoded, so write a %% as %%25")
		}
		o.Key = jsonkv.Bytes(key)
		return true, nil
	case "ttl":
		o.TTL = value
	case "by":
		o.By = json.Number(value)
	case "if-version":
		o.IfVersion = json.Number(value)
	case "if-absent":
		if o.IfAbsent, err = strconv.ParseBool(value); err != nil {
			return true, invalid("the If-Absent header is %.40q, not true or false", value)
		}
	default:
		if strings.HasPrefix(name, "if-") || strings.HasPrefix(name, "if_") {
			return false, invalid("the condition %.40q is not If-Version or If-Absent", name)
		}
		return false, nil
	}
	if value == "" {
		return true, invalid("the header %q is empty", name)
	}
	return true, nil
}

// count answers with the number of keys.
func (s *Service) count(ctx context.Context, grid charged, request micro.Request) *nats.Msg {
	if len(request.Data()) > 0 {
		return failure(invalid("count takes no body: it counts all keys"))
	}
	n, err := client.Over(grid).Count(ctx)
	if err != nil {
		return failure(err)
	}
	return &nats.Msg{Data: strconv.AppendInt(nil, n, 10)}
}
