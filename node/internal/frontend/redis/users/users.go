// Package users says who may log in to a Redis listener, and with what rights.
package users

import (
	"crypto/sha256"
	"crypto/subtle"
	"maps"
	"slices"
	"strings"

	"github.com/pushgrid/pushgrid/node/internal/command"
)

// Default is the user of a client that gives only a password.
const Default = "default"

// User never changes once it is in a Set.
type User struct {
	Name string
	command.Rights
	// digests are those of the passwords. Comparing them hides a password's length as well as its bytes.
	digests [][sha256.Size]byte
	// endsInNewline says that one of the passwords does.
	endsInNewline bool
}

// Set has the users by name.
type Set map[string]*User

// Only returns the default user alone, who may do everything. With an empty password it needs none.
func Only(password string) Set {
	u := &User{Name: Default}
	if password != "" {
		u.addPassword(password)
	}
	return Set{Default: u}
}

func (u *User) addPassword(password string) {
	u.digests = append(u.digests, sha256.Sum256([]byte(password)))
	u.endsInNewline = u.endsInNewline || strings.TrimRight(password, "\r\n") != password
}

// Anonymous returns the user of a client that has not logged in, or nil if it must.
func (s Set) Anonymous() *User {
	if u := s[Default]; u != nil && len(u.digests) == 0 {
		return u
	}
	return nil
}

// Login returns the user with this name and password, or nil.
func (s Set) Login(name, password []byte) *User {
	u, given, matches := s[string(name)], sha256.Sum256(password), 0
	if u == nil {
		return nil
	}
	for _, digest := range u.digests {
		matches |= subtle.ConstantTimeCompare(given[:], digest[:])
	}
	if matches == 0 && len(u.digests) > 0 {
		return nil
	}
	return u
}

// EndingInNewline names the users with a password that does, which is rarely meant.
func (s Set) EndingInNewline() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(name string) bool { return !s[name].endsInNewline })
}
