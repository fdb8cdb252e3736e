package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/pushgrid/pushgrid"

// TestReleaseWorksOutsideTheCheckout uses a clone, and so tests what is committed.
func TestReleaseWorksOutsideTheCheckout(t *testing.T) {
	if os.Getenv("PUSHGRID_SOAK") != "1" {
		t.Skip("it compiles everything several times; set PUSHGRID_SOAK=1")
	}
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	clone := filepath.Join(t.TempDir(), "pushgrid")
	runIn(t, root, "git", "clone", "--quiet", "file://"+root, clone)

	t.Run("make dist", func(t *testing.T) {
		const version = "v9.8.7"
		runIn(t, clone, "make", "dist", "VERSION="+version, "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
		name, dir := fmt.Sprintf("pushgrid-%s-%s-%s", version, runtime.GOOS, runtime.GOARCH), t.TempDir()
		runIn(t, dir, "tar", "-xzf", filepath.Join(clone, "dist", name+".tar.gz"))
		tryPrograms(t, filepath.Join(dir, name), version)
	})

	t.Run("make install", func(t *testing.T) {
		prefix := t.TempDir()
		t.Setenv("GOFLAGS", "-buildvcs=auto") // The default, which a machine may have changed.
		runIn(t, clone, "make", "install", "PREFIX="+prefix)
		tryPrograms(t, filepath.Join(prefix, "bin"), "v")
	})

	t.Run("another module", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/consumer")))
		runIn(t, dir, "go", "mod", "init", "example.com/consumer")
		runIn(t, dir, "go", "mod", "edit", "-replace="+module+"="+clone)
		assert.Contains(t, runIn(t, dir, "go", "run", "-mod=mod", "."), "hello from outside")
	})
}

// tryPrograms runs the programs in bin from an empty directory.
func tryPrograms(t *testing.T, bin, version string) {
	for _, program := range []string{"pushgrid", "pushgrid-node", "pushgrid-embedded"} {
		assert.Contains(t, runIn(t, t.TempDir(), filepath.Join(bin, program), "--version"), program+" "+version)
	}
	assert.Contains(t, runIn(t, t.TempDir(), filepath.Join(bin, "pushgrid-embedded"), "demo"), "PASSED")
}

func runIn(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := command(t.Context(), nil, program, args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s %s\n%s", program, strings.Join(args, " "), out)
	return string(out)
}
