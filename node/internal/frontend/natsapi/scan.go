package natsapi

import (
	"context"
	"encoding/json"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/jsonkv"
)

const maxScanCount = 10_000

type scanRequest struct {
	Pattern jsonkv.Bytes `json:"pattern"`
	Cursor  json.Number  `json:"cursor"`
	Count   int          `json:"count"`
	Values  bool         `json:"values"`
}

type scanAnswer struct {
	Entries []scanEntry `json:"entries"`
	// Cursor is 0 at the end of the scan.
	Cursor uint64 `json:"cursor,string"`
}

type scanEntry struct {
	jsonkv.Entry
	// TooLarge stands in for a value that no answer could hold.
	TooLarge bool `json:"value_too_large,omitzero"`
}

func parseScan(body []byte) (options kv.ScanOptions, cursor uint64, err error) {
	var q scanRequest
	if len(body) > 0 {
		if q, err = decode[scanRequest](body); err != nil {
			return options, 0, err
		}
	}
	if q.Cursor != "" {
		if cursor, err = strconv.ParseUint(q.Cursor.String(), 10, 64); err != nil {
			return options, 0, invalid("the cursor %.40q is not one that a scan returned", q.Cursor)
		}
	}
	switch {
	case q.Count < 0 || q.Count > maxScanCount:
		return options, 0, invalid("count must be from 1 to %d, not %d", maxScanCount, q.Count)
	case q.Count == 0:
		q.Count = kv.DefaultScanCount
	}
	return kv.ScanOptions{Pattern: q.Pattern, Count: q.Count, Values: q.Values}, cursor, nil
}

// scan answers with one page. A cursor cannot point into a page, so one that is
// too large for an answer is fetched again, smaller.
func (s *Service) scan(ctx context.Context, grid charged, request micro.Request) *nats.Msg {
	options, cursor, err := parseScan(request.Data())
	if err != nil {
		return failure(err)
	}
	for room, held := s.room(), grid.account.Held(); ; grid.forget(held) {
		entries, next, err := kv.ScanPage(ctx, grid, options, cursor)
		if err != nil {
			return failure(err)
		}
		page := pageOf(entries, next, options.Values)
		body := encode(page)
		if len(body) > room && options.Count == 1 {
			for i := range page.Entries {
				page.Entries[i].Value, page.Entries[i].TooLarge = nil, options.Values
			}
			body = encode(page)
		}
		switch {
		case len(body) <= room:
			return &nats.Msg{Data: body}
		case options.Count == 1:
			return failure(refusal(kv.ErrKeyTooLarge, "a key does not fit in an answer: raise NATS's max_payload"))
		}
		options.Count = max(1, int(int64(options.Count)*int64(room)/int64(len(body))/2))
	}
}

func pageOf(entries []kv.Entry, next uint64, values bool) scanAnswer {
	page := scanAnswer{Entries: make([]scanEntry, len(entries)), Cursor: next}
	for i, e := range entries {
		page.Entries[i].Entry = jsonkv.Entry{Key: e.Key, Version: e.Version, Deadline: e.Deadline}
		if values {
			page.Entries[i].Value = jsonkv.Present(e.Value)
		}
	}
	return page
}
