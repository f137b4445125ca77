package conn

import (
	"errors"
	"io"
	"net"
	"testing"
	"time"

	"terse/internal/testutil"
)

// connectParkedPair is connectPair after the server's reader has got io.EOF and called Close.
func connectParkedPair(t *testing.T) (server *Conn, client net.Conn) {
	t.Helper()
	server, client = connectBusyPair(t)
	server.AllowParking(true)
	_, err := io.ReadAll(server)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, server.Close())
	return server, client
}

func TestAcceptReturnsParkedConnWithNewRequest(t *testing.T) {
	t.Parallel()
	server, client := connectParkedPair(t)
	// The write is concurrent: Accept must return the connection whether or not it has blocked yet.
	go func() { _, _ = io.WriteString(client, "second") }()
	accepted, err := server.listener.Accept()
	if accepted != server {
		t.Fatalf("Accept = %v, %v, expected the parked connection", accepted, err)
	}
	request := make([]byte, len("second"))
	if _, err := io.ReadFull(accepted, request); string(request) != "second" {
		t.Errorf(`ReadFull = %q, %v, expected "second"`, request, err)
	}
}

func TestParkedConnIsClosed(t *testing.T) {
	t.Parallel()
	for name, trigger := range map[string]func(*Conn){
		"on timeout":        func(c *Conn) { c.SetTimeout(0) },
		"on listener close": func(c *Conn) { _ = c.listener.Close() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, client := connectParkedPair(t)
			trigger(server)
			_ = client.SetReadDeadline(time.Now().Add(30 * time.Second))
			if _, err := client.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || server.listener.Len() != 0 {
				t.Errorf("Read = %v with %d open connections, expected io.EOF and 0", err, server.listener.Len())
			}
		})
	}
}
