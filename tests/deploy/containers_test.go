package deploy

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/pushgrid/pushgrid/tests/internal/rig"
)

// A node ignores a variable that it does not know, so a renamed flag would
// otherwise lose its setting in silence.
func TestContainersSetOnlyWhatANodeReads(t *testing.T) {
	variable := regexp.MustCompile(`PUSHGRID_\w+`)
	_, help := run(t, nil, rig.NodeProgram, "--help")
	for _, file := range []string{"Dockerfile", "kubernetes.yml"} {
		set := variable.FindAllString(shipped(t, file), -1)
		require.NotEmpty(t, set)
		assert.Subset(t, variable.FindAllString(help, -1), set, file)
	}
}

func TestTheImageIsGivenEveryPackageItBuilds(t *testing.T) {
	list := command(bounded(t), nil, "go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}", "./cmd/...")
	list.Dir = checkout
	packages, err := list.Output()
	require.NoError(t, err)
	require.NotEmpty(t, packages)
	rules := strings.Fields(shipped(t, filepath.Join("..", ".dockerignore")))
	for path := range strings.FieldsSeq(string(packages)) {
		folder, _, _ := strings.Cut(strings.TrimPrefix(path, module+"/"), "/")
		assert.Contains(t, rules, "!"+folder)
	}
}
