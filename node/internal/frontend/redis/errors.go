package redis

import (
	"errors"
	"strings"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/node/internal/command"
)

const (
	errNoAuth    = command.Refusal("NOAUTH Authentication required.")
	errNoCluster = command.Refusal("ERR This instance has cluster support disabled")
)

var (
	errKeyTooLarge     = kv.NotApplied(kv.ErrKeyTooLarge)
	errArgTooLarge     = kv.NotApplied(kv.ErrValueTooLarge)
	errCommandTooLarge = kv.NotApplied(errors.New("one command is limited to 128 MiB and 1,048,576 arguments"))
)

func abortedBy(err error) error {
	return command.Refusal("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(err.Error(), "ERR "))
}
