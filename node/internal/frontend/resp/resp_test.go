package resp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/reply"
	"github.com/pushgrid/pushgrid/node/internal/frontend/budget"
)

var small = Limits{Args: 3, ArgSize: 8, Size: 12}

func newAccount() *budget.Account { return budget.New(budget.Default).Open() }

func newReader(src io.Reader, limits Limits) *Reader { return NewReader(src, limits, newAccount()) }

// transcript lists the commands and errors that r gives until its input or the protocol ends.
func transcript(r *Reader) (lines []string) {
	for {
		args, err := r.Next()
		switch _, fatal := errors.AsType[ProtocolError](err); {
		case err == nil:
			lines = append(lines, fmt.Sprintf("%q", args))
		case fatal:
			return append(lines, err.Error())
		case !errors.Is(err, ErrIncomplete):
			lines = append(lines, err.Error())
		case r.Fill(context.Background()) != nil:
			return lines
		}
	}
}

var examples = map[string][]string{
	"*2\r\n$3\r\nGET\r\n$0\r\n\r\n*0\r\n\r\nPING\n": {`["GET" ""]`, `["PING"]`},
	`SET "a\x41\n" 'b\'c'` + "\r\n":                 {`["SET" "aA\n" "b'c"]`},
	"*2\r\n$9\r\n123456789\r\n$1\r\na\r\nPING\r\n":  {"argument too large", `["PING"]`},
	"*2\r\n$7\r\n1234567\r\n$6\r\n123456\r\nA\r\n":  {"command too large", `["A"]`},
	"*4\r\n" + strings.Repeat("$0\r\n\r\n", 4):      {"command too large"},
	"*2147483647\r\n$536870912\r\nabc":              nil,
	"*1\r\n$9223372036854775807\r\n":                {"Protocol error: invalid bulk length"},
	"*1\n":                                          {"Protocol error: invalid multibulk length"},
	"A \"b\r\n":                                     {"Protocol error: unbalanced quotes in request"},
}

func TestReader(t *testing.T) {
	for input, want := range examples {
		assert.Equal(t, want, transcript(newReader(strings.NewReader(input), small)), "%q", input)
	}
}

func FuzzReaderIgnoresHowInputIsCut(f *testing.F) {
	for input := range examples {
		f.Add([]byte(input))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole := transcript(newReader(bytes.NewReader(input), small))
		assert.Equal(t, whole, transcript(newReader(iotest.OneByteReader(bytes.NewReader(input)), small)))
	})
}

func TestLinesAreBounded(t *testing.T) {
	for prefix, want := range map[string]string{"": "inline request", "*": "mbulk count string", "*1\r\n$": "bulk count string"} {
		r := newReader(strings.NewReader(prefix+strings.Repeat("1", 2*maxLine)), small)
		assert.Equal(t, []string{"Protocol error: too big " + want}, transcript(r))
	}
}

func TestTheBufferFollowsWhatArrives(t *testing.T) {
	const size = 4 << 20
	header := fmt.Sprintf("*1\r\n$%d\r\n", size)
	large := header + strings.Repeat("v", size) + "\r\n"
	roomy := Limits{Args: 1, ArgSize: size, Size: size}

	r := newReader(strings.NewReader(header), roomy)
	assert.Empty(t, transcript(r))
	assert.Equal(t, minBuffer, cap(r.buf), "a declared length")

	r = newReader(strings.NewReader(large), roomy)
	assert.Len(t, transcript(r), 1)
	assert.Equal(t, busyBuffer, cap(r.buf), "after a large command")
	assert.Equal(t, busyBuffer, r.account.Held())
	r.Shrink()
	assert.Equal(t, minBuffer, cap(r.buf), "when the client is quiet")
	assert.Zero(t, r.account.Held())

	r = newReader(strings.NewReader(large[:size/100]), roomy)
	assert.Empty(t, transcript(r))
	r.Shrink()
	assert.GreaterOrEqual(t, r.account.Held(), size, "an argument that has begun to arrive")

	r = newReader(strings.NewReader(large), small)
	assert.Equal(t, []string{"argument too large"}, transcript(r))
	assert.LessOrEqual(t, cap(r.buf), busyBuffer, "a skipped command")
}

func TestCommandsSurviveChangesOfBuffer(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var input bytes.Buffer
	var want []string
	for i := range 100 {
		value := strings.Repeat(strconv.Itoa(i), rng.IntN(1<<rng.IntN(21)))
		fmt.Fprintf(&input, "*2\r\n$1\r\na\r\n$%d\r\n%s\r\n", len(value), value)
		want = append(want, fmt.Sprintf(`["a" "%s"]`, value))
	}
	r := newReader(iotest.HalfReader(&input), Limits{Args: 2, ArgSize: 4 << 20, Size: 4 << 20})
	assert.True(t, slices.Equal(want, transcript(r)))
}

func TestWriterSpeaksBothVersions(t *testing.T) {
	for protocol, want := range map[int]string{
		2: "*2|*0|$-1|*-1|$2|hi|:-5|-ERR a  +OK|",
		3: "%1|~0|_|_|=6|txt:hi|:-5|-ERR a  +OK|",
	} {
		var out strings.Builder
		w := NewWriter(&out, newAccount())
		w.Protocol = protocol
		w.Write(reply.Map(reply.Set(), reply.Null))
		w.Write(reply.NullArray)
		w.Write(reply.Text("hi"))
		w.Write(reply.Int(-5))
		w.Write(reply.Error("ERR a\r\n+OK"))
		require.NoError(t, w.Flush())
		assert.Equal(t, want, strings.ReplaceAll(out.String(), "\r\n", "|"))
	}
}

func TestWriterKeepsLittle(t *testing.T) {
	for pool, most := range map[int]int{0: 2 * ownOutput, budget.Default: busyOutput} {
		var got, want bytes.Buffer
		account := budget.New(pool).Open()
		w, rng := NewWriter(&got, account), rand.New(rand.NewPCG(2, 0))
		for i := range 2000 {
			value := bytes.Repeat([]byte{byte(i)}, rng.IntN(1<<rng.IntN(19)))
			w.Write(reply.Bulk(value))
			fmt.Fprintf(&want, "$%d\r\n%s\r\n", len(value), value)
			require.LessOrEqual(t, cap(w.buf), most)
		}
		require.NoError(t, w.Flush())
		assert.True(t, bytes.Equal(want.Bytes(), got.Bytes()))
		assert.Zero(t, account.Held())
	}
}
