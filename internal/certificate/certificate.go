// Package certificate loads a server's TLS certificate, and reloads it when its files change.
package certificate

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"terse/internal/retry"
)

// Files is the [tls] section: a PEM certificate chain, and its key.
type Files struct {
	CertFile string `toml:"cert_file"`
	KeyFile  string `toml:"key_file"`
}

// Enabled reports whether the node serves TLS.
func (f Files) Enabled() bool { return f.CertFile != "" }

// Validate checks the section. It does not read the files, because commands that
// only need the shards may not be allowed to read the key.
func (f Files) Validate() error {
	if (f.CertFile == "") != (f.KeyFile == "") {
		return errors.New("tls.cert_file and tls.key_file must be set together")
	}
	return nil
}

// Load reads the pair.
func (f Files) Load() (*tls.Certificate, error) {
	chain, err := os.ReadFile(f.CertFile)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file: %w", err)
	}
	key, err := os.ReadFile(f.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("tls.key_file: %w", err)
	}
	if isTruncated(chain) {
		return nil, fmt.Errorf("tls.cert_file: %s is truncated within a certificate", f.CertFile)
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return nil, fmt.Errorf("tls.cert_file %s and tls.key_file %s are not a pair: %w", f.CertFile, f.KeyFile, err)
	}
	return &pair, nil
}

// isTruncated detects a partly written chain, which crypto/tls would accept as a shorter one.
func isTruncated(chain []byte) bool {
	block, rest := pem.Decode(chain)
	if block != nil {
		return isTruncated(rest)
	}
	marker := []byte("-----BEGIN")
	lastLine := rest[bytes.LastIndexByte(rest, '\n')+1:]
	return bytes.Contains(rest, marker) || len(lastLine) > 0 && bytes.HasPrefix(marker, lastLine)
}

// CheckDates fails if clients would now reject the pair as expired or not yet valid.
func (f Files) CheckDates(pair *tls.Certificate) error {
	now := time.Now()
	leaf := pair.Leaf
	if now.After(leaf.NotAfter) || now.Before(leaf.NotBefore) {
		return fmt.Errorf("tls.cert_file: %s is valid only from %s until %s",
			f.CertFile, leaf.NotBefore.Format(time.RFC3339), leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}

// A Reloader holds the last valid pair that it loaded.
type Reloader struct {
	files   Files
	current atomic.Pointer[tls.Certificate]
}

// NewReloader loads the pair for the first time.
func NewReloader(files Files) (*Reloader, error) {
	pair, err := files.Load()
	if err != nil {
		return nil, err
	}
	r := &Reloader{files: files}
	r.current.Store(pair)
	return r, nil
}

// ServerConfig uses the current pair for each handshake.
func (r *Reloader) ServerConfig() *tls.Config {
	return &tls.Config{
		NextProtos:     []string{"http/1.1"},
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return r.current.Load(), nil },
	}
}

// Expiry returns when the certificate in use expires.
func (r *Reloader) Expiry() time.Time { return r.current.Load().Leaf.NotAfter }

// pollInterval is how soon a renewed certificate is served.
const pollInterval = 2 * time.Second

// Watch loads renewals until ctx ends. It reads the files each time, because
// modification times are unreliable behind symbolic links and mounts.
func (r *Reloader) Watch(ctx context.Context, log *slog.Logger) {
	if r.Expiry().Before(time.Now()) {
		log.Warn("the TLS certificate has expired", "expires", r.Expiry())
	}
	lastError := "" // each distinct error is logged once
	for retry.Sleep(ctx, pollInterval) == nil {
		pair, err := r.loadRenewal()
		if err != nil {
			if err.Error() != lastError {
				log.Warn("keeping the old TLS certificate", "expires", r.Expiry(), "error", err)
			}
			lastError = err.Error()
			continue
		}
		lastError = ""
		previous := r.current.Swap(pair)
		if !slices.EqualFunc(previous.Certificate, pair.Certificate, bytes.Equal) {
			log.Info("serving a new TLS certificate", "expires", r.Expiry())
		}
	}
}

// loadRenewal loads the files, unless they would replace a valid pair with one that is out of date.
func (r *Reloader) loadRenewal() (*tls.Certificate, error) {
	pair, err := r.files.Load()
	if err == nil && r.files.CheckDates(r.current.Load()) == nil {
		err = r.files.CheckDates(pair)
	}
	return pair, err
}
