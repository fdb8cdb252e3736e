package identity

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/uuid"
)

const (
	// maxHolders lets a proof outlive a run of starts that failed before their JOIN.
	maxHolders    = 16
	maxLedgerSize = 16 << 10
)

// ledger is what a lock file holds.
type ledger struct {
	Site site `json:"site"`
	// Holders are the latest processes to have held the lock, oldest first.
	Holders []uuid.UUID `json:"holders"`
}

// site names one lock. Signatures made at another site prove nothing: the file was
// copied, restored, or is shared with a kernel whose locks this one may not see.
//
// The kernel is known by its boot, because clones of a machine share all else.
// A live holder keeps its inode from being reused.
type site struct {
	Host   string `json:"host"`
	Boot   string `json:"boot"`
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

type lockFile struct{ flock *flock.Flock }

func acquire(scope Scope, name string) (*lockFile, error) {
	// Hashed, since a name may hold any text and a URL may hold a password.
	key := sha256.Sum256(fmt.Appendf(nil, "%q", []string{scope.Host, scope.Bus, scope.Grid, name}))
	var failures error
	for _, dir := range directories(scope.Dir) {
		lock, err := acquireIn(dir, fmt.Sprintf("%x.lock", key[:16]))
		if err == nil || errors.Is(err, ErrInUse) {
			return lock, err
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// directories returns the places to try for a lock file, best first.
func directories(given string) []string {
	if given != "" {
		return []string{given}
	}
	temporary := filepath.Join(os.TempDir(), fmt.Sprintf("pushgrid-locks-%d", os.Getuid()))
	if cache, err := os.UserCacheDir(); err == nil {
		return []string{filepath.Join(cache, "pushgrid", "locks"), temporary}
	}
	return []string{temporary}
}

func acquireIn(dir, file string) (*lockFile, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, file), flock.SetFlag(os.O_CREATE|os.O_RDWR|noFollow))
	switch locked, err := lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrInUse
	}
	return &lockFile{lock}, nil
}

// sign adds process to the ledger, and returns the holders before it.
func (l *lockFile) sign(host string, process uuid.UUID) ([]uuid.UUID, error) {
	file, err := os.OpenFile(l.flock.Path(), os.O_RDWR|noFollow, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	here, err := l.siteOf(file, host)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	var before ledger
	if json.NewDecoder(io.LimitReader(file, maxLedgerSize)).Decode(&before) != nil || before.Site != here {
		before.Holders = nil // The file is new, torn or foreign.
	}
	dead := latest(before.Holders)
	text, err := json.Marshal(ledger{Site: here, Holders: latest(append(dead, process))})
	if err != nil {
		return nil, err
	}
	// In place, as the lock is on the inode. No sync: the ledger ends with the boot.
	if _, err := file.WriteAt(text, 0); err != nil {
		return dead, err
	}
	return dead, file.Truncate(int64(len(text)))
}

func latest(holders []uuid.UUID) []uuid.UUID { return holders[max(0, len(holders)-maxHolders):] }

// siteOf checks that file is the one that is locked, and says where it is.
func (l *lockFile) siteOf(file *os.File, host string) (site, error) {
	locked, err := l.flock.Stat()
	if err != nil {
		return site{}, err
	}
	opened, err := file.Stat()
	if err != nil {
		return site{}, err
	}
	if !os.SameFile(locked, opened) {
		return site{}, errors.New("the file was replaced while it was being locked")
	}
	return locate(opened, host)
}

// release leaves the file, which holds the proof for the next holder.
func (l *lockFile) release() error { return l.flock.Unlock() }
