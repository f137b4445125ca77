package router_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"terse/deploy/local"
	"terse/internal/testutil"
	"terse/router/routertest"
)

// A tlsNode serves TLS from files that the test can renew.
type tlsNode struct {
	*routertest.Node
	t                 *testing.T
	certFile, keyFile string
	log               *testutil.LogBuffer
	trusted           *x509.CertPool
}

var firstExpiry = time.Now().AddDate(0, 1, 0).Truncate(time.Second)

func startTLSNode(t *testing.T, config string) *tlsNode {
	directory := t.TempDir()
	node := &tlsNode{
		t:        t,
		certFile: filepath.Join(directory, "cert.pem"),
		keyFile:  filepath.Join(directory, "key.pem"),
		trusted:  x509.NewCertPool(),
	}
	certificate, key := node.issueCertificate(firstExpiry)
	node.writeFile(node.certFile, certificate)
	node.writeFile(node.keyFile, key)
	settings := options{
		Config: fmt.Sprintf("%s\ntls = { cert_file = %q, key_file = %q }", config, node.certFile, node.keyFile),
	}
	node.log = captureLog(&settings)
	node.Node = routertest.Start(t, settings)
	return node
}

func (n *tlsNode) issueCertificate(expires time.Time) (certificate, key string) {
	certificate, key, err := local.NewCertificate(expires)
	testutil.RequireNoError(n.t, err)
	n.trusted.AppendCertsFromPEM([]byte(certificate))
	return certificate, key
}

func (n *tlsNode) writeFile(file, text string) {
	testutil.RequireNoError(n.t, os.WriteFile(file, []byte(text), 0o600))
}

func (n *tlsNode) dial(request string) *tls.Conn {
	connection := tls.Client(dialNode(n.t, n.Node, ""), &tls.Config{RootCAs: n.trusted, ServerName: "127.0.0.1"})
	if _, err := io.WriteString(connection, request); err != nil {
		n.t.Fatal(err)
	}
	return connection
}

func (n *tlsNode) expectExpiry(expected time.Time) {
	n.t.Helper()
	connection := n.dial(formatClosingRequest("GET /-/metrics", ""))
	expectRawResponse(n.t, connection,
		fmt.Sprintln("terse_tls_certificate_expiry_timestamp_seconds", float64(expected.Unix())))
	if actual := connection.ConnectionState().PeerCertificates[0].NotAfter; !actual.Equal(expected) {
		n.t.Errorf("the certificate expires at %v, expected %v", actual, expected)
	}
}

func TestTLSServesBothAddresses(t *testing.T) {
	node := startTLSNode(t, `api_listen = "localhost:0"`)
	expectRawResponse(t, node.dial(formatClosingRequest("GET /-/ready", "")), "200 OK")
	expectRawResponse(t, dialNode(t, node.Node, formatClosingRequest("GET /-/ready", "")), "400", "use https://")

	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: node.trusted}, DisableKeepAlives: true}
	request, _ := http.NewRequest(http.MethodPost, "https://"+node.Server.Config.APIListen+"/v1/links",
		strings.NewReader(`{"url": "a.example"}`))
	request.Header.Set("Authorization", "Bearer "+node.Token)
	response, err := transport.RoundTrip(request)
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	expectRawResponse(t, response.Body, `"shortUrl":"https://`+node.Server.Config.Listen+"/")
}

func TestCookiesAreSecureOverTLS(t *testing.T) {
	node := startTLSNode(t, "")
	expectRawResponse(t,
		node.dial(formatClosingRequest("POST /-/session", `{"token": "`+node.Token+`"}`,
			"Sec-Fetch-Site: same-origin")), "204", "__Host-", "secure")
}

func TestTLSReloadRequiresCompleteKeyPair(t *testing.T) {
	t.Parallel()
	node := startTLSNode(t, "")
	renewed := firstExpiry.AddDate(0, 1, 0)
	earlier := node.dial("GET /-/ready HTTP/1.1\r\nHost: x\r\n\r\n")
	certificate, key := node.issueCertificate(renewed)

	node.writeFile(node.certFile, certificate)
	waitForLog(t, node.log, "keeping the old TLS certificate", "private key does not match")
	node.expectExpiry(firstExpiry)

	node.writeFile(node.certFile, certificate+certificate[:100])
	node.writeFile(node.keyFile, key)
	waitForLog(t, node.log, "is truncated")
	node.expectExpiry(firstExpiry)

	node.writeFile(node.certFile, certificate)
	waitForLog(t, node.log, "serving a new TLS certificate")
	node.expectExpiry(renewed)
	_, _ = io.WriteString(earlier, formatClosingRequest("GET /-/healthy", ""))
	expectRawResponse(t, earlier, "ready\n", "ok\n")
}

func TestTLSDeliversFinalResponse(t *testing.T) {
	node := startTLSNode(t, "")
	expectRawResponse(t, node.dial(formatClosingRequest("POST /v1/links", `{"url": "`+exampleURL+`", "alias": "a"}`)),
		"201")
	for range 2 { // from the store, then from memory
		response, err := io.ReadAll(node.dial(formatClosingRequest("GET /a", "")))
		if err != nil || !strings.Contains(string(response), exampleURL) {
			t.Errorf("read %q (%v), expected a redirect and a clean close", response, err)
		}
	}
	// These are rejected while most of the request is still unsent.
	expectRawResponse(t, node.dial(formatCreateHeaders(1<<30)+strings.Repeat("a", 8<<20)), "413")
	expectRawResponse(t, node.dial("GET /a HTTP/1.1\r\nCookie: "+strings.Repeat("a", 8<<20)), "431")
}

func TestTLSTimesOutSlowClients(t *testing.T) {
	t.Parallel()
	node := startTLSNode(t, "")
	const ready = "GET /-/ready HTTP/1.1\r\nHost: x\r\n\r\n"
	keptAlive := node.dial("")
	responses := bufio.NewReader(keptAlive)
	sendRequest := func() {
		_, _ = io.WriteString(keptAlive, ready)
		response, err := http.ReadResponse(responses, nil)
		testutil.RequireNoError(t, err)
		_ = response.Body.Close()
	}
	for range 10 { // makes the connection busy; the watchdog wakes it once it is idle
		sendRequest()
	}
	silent := dialNode(t, node.Node, "")
	midHandshake := dialNode(t, node.Node, "\x16\x03\x01\x02\x00\x01")
	midRequest := node.dial(ready[:20])
	expectRawResponse(t, midRequest, "408")
	for _, connection := range []net.Conn{silent, midHandshake} {
		_ = connection.SetReadDeadline(time.Now().Add(20 * time.Second))
		if _, err := io.ReadAll(connection); err != nil {
			t.Errorf("the node did not close a stalled handshake: %v", err)
		}
	}
	sendRequest()
}

func TestTLSReloadRejectsExpiredCertificate(t *testing.T) {
	t.Parallel()
	node := startTLSNode(t, "")
	certificate, key := node.issueCertificate(time.Now().Add(-time.Minute))
	node.writeFile(node.certFile, certificate)
	node.writeFile(node.keyFile, key)
	waitForLog(t, node.log, "is valid only from")
	node.expectExpiry(firstExpiry)
}
