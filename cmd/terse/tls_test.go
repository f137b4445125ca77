package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func writeKeyPair(t *testing.T, lifetime time.Duration) (certFile, keyFile string) {
	certificate, key, err := local.NewCertificate(time.Now().Add(lifetime))
	testutil.RequireNoError(t, err)
	return writeTempFile(t, certificate), writeTempFile(t, key)
}

func formatTLSConfig(certFile, keyFile string) string {
	return fmt.Sprintf("[tls]\ncert_file = %q\nkey_file = %q\n", certFile, keyFile)
}

func TestConfigCheckValidatesKeyPair(t *testing.T) {
	certFile, keyFile := writeKeyPair(t, time.Hour)
	expiredCertFile, expiredKeyFile := writeKeyPair(t, -time.Minute)
	check := func(certFile, keyFile string) commandResult {
		return newShell(t).run("config", "check", "--config", writeTempFile(t, formatTLSConfig(certFile, keyFile)))
	}
	result := check(certFile, keyFile)
	if !strings.Contains(result.stdout, "https://127.0.0.1:8080") ||
		!strings.Contains(result.stdout, "for localhost, 127.0.0.1") {
		t.Errorf("config check of a valid pair returned %+v, expected an https URL and the certificate's names", result)
	}
	check(certFile, expiredKeyFile).
		expectOutput(t, 1, "", expiredKeyFile+" are not a pair: tls: private key does not match")
	check(keyFile, certFile).expectOutput(t, 1, "", "may have been switched")
	check(certFile, keyFile+"x").expectOutput(t, 1, "", "tls.key_file: open")
	check(expiredCertFile, expiredKeyFile).expectOutput(t, 1, "", "is valid only from")
}

// Go reads SSL_CERT_FILE once in a process, so each command runs in its own process.
func TestClientTrustsPrivateCertificateAuthority(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("other systems do not read certificate authorities from SSL_CERT_FILE")
	}
	binary := localtest.BuildTerse(t)
	certFile, keyFile := writeKeyPair(t, time.Hour)
	n := routertest.Start(t, routertest.Options{Config: formatTLSConfig(certFile, keyFile)})
	httpsURL := n.Server.Config.BaseURL
	trustVariable := "SSL_CERT_FILE=" + certFile
	for _, test := range []struct {
		server, env, command, expected string
		succeeds                       bool
	}{
		{httpsURL, trustVariable, "shorten example.com", httpsURL + "/", true},
		{httpsURL, trustVariable, "bench hot --links 10 -c 2 -d 200ms", "", true},
		{httpsURL, "", "shorten example.com", "SSL_CERT_FILE", false},
		{n.URL, trustVariable, "shorten example.com", "use https://", false},
	} {
		cmd := exec.Command(binary, strings.Fields(test.command)...)
		cmd.Env = append(strings.Fields(test.env), "TERSE_SERVER="+test.server, "TERSE_TOKEN="+n.Token)
		output, err := cmd.CombinedOutput()
		if (err == nil) != test.succeeds || !strings.Contains(string(output), test.expected) {
			t.Errorf("%+v: %v: %s", test, err, output)
		}
	}
}
