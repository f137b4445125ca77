package router_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
	"terse/shard/storetest"
)

type (
	object  = map[string]any
	options = routertest.Options
)

const (
	exampleURL = "https://example.com/"
	// secretURL is the destination of links that must not disclose it.
	secretURL = exampleURL + "the-secret-destination"
)

// captureLog directs the node's log, at debug level, to the returned buffer.
func captureLog(settings *options) *testutil.LogBuffer {
	log := &testutil.LogBuffer{}
	settings.Node.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return log
}

func waitForLog(t *testing.T, log *testutil.LogBuffer, phrases ...string) {
	t.Helper()
	testutil.WaitForSuccess(t, "the log contains every phrase", func() error {
		for _, phrase := range phrases {
			if !strings.Contains(log.String(), phrase) {
				return fmt.Errorf("%q is missing from:\n%s", phrase, log)
			}
		}
		return nil
	})
}

// useFaultyStore gives the node one shard, into which the test can inject faults.
func useFaultyStore(t *testing.T, settings *options) *storetest.Faulty {
	store := storetest.NewFaulty(storetest.NewEmbedded(t))
	settings.Node.Cluster.Open = func(context.Context, shard.Spec, bool) (shard.Backend, error) {
		return nopCloseBackend{store}, nil
	}
	return store
}

func startFaultyNode(t *testing.T) (*routertest.Node, *storetest.Faulty) {
	t.Helper()
	var settings options
	store := useFaultyStore(t, &settings)
	return routertest.Start(t, settings), store
}

// A nopCloseBackend leaves closing the store to the test's clean-up.
type nopCloseBackend struct{ shard.Backend }

func (nopCloseBackend) Close() error { return nil }

func dialNode(t *testing.T, node *routertest.Node, request string) net.Conn {
	t.Helper()
	connection, err := net.Dial("tcp", node.Server.Config.Listen)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { _ = connection.Close() })
	if _, err := io.WriteString(connection, request); err != nil {
		t.Fatal(err)
	}
	return connection
}

func expectRawResponse(t *testing.T, connection io.Reader, phrases ...string) {
	t.Helper()
	response, _ := io.ReadAll(connection)
	for _, phrase := range phrases {
		if !strings.Contains(string(response), phrase) {
			t.Errorf("response does not contain %q: %q", phrase, response)
		}
	}
}

func formatCreateHeaders(length int) string {
	const format = "POST /v1/links HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n"
	return fmt.Sprintf(format, routertest.AdminToken, length)
}

// formatClosingRequest formats an admin's request with "Connection: close".
func formatClosingRequest(line, body string, headers ...string) string {
	headers = append(headers, "Host: x", "Connection: close", "Authorization: Bearer "+routertest.AdminToken,
		fmt.Sprint("Content-Length: ", len(body)))
	return line + " HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n" + body
}
