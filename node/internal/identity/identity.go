// Package identity names a node, and proves that earlier processes of that name
// are dead.
//
// A name by itself proves nothing, since its last bearer may be alive behind a
// partition. So a node holds a lock file for as long as it runs and signs it with
// its process id. Whoever gets the lock next knows that all who signed have ended.
package identity

import (
	"errors"
	"fmt"

	"github.com/google/uuid"
)

// ErrInUse means that a running node on this host has the name.
var ErrInUse = errors.New("name in use")

// Scope says among which nodes a name must be unique.
type Scope struct {
	// Dir holds the lock files. If it is empty, a directory of the user's does.
	Dir  string
	Host string
	Grid string
	// Bus tells NATS systems apart.
	Bus string
}

// Identity is a name, and this process's claim to it.
type Identity struct {
	Name    string
	Process uuid.UUID
	// Buries lists earlier holders of the name that are certainly dead.
	Buries []uuid.UUID
	// Unlocked says why there is no lock file, if there is none. The node works
	// without one, but its successor cannot prove it dead.
	Unlocked error

	lock *lockFile
}

// Claim takes the given name. It fails only with ErrInUse.
func Claim(scope Scope, name string) (*Identity, error) {
	id := &Identity{Name: name, Process: uuid.New()}
	lock, err := acquire(scope, name)
	if errors.Is(err, ErrInUse) {
		return nil, fmt.Errorf("%w: a node called %q of grid %q is running on this host; stop it, or choose another --name",
			err, name, scope.Grid)
	}
	if id.Unlocked = err; err == nil {
		id.lock = lock
		id.Buries, id.Unlocked = lock.sign(scope.Host, id.Process)
	}
	return id, nil
}

// Release gives the name up. The next to claim it will declare this process dead,
// so the node must have stopped serving for good.
func (id *Identity) Release() error {
	if id.lock == nil {
		return nil
	}
	return id.lock.release()
}
