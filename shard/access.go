package shard

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"
)

// Access holds the credentials and TLS settings for Cassandra or Redis.
type Access struct {
	Username string `toml:"username" json:"username,omitempty"`
	// Password is never stored or sent between nodes; PasswordFile is.
	Password     string `toml:"password"      json:"-"`
	PasswordFile string `toml:"password_file" json:"passwordFile,omitempty"`
	TLS          *TLS   `toml:"tls"           json:"tls,omitempty"`
}

// TLS enables encryption. The server's certificate is always verified, against
// CAFile if it is set and otherwise against the system's root certificates.
type TLS struct {
	CAFile     string `toml:"ca_file"     json:"caFile,omitempty"`
	CertFile   string `toml:"cert_file"   json:"certFile,omitempty"`
	KeyFile    string `toml:"key_file"    json:"keyFile,omitempty"`
	ServerName string `toml:"server_name" json:"serverName,omitempty"`
}

// ReadPassword returns the contents of PasswordFile if that is set, and otherwise Password.
func (a Access) ReadPassword() (string, error) {
	if a.PasswordFile == "" {
		return a.Password, nil
	}
	secret, err := os.ReadFile(a.PasswordFile)
	if err != nil {
		return "", fmt.Errorf("password_file: %w", err)
	}
	return strings.TrimRight(string(secret), "\r\n"), nil
}

// LoadTLSConfig returns the client's TLS configuration, or nil without TLS.
func (a Access) LoadTLSConfig() (*tls.Config, error) {
	if a.TLS == nil {
		return nil, nil
	}
	config := &tls.Config{ServerName: a.TLS.ServerName}
	if a.TLS.CAFile != "" {
		pem, err := os.ReadFile(a.TLS.CAFile)
		if err != nil {
			return nil, fmt.Errorf("tls.ca_file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls.ca_file: %s contains no PEM certificate", a.TLS.CAFile)
		}
	}
	if a.TLS.CertFile != "" || a.TLS.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(a.TLS.CertFile, a.TLS.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
