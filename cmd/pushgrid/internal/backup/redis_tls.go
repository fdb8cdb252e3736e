package backup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"
)

// pingWait is how long a server has to show how it speaks. A slower one is left to the
// Redis client, which waits longer and explains less.
const pingWait = time.Second

// loadTLS puts the files into config, which is nil for a URL without TLS.
func (c RedisConfig) loadTLS(config *tls.Config) error {
	switch {
	case config == nil && c.TLSCA+c.TLSCert+c.TLSKey != "":
		return errors.New("the --source-tls flags need a URL that starts with rediss://")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--source-tls-cert and --source-tls-key must be given together")
	}
	if c.TLSCA != "" {
		authorities, err := os.ReadFile(c.TLSCA)
		if err != nil {
			return fmt.Errorf("--source-tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("--source-tls-ca: %s has no certificate in PEM form", c.TLSCA)
		}
	}
	if c.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(c.TLSCert, c.TLSKey)
		if err != nil {
			return fmt.Errorf("--source-tls-cert and --source-tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}

// checkTransport names a disagreement about TLS, which would otherwise show as a
// timeout or a closed connection. It sends no password.
func checkTransport(ctx context.Context, address string, config *tls.Config) error {
	if config == nil {
		if ping(ctx, address, nil) == nil {
			return nil
		}
		host, _, _ := net.SplitHostPort(address) // The URL's parser has joined them.
		if err := ping(ctx, address, &tls.Config{ServerName: host}); err == nil || untrusted(err) || tlsAlert(err) {
			return errors.New("it speaks TLS: write rediss://")
		}
		return nil
	}

	asked, watched := false, config.Clone()
	watched.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if asked = true; len(config.Certificates) == 0 {
			return new(tls.Certificate), nil
		}
		return &config.Certificates[0], nil
	}
	switch err := ping(ctx, address, watched); {
	case err == nil:
	case untrusted(err):
		return fmt.Errorf("%w; the URL must have a name from its certificate, and --source-tls-ca names a private authority", err)
	case asked && !errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("it wants a client certificate that it trusts, from --source-tls-cert and --source-tls-key: %w", err)
	case ping(ctx, address, nil) == nil:
		return errors.New("it does not speak TLS: write redis://")
	}
	return nil
}

func untrusted(err error) bool {
	_, is := errors.AsType[*tls.CertificateVerificationError](err)
	return is
}

func tlsAlert(err error) bool {
	failure, is := errors.AsType[*net.OpError](err)
	return is && failure.Op == "remote error"
}

// ping succeeds if the server gives any reply in the Redis protocol, even a refusal.
func ping(ctx context.Context, address string, config *tls.Config) error {
	conn, err := (&net.Dialer{Timeout: pingWait}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(pingWait)); err != nil {
		return err
	}
	if config != nil {
		conn = tls.Client(conn, config)
	}
	if _, err := io.WriteString(conn, "*1\r\n$4\r\nPING\r\n"); err != nil {
		return err
	}
	var first [1]byte
	if _, err = io.ReadFull(conn, first[:]); err == nil && first[0] != '+' && first[0] != '-' {
		return errors.New("its answer is not in the Redis protocol")
	}
	return err
}
