package rig

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
)

// sandbox owns a directory, ports and processes, and releases them together.
type sandbox struct {
	dir   string
	ports Ports

	mu        sync.Mutex
	processes []*Process
}

func newSandbox(kind string) (*sandbox, error) {
	dir, err := os.MkdirTemp("", "rig-"+kind+"-")
	if err != nil {
		return nil, fmt.Errorf("make a directory for %s: %w", kind, err)
	}
	return &sandbox{dir: dir}, nil
}

// start runs a program that sees none of the developer's settings, and whose
// files, lock files included, land in the sandbox.
func (s *sandbox) start(name string, program Program, env, args []string) (*Process, error) {
	path, err := program()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = s.dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "PUSHGRID_") || strings.HasPrefix(setting, "NATS_")
	})
	for _, variable := range []string{
		"HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME",
	} {
		cmd.Env = append(cmd.Env, variable+"="+s.dir)
	}
	cmd.Env = append(cmd.Env, env...)

	p, err := Start(name, cmd)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(slices.DeleteFunc(s.processes, (*Process).Exited), p)
	return p, nil
}

func (s *sandbox) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		p.Kill()
	}
	s.ports.Close()
	return os.RemoveAll(s.dir)
}
