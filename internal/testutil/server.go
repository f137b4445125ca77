package testutil

import (
	"net"
	"testing"
)

// StartTCPServer listens on loopback until the test ends, and returns its address.
// It calls handle for each connection, on a new goroutine.
func StartTCPServer(t testing.TB, handle func(client net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	RequireNoError(t, err)
	t.Cleanup(func() { RequireNoError(t, listener.Close()) })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go handle(client)
		}
	}()
	return listener.Addr().String()
}
