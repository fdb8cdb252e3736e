package redis

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/pushgrid/pushgrid/node/internal/command"
	"github.com/pushgrid/pushgrid/node/internal/frontend/redis/users"
)

const errWrongPassword = command.Refusal("WRONGPASS invalid username-password pair or user is disabled.")

// readUsers keeps the file's name out of its error, since a password may have been given in its place.
func (c Config) readUsers() (users.Set, error) {
	if c.Users == "" {
		return users.Only(c.Password), nil
	}
	var all users.Set
	contents, err := os.ReadFile(c.Users)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = unreadable.Err
	} else {
		all, err = users.Parse(contents)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the file given as --resp-users: %w", err)
	}
	return all, nil
}

// ReloadUsers reads the users again, for a listener that serves. After an error it goes on
// with those that it had.
//
// A client stays logged in when its password goes. It is cut off if its user goes or loses a
// right, since it may have a transaction, a wait or a subscription that needs that.
func (l *Listener) ReloadUsers() error {
	if l.cfg.Users == "" {
		return nil
	}
	all, err := l.cfg.readUsers()
	if err != nil {
		return err
	}
	l.warnOfNewlines(all)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.users = all
	for _, c := range l.conns {
		switch was := c.user.Load(); {
		case was == nil:
		case all[was.Name] != nil && all[was.Name].Covers(was.Rights):
			c.user.CompareAndSwap(was, all[was.Name]) // It may have logged out since.
		default:
			c.sock.kill()
		}
	}
	return nil
}

func (l *Listener) warnOfNewlines(all users.Set) {
	for _, name := range all.EndingInNewline() {
		l.log.Warn("a Redis password ends in a newline, which is the likely cause if clients get WRONGPASS", "user", name)
	}
}

// login holds the listener's mutex, so that no reload passes the connection over.
func (c *conn) login(name, password []byte) error {
	l := c.listener
	l.mu.Lock()
	defer l.mu.Unlock()
	if user := l.users.Login(name, password); user != nil {
		c.become(user)
		return nil
	}
	if bytes.HasSuffix(password, []byte("\n")) || bytes.HasSuffix(password, []byte("\r")) {
		return errWrongPassword + " The password that was given ends in a newline, which is the likely cause."
	}
	return errWrongPassword
}

// become takes nil for a client that has yet to log in.
func (c *conn) become(user *users.User) {
	c.user.Store(user)
	if c.authenticated, c.in.Limits = user != nil, strangerLimits; c.authenticated {
		c.in.Limits = clientLimits
	}
	c.sock.trust(c.authenticated)
	c.followUser()
}

// followUser takes up the rights that the user has now.
func (c *conn) followUser() {
	if user := c.user.Load(); user != nil {
		c.batch.plan.Rights = user.Rights
	}
}

func (c *conn) rights() command.Rights { return c.batch.plan.Rights }

// userName is that of the default user until the client logs in, as in Redis.
func (c *conn) userName() string {
	if user := c.user.Load(); user != nil {
		return user.Name
	}
	return users.Default
}
