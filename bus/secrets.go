package bus

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Secrets holds what the files named in a Config have. They are read again for each
// connection and reconnection. While one cannot be used, its last good contents are.
type Secrets struct {
	creds, nkey secret[login]
	cert        secret[tls.Certificate]
	roots       secret[*x509.CertPool]
}

// login is a user's key and, if it came from a credentials file, JWT.
type login struct {
	key         nkeys.KeyPair
	public, jwt string
}

// Secrets returns the secrets of c, which have yet to be read.
func (c *Config) Secrets() *Secrets {
	s, key := new(Secrets), c.TLSKey
	s.creds.flag, s.creds.path, s.creds.read = "--creds", c.Creds, readLogin
	s.nkey.flag, s.nkey.path, s.nkey.read = "--nkey", c.NKey, readLogin
	s.roots.flag, s.roots.path, s.roots.read = "--tls-ca", c.TLSCA, readRoots
	s.cert.flag, s.cert.path = "--tls-cert or --tls-key", c.TLSCert
	s.cert.read = func(path string) (tls.Certificate, error) { return tls.LoadX509KeyPair(path, key) }
	return s
}

// Reload reads the files now, and says which of them cannot be used.
func (s *Secrets) Reload() error {
	return errors.Join(s.creds.reload(), s.nkey.reload(), s.cert.reload(), s.roots.reload())
}

// Outdated reports whether nc logs in with an nkey that has been replaced. Unlike the
// other secrets, that is fixed for the life of a Conn.
func (s *Secrets) Outdated(nc *nats.Conn) bool {
	user, err := s.nkey.latest()
	return s.nkey.path != "" && err == nil && user.public != nc.Opts.Nkey
}

// options returns what makes a connection use the secrets.
func (s *Secrets) options() (options []nats.Option) {
	if s.creds.path != "" {
		options = append(options, nats.UserJWT(func() (string, error) {
			user, err := s.creds.latest()
			return user.jwt, err
		}, func(nonce []byte) ([]byte, error) { return s.creds.good.Load().key.Sign(nonce) }))
	}
	if s.nkey.path != "" {
		options = append(options, func(o *nats.Options) error {
			user, err := s.nkey.latest()
			if err != nil {
				return err
			}
			return nats.Nkey(user.public, user.key.Sign)(o)
		})
	}
	// Each of these sets both callbacks, and a context may have given the other.
	if s.cert.path != "" {
		options = append(options, func(o *nats.Options) error { return nats.ClientTLSConfig(s.cert.latest, o.RootCAsCB)(o) })
	}
	if s.roots.path != "" {
		options = append(options, func(o *nats.Options) error { return nats.ClientTLSConfig(o.TLSCertCB, s.roots.latest)(o) })
	}
	return options
}

// secret is the contents of a file, unless path is empty.
type secret[T any] struct {
	flag, path string
	read       func(path string) (T, error)
	good       atomic.Pointer[T]
}

// reload keeps the file's name out of its error, since a common mistake is to pass the
// secret itself in its place.
func (s *secret[T]) reload() error {
	if s.path == "" {
		return nil
	}
	contents, err := s.read(s.path)
	if err == nil {
		s.good.Store(&contents)
		return nil
	}
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = unreadable.Err
	}
	return fmt.Errorf("cannot use the file given as %s: %w", s.flag, err)
}

// latest fails only if the file has never been usable.
func (s *secret[T]) latest() (contents T, err error) {
	err = s.reload()
	if good := s.good.Load(); good != nil {
		return *good, nil
	}
	return contents, err
}

func readLogin(path string) (user login, err error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return user, err
	}
	if user.key, err = nkeys.ParseDecoratedUserNKey(contents); err != nil {
		return user, err
	}
	if user.public, err = user.key.PublicKey(); err != nil {
		return user, err
	}
	user.jwt, err = nkeys.ParseDecoratedJWT(contents)
	return user, err
}

func readRoots(path string) (*x509.CertPool, error) {
	contents, err := os.ReadFile(path)
	roots := x509.NewCertPool()
	if err == nil && !roots.AppendCertsFromPEM(contents) {
		err = errors.New("it has no PEM certificate")
	}
	return roots, err
}
