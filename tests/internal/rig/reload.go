package rig

import (
	"context"
	"errors"
	"os"
	"strings"
	"syscall"
)

// Reload adds settings to the server's configuration, and waits until it has taken them up.
func (s *NATSServer) Reload(ctx context.Context, settings string) error {
	config, err := os.ReadFile(s.configFile())
	if err != nil {
		return err
	}
	if err := os.WriteFile(s.configFile(), []byte(string(config)+settings+"\n"), 0o600); err != nil {
		return err
	}
	reloads := func() int { return strings.Count(s.Logs(), "Reloaded server configuration") }
	before := reloads()
	if err := s.Signal(syscall.SIGHUP); err != nil {
		return err
	}
	return await(ctx, s.Name+" to reload", []*Process{s.Process}, func(context.Context) error {
		if reloads() == before {
			return errors.New("its log tells of no reload")
		}
		return nil
	})
}
