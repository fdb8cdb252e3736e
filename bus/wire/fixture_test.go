package wire_test

import (
	"encoding/hex"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/bus/wire"
)

var writeFixture = flag.Bool("write-fixture", false, "write the fixtures that are missing")

// requireFixture requires a test's sample to have the bytes that it has always had.
// Releases talk to each other, so a new field gets a new sample and leaves the old one be.
func requireFixture(t testing.TB, data []byte) {
	t.Helper()
	name := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Fuzz")+".hex")
	if _, err := os.Stat(name); err != nil && *writeFixture {
		require.NoError(t, os.WriteFile(name, []byte(hex.Dump(data)), 0o644))
	}
	want, err := os.ReadFile(name)
	require.NoError(t, err, "run this test with -write-fixture")
	require.Equal(t, string(want), hex.Dump(data))
}

// The samples use few of the constants. These are the last of each list in format 1.
func TestTheNumbersOfFormat1StayAsTheyAre(t *testing.T) {
	require.Equal(t, []wire.Verb{2, 21, 34, 50}, []wire.Verb{wire.Ack, wire.Overtake, wire.Refuse, wire.Outrun})
	require.Equal(t, []kv.Kind{12, 68}, []kv.Kind{kv.Rename, kv.Audit})
	require.EqualValues(t, 19, kv.ErrBusy)
	require.EqualValues(t, 128, kv.IfSooner)
	require.EqualValues(t, 8, wire.MarkAudit)
}

func TestAnUnknownCodeReachesTheCaller(t *testing.T) {
	const newer = kv.Code(200)
	p := wire.Response{Code: newer, Results: wire.AppendResults(nil, []kv.Result{{Code: newer}})}
	require.NoError(t, wire.ReadResponses(p.Append(nil), func(got wire.Response) { p = got }))
	results, err := wire.ReadResults(nil, p.Results)
	require.NoError(t, err)
	require.Equal(t, []kv.Code{newer, newer}, []kv.Code{p.Code, results[0].Code})
	require.Equal(t, "code_200", newer.Name())
	require.EqualError(t, kv.NotApplied(newer), "not applied: error 200, from a newer version of Pushgrid")
}

func TestARecordWithAnUnknownMarkCannotBeRead(t *testing.T) {
	_, err := wire.ReadRecord((&wire.Record{Marks: 1 << 7}).Encode(nil))
	require.ErrorIs(t, err, wire.ErrMalformed)
}
