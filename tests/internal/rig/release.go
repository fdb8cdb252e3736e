package rig

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Release is the programs of an earlier version, which are built from git's history.
type Release struct{ Node, CLI Program }

// FirstRelease is 0.1.0.
var FirstRelease = ReleaseAt("b9bd4ff")

// ErrNoHistory means that the checkout lacks a commit, as a shallow clone or an archive does.
var ErrNoHistory = errors.New("git cannot find the commit")

// ReleaseAt returns the programs of a commit, given by its hash.
func ReleaseAt(commit string) Release {
	from := func() (string, error) { return unpack(commit) }
	return Release{Node: program(from, "pushgrid-node", "./cmd/node"), CLI: program(from, "pushgrid", "./cmd/pushgrid")}
}

// unpack returns a commit's source, which it keeps in bin/rig.
func unpack(commit string) (string, error) {
	root, err := checkout()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "rig", "_"+commit) // Go's tools pass over such a name.
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	data, err := exec.Command("git", "-C", root, "archive", "--format=zip", commit).Output()
	if err != nil {
		return "", fmt.Errorf("%w %s: %w", ErrNoHistory, commit, err)
	}
	files, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return "", err
	}
	// Other test binaries may be doing the same. The first to finish wins.
	aside := fmt.Sprint(dir, ".", os.Getpid())
	defer os.RemoveAll(aside)
	if err := os.CopyFS(aside, files); err != nil {
		return "", err
	}
	if err := os.Rename(aside, dir); err != nil && !errors.Is(err, os.ErrExist) {
		return "", err
	}
	return dir, nil
}
