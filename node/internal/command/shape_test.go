package command

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client/shape"
)

func TestTheGoClientKnowsWhereEachCommandGoes(t *testing.T) {
	var check func(cmd *Command)
	check = func(cmd *Command) {
		for name, sub := range cmd.subcommands {
			if name != "help" {
				check(sub)
			}
		}
		if cmd.subcommands != nil {
			return
		}
		// Any of the arguments can be a count of keys, and no two are alike.
		words := strings.Split(cmd.Name, "|")
		if words = append(words, "2", "3", "4", "5", "6", "7"); cmd.Keys.streams {
			words = []string{cmd.Name, "count", "1", "streams", "a", "b", "0", "0"}
		}
		var args, keys [][]byte
		for _, word := range words {
			args = append(args, []byte(word))
		}
		for key := range cmd.Keys.In(args) {
			keys = append(keys, key)
		}
		op := shape.Op(args)
		if cmd.Is(Reads | Writes) {
			assert.Equal(t, cmd.Is(Writes), op.Kind.Writes(), "whether %s writes", cmd.Name)
		}
		if assert.Equal(t, len(keys) == 0, op.Number == kv.AtAnyNode, "whether %s has no key", cmd.Name) && len(keys) > 0 {
			assert.Equal(t, string(keys[0]), string(op.Key), "the first key of %s", cmd.Name)
			assert.Equal(t, len(keys) == 1 && cmd.Name != "move", op.OnOneKey(), "whether %s has one key", cmd.Name)
		}
	}
	for _, cmd := range NewTable() {
		check(cmd)
	}
}
