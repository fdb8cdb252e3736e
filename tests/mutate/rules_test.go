package main

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func TestEveryEditStillApplies(t *testing.T) {
	for _, r := range rules() {
		sources, err := apply(root, r.edits)
		assert.NoError(t, err, r.says)
		for file, source := range sources {
			_, err := parser.ParseFile(token.NewFileSet(), file, source, parser.SkipObjectResolution)
			assert.NoError(t, err, r.says)
		}
	}
}

func TestEveryGuardExists(t *testing.T) {
	for _, r := range rules() {
		files, err := filepath.Glob(filepath.Join(root, r.guard.pkg, "*_test.go"))
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(files, func(file string) bool {
			source, err := os.ReadFile(file)
			require.NoError(t, err)
			return strings.Contains(string(source), "func "+r.guard.test+"(")
		}), "%s has no %s", r.guard.pkg, r.guard.test)
	}
}

func TestAnEditMustMatchExactlyOnce(t *testing.T) {
	_, err := apply(root, []edit{{"go.mod", "no such text", ""}})
	require.ErrorContains(t, err, "0 times")
	_, err = apply(root, []edit{{"go.mod", "github.com", ""}})
	require.ErrorContains(t, err, "times, not once")
}
