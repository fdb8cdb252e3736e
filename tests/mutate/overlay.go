package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// rule is one clause on which a promise rests.
type rule struct {
	says  string
	guard guard
	// edits take the rule out.
	edits []edit
}

// guard is the test that fails without a rule.
type guard struct{ pkg, test string }

// testArgs returns the arguments with which go test runs these guards.
func testArgs(guards ...guard) []string {
	var tests, packages []string
	for _, g := range guards {
		tests, packages = append(tests, g.test), append(packages, "./"+g.pkg)
	}
	return append([]string{"-v", "-failfast", "-vet=off", "-timeout=2m", "-run=^(" + strings.Join(tests, "|") + ")$"}, packages...)
}

// ended reports whether the output of go test gives the test this verdict.
func (g guard) ended(verdict, output string) bool {
	return strings.Contains(output, "--- "+verdict+": "+g.test+" (")
}

// edit replaces text that occurs exactly once in a file.
type edit struct{ file, text, with string }

// apply returns the edited files, by their paths below root.
func apply(root string, edits []edit) (map[string]string, error) {
	sources := map[string]string{}
	for _, e := range edits {
		if _, read := sources[e.file]; !read {
			data, err := os.ReadFile(filepath.Join(root, e.file))
			if err != nil {
				return nil, err
			}
			sources[e.file] = string(data)
		}
		if n := strings.Count(sources[e.file], e.text); n != 1 {
			return nil, fmt.Errorf("%s has %q %d times, not once", e.file, e.text, n)
		}
		sources[e.file] = strings.Replace(sources[e.file], e.text, e.with, 1)
	}
	return sources, nil
}

// goWith runs a go command as if the edits had been made, and returns its output.
func goWith(ctx context.Context, edits []edit, command string, args ...string) (string, error) {
	sources, err := apply(".", edits)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "pushgrid-mutant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := writeOverlay(dir, sources)
	if err != nil {
		return "", err
	}
	out, err := exec.CommandContext(ctx, "go", append([]string{command, "-overlay=" + overlay}, args...)...).CombinedOutput()
	return string(out), err
}

// writeOverlay puts sources in dir, and returns the file that tells go of them.
func writeOverlay(dir string, sources map[string]string) (string, error) {
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, data, 0o600)
}
