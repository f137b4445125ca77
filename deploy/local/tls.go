package local

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"terse/shard"
)

// keyFile holds a server's private key, then its certificate.
const keyFile = "key.pem"

// ensureCertificate creates a certificate for the loopback addresses in dir, unless
// there is one, and returns the settings with which a client trusts it.
func ensureCertificate(dir string) (*shard.TLS, error) {
	clientTLS := &shard.TLS{CAFile: filepath.Join(dir, "ca.pem")}
	if _, err := os.Stat(clientTLS.CAFile); err == nil {
		return clientTLS, nil
	}
	certificate, key, err := NewCertificate(time.Now().AddDate(1, 0, 0))
	if err != nil {
		return nil, err
	}
	if err := writeFile(filepath.Join(dir, keyFile), key+certificate); err != nil {
		return nil, err
	}
	return clientTLS, writeFile(clientTLS.CAFile, certificate)
}

// NewCertificate returns a self-signed certificate for the loopback addresses, and its key, as PEM.
func NewCertificate(expires time.Time) (certificate, key string, err error) {
	signer, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return "", "", err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Terse on loopback"},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  expires,
		DNSNames:  []string{"localhost"},
	}
	for node := range maxCassandraNodes {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(getListenHost(node)))
	}
	certificateDER, signErr := x509.CreateCertificate(rand.Reader, template, template, signer.Public(), signer)
	keyDER, keyErr := x509.MarshalPKCS8PrivateKey(signer)
	return encodePEM("CERTIFICATE", certificateDER), encodePEM("PRIVATE KEY", keyDER), errors.Join(signErr, keyErr)
}

func encodePEM(blockType string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}))
}
