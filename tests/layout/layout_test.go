// Package layout checks which packages import which. Imports in test files are free.
package layout

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	module = "github.com/pushgrid/pushgrid/"
	root   = "../.."
)

// layers orders the top-level folders. A package imports from its own folder and
// from lower layers only.
var layers = map[string]int{
	"ring": 0, "events": 1, "bus": 2, "client": 3, "rehash": 3, "node": 4, "cmd": 5, "tests": 5,
}

func TestImportsPointOneWay(t *testing.T) {
	for pkg, imports := range list(t, "Imports") {
		from := folder(pkg)
		require.Contains(t, layers, from, "%s is in a folder that has no layer", pkg)
		for _, imported := range imports {
			if to := folder(imported); strings.HasPrefix(imported, module) && to != from {
				assert.Less(t, layers[to], layers[from], "%s must not import %s", pkg, imported)
			}
		}
	}
}

func TestClientsLinkNoServer(t *testing.T) {
	forbid(t, []string{"client", "client/observer", "cmd/pushgrid"},
		"github.com/nats-io/nats-server", "go.uber.org/fx", "github.com/cockroachdb/pebble", "github.com/dgraph-io/ristretto")
}

// The simulator can run the protocol only for as long as it does no I/O of its own.
func TestTheProtocolLinksNoNetworkOrDisk(t *testing.T) {
	forbid(t, []string{"ring", "events", "rehash", "client/route", "client/watch", "node/internal/protocol/core"},
		"github.com/nats-io/", "github.com/cockroachdb/pebble", "net/http")
}

// forbid checks that none of packages depends on anything that starts with one of prefixes.
func forbid(t *testing.T, packages []string, prefixes ...string) {
	t.Helper()
	deps := list(t, "Deps")
	for _, pkg := range packages {
		require.Contains(t, deps, module+pkg)
		for _, prefix := range prefixes {
			assert.NotContains(t, " "+strings.Join(deps[module+pkg], " "), " "+prefix, "%s must not link %s", pkg, prefix)
		}
	}
}

func folder(pkg string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(pkg, module), "/")
	return name
}

// list returns one field of go list for each package of the module.
func list(t *testing.T, field string) map[string][]string {
	t.Helper()
	watchSources(t)
	cmd := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "./...")
	cmd.Dir, cmd.Stderr = root, t.Output()
	out, err := cmd.Output()
	require.NoError(t, err)
	packages := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	require.NotEmpty(t, packages)
	return packages
}

// watchSources looks at every source file, because go test caches a result until a file
// changes that the test itself has looked at, and does not see what go list reads.
func watchSources(t *testing.T) {
	t.Helper()
	for name := range layers {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, name), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.Name() == "node_modules":
				return fs.SkipDir
			case filepath.Ext(path) == ".go":
				_, err = os.Stat(path)
			}
			return err
		}))
	}
}
