package rig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
)

// Program returns the path of an executable. The first call builds it from this
// checkout into bin/rig, where it stays so that later runs need not link it again.
type Program func() (path string, err error)

// The programs that the rig can build.
var (
	NodeProgram     = program(checkout, "pushgrid-node", "./cmd/node")
	EmbeddedProgram = program(checkout, "pushgrid-embedded", "./cmd/embedded-nats")
	CLIProgram      = program(checkout, "pushgrid", "./cmd/pushgrid")
	NATSProgram     = program(checkout, "nats-server", "github.com/nats-io/nats-server/v2")
)

// tree returns the root of a copy of the project's source.
type tree func() (root string, err error)

func checkout() (string, error) { return goCommand("", "list", "-m", "-f", "{{.Dir}}") }

func program(from tree, name, source string) Program {
	return sync.OnceValues(func() (string, error) {
		path, err := build(from, name, source)
		if err != nil {
			return "", fmt.Errorf("build %s: %w", name, err)
		}
		return path, nil
	})
}

func build(from tree, name, source string) (string, error) {
	root, err := from()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "bin", "rig", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	// Other test binaries may be starting the program, so it is built aside and
	// then replaced in one step.
	built, link := path+".built", path+".link"
	if _, err := goCommand(root, "build", "-buildvcs=false", "-o", built, source); err != nil {
		return "", err
	}
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if err := os.Link(built, link); err != nil {
		return "", err
	}
	return path, os.Rename(link, path)
}

func goCommand(dir string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &stderr)
	}
	return string(bytes.TrimSpace(out)), nil
}
