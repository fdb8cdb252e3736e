package node

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"go.uber.org/fx"

	"github.com/pushgrid/pushgrid/node/internal/filewatch"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis"
)

// secrets reloads those that are in files.
type secrets struct {
	resp   *redis.Listener
	engine *reporter
	log    *slog.Logger
	// reloading keeps what was read earlier from replacing what was read later.
	reloading sync.Mutex
	unusable  atomic.Bool
}

func newSecrets(l *redis.Listener, e *reporter, log *slog.Logger) *secrets {
	return &secrets{resp: l, engine: e, log: log}
}

func (c *Config) secretFiles() *filewatch.Watcher {
	return filewatch.New(c.Redis.Users, c.Redis.TLSCert, c.Redis.TLSKey, c.Bus.Creds, c.Bus.NKey, c.Bus.TLSCert, c.Bus.TLSKey, c.Bus.TLSCA)
}

func (s *secrets) reload() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	err := errors.Join(s.resp.ReloadUsers(), s.resp.ReloadCertificate(), s.engine.ReloadSecrets())
	if s.unusable.Store(err != nil); err != nil {
		s.log.Error("cannot reload a secret; the earlier one stays in use", "error", err)
	} else {
		s.log.Info("reloaded the secrets")
	}
	return err
}

// watchSecrets reloads them whenever their files change.
func watchSecrets(s stage, files *filewatch.Watcher, secrets *secrets) {
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	s.Life.Append(fx.StartStopHook(
		func() {
			watching.Go(func() { files.Run(ctx, func() { _ = secrets.reload() }) }) // It logs its error.
		},
		func() {
			stop()
			watching.Wait()
		}))
}
