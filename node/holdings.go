package node

import (
	"context"
	"errors"
	"slices"
)

// holdings are what the constructors have opened. They cannot be left to stop hooks,
// since fx runs none if a later constructor fails.
type holdings struct{ closers []func() error }

func (h *holdings) add(closer func() error) { h.closers = append(h.closers, closer) }

// addServer frees a server's port. By then it has stopped or has never served, so
// there is nothing to wait for, and running out of time is no failure.
func (h *holdings) addServer(shutdown func(context.Context) error) {
	h.add(func() error {
		expired, cancel := context.WithCancel(context.Background())
		cancel()
		_ = shutdown(expired)
		return nil
	})
}

// release closes everything, latest first.
func (h *holdings) release() (err error) {
	for _, closer := range slices.Backward(h.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
