package natsapi

import (
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/micro"

	"github.com/pushgrid/pushgrid/bus/kv"
)

// databaseOf returns the key space that a request's DB header names.
func databaseOf(headers micro.Headers) (kv.Space, error) {
	var given []string
	for name, values := range headers {
		if strings.EqualFold(name, "db") {
			given = append(given, values...)
		}
	}
	if given == nil {
		return kv.MainSpace, nil
	}
	number, err := strconv.Atoi(strings.Join(given, ","))
	if err != nil || number < 0 || number >= kv.Databases {
		return 0, invalid("the DB header is one number, from 0 to %d", kv.Databases-1)
	}
	return kv.Space(number), nil
}
