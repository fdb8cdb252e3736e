package bus

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// reassemble feeds lines of "HEADER:DATA" to r, and returns the whole messages.
func reassemble(t *testing.T, r *reassembler, script string) (messages []string) {
	t.Helper()
	for line := range strings.SplitSeq(script, "\n") {
		header, part, _ := strings.Cut(line, ":")
		if data, whole := r.add("subject", header, []byte(part)); whole {
			f, _ := parseFragment(header, len(part))
			require.Len(t, data, f.total)
			messages = append(messages, string(data))
		}
		spent := 0
		for _, u := range r.messages {
			spent += u.cost()
		}
		require.Equal(t, spent, r.spent)
		require.LessOrEqual(t, spent, r.budget)
	}
	return messages
}

// smallBudget holds two short fragments.
const smallBudget = 2*fragmentOverhead + 10

var reassemblies = []struct {
	name, script string
	messages     []string
	dropped      int
}{
	{"interleaved", "a 0 4:12\nb 0 2:x\nb 1 2:y\na 2 4:34", []string{"xy", "1234"}, 0},
	{"first lost", "a 1 2:2", nil, 1},
	{"middle lost", "a 0 3:1\na 2 3:3\na 1 3:2", nil, 2},
	{"repeated", "a 0 2:1\na 0 2:1", nil, 1},
	{"total changed", "a 0 3:1\na 1 2:2", nil, 1},
	{"malformed", "a:1\na x 1:1\na -1 1:1\na 0 1:12\na 0 1:\na 0 999999999999:1", nil, 6},
	{"over budget", "a 0 4:1\na 1 4:2\na 2 4:3\na 3 4:4\nb 0 2:x\nb 1 2:y", []string{"xy"}, 2},
}

func TestReassembly(t *testing.T) {
	for _, tc := range reassemblies {
		t.Run(tc.name, func(t *testing.T) {
			dropped := 0
			require.Equal(t, tc.messages, reassemble(t, newReassembler(smallBudget, func() { dropped++ }), tc.script))
			require.Equal(t, tc.dropped, dropped)
		})
	}
}

func TestUnfinishedMessagesAreBoundedInNumberAndAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dropped atomic.Int64
		r := newReassembler(reassemblyBudget, func() { dropped.Add(1) })
		for i := range maxUnfinished + 1 {
			r.add("subject", strconv.Itoa(i)+" 0 2", []byte("x"))
		}
		require.EqualValues(t, 1, dropped.Load())
		time.Sleep(maxUnfinishedAge)
		synctest.Wait()
		require.EqualValues(t, maxUnfinished+1, dropped.Load())
		require.Zero(t, r.spent)
	})
}

func FuzzReassembler(f *testing.F) {
	for _, tc := range reassemblies {
		f.Add(tc.script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		reassemble(t, newReassembler(smallBudget, func() {}), script)
	})
}
