package redis

import (
	"crypto/tls"
	"fmt"
)

// ReloadCertificate reads the certificate and its key again, for the clients that connect
// from now on. After an error the listener goes on with the pair that it had.
func (l *Listener) ReloadCertificate() error {
	if l.cfg.TLSCert == "" {
		return nil
	}
	pair, err := tls.LoadX509KeyPair(l.cfg.TLSCert, l.cfg.TLSKey)
	if err != nil {
		return fmt.Errorf("load --resp-tls-cert and --resp-tls-key: %w", err)
	}
	l.tls.Store(&tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12})
	return nil
}
