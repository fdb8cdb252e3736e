//go:build unix

package demo

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/bus/kv"
	"github.com/pushgrid/pushgrid/client"
	"github.com/pushgrid/pushgrid/node/embedded"
)

func TestStory(t *testing.T) {
	var out strings.Builder
	require.NoError(t, Run(t.Context(), Config{Keys: 3000}, io.MultiWriter(&out, t.Output())))
	assert.Regexp(t, `(?s)view \d+.*Add two nodes.*segments handed over.*pushed .* to node-[45].*`+
		`Let node-1 leave.*node-1 pushed.*Kill node-2.*declares node-2 down.*PASSED.*longest write pause`, out.String())
}

func TestFilesAsTheyAre(t *testing.T) {
	dir := t.TempDir()
	want := map[string]string{"empty": "", "sub/a b\n{c}*": "\x00\xff"}
	if runtime.GOOS == "linux" {
		want["not \xff text"] = "x"
	}
	require.NoError(t, os.Mkdir(filepath.Join(dir, "sub"), 0o700))
	for name, contents := range want {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600))
	}
	root := filepath.Join(t.TempDir(), "root")
	require.NoError(t, os.Symlink(dir, root))
	require.NoError(t, os.Symlink("sub/a b\n{c}*", filepath.Join(dir, "link")))
	want["link"] = "\x00\xff"
	require.NoError(t, os.Symlink(".", filepath.Join(dir, "loop")))
	require.NoError(t, os.Symlink("nowhere", filepath.Join(dir, "broken\x1b")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "huge"), nil, 0o600))
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge"), kv.MaxValueSize+1))

	var out strings.Builder
	data, err := Config{From: root}.dataset(t.Context(), &printer{w: &out})
	require.NoError(t, err)
	got := map[string]string{}
	for _, r := range data.records {
		assert.NotNil(t, r.value, "an empty file is not an absent key")
		got[r.key] = string(r.value)
	}
	assert.Equal(t, want, got)
	assert.Equal(t, 4, data.skipped)
	for _, report := range []string{`"loop": a link to a directory`, `"broken\x1b": no such file`, `"pipe": not a regular file`, `"huge": larger than`} {
		assert.Contains(t, out.String(), report)
	}
}

func TestUselessDataIsRefused(t *testing.T) {
	for want, cfg := range map[string]Config{
		"no such file":     {From: filepath.Join(t.TempDir(), "absent")},
		"no files to load": {From: t.TempDir()},
		"not a directory":  {From: "demo_test.go"},
		"--keys":           {Keys: -1},
	} {
		assert.ErrorContains(t, Run(t.Context(), cfg, io.Discard), want)
	}
	assert.ErrorContains(t, (&dataset{room: 1000}).generate(10), "too much data")
}

func TestVerdictCatchesEveryKindOfWrongKey(t *testing.T) {
	ctx := t.Context()
	grid, err := embedded.Start(ctx, embedded.Config{Nodes: 2})
	require.NoError(t, err)
	defer grid.Close()
	nc, err := nats.Connect(grid.URL())
	require.NoError(t, err)
	defer nc.Close()
	c, err := client.New(ctx, nc)
	require.NoError(t, err)
	defer c.Close()
	require.NoError(t, load(ctx, c, []record{{"right", []byte{}}, {"changed", []byte("b")}, {"deleted", []byte("c")}, {"extra", []byte("d")}}))

	var out strings.Builder
	s := &show{out: &printer{w: &out}, grid: grid, client: c, writers: &writers{each: []*writer{{fault: io.ErrClosedPipe}}}}
	err = s.judge(ctx, dataset{records: []record{{"right", []byte{}}, {"changed", []byte("a")}, {"deleted", nil}, {"lost", []byte{}}}})
	require.EqualError(t, err, "wrong keys or client errors: 5")
	assert.Regexp(t, `(?s)FAILED.*closed pipe.*"changed" has a wrong value.*"deleted" was deleted.*read "lost".*hold 8 copies`, out.String())
}
