package conn

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"

	"terse/internal/testutil"
)

// connectPair returns both ends of a connection. The client sends initialData before the accept.
func connectPair(t *testing.T, initialData string) (server *Conn, client *net.TCPConn) {
	t.Helper()
	listener, err := Listen(t.Context(), "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	dialed, err := net.Dial("tcp", listener.Addr().String())
	testutil.RequireNoError(t, err)
	_, _ = io.WriteString(dialed, initialData)
	accepted, err := listener.Accept()
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { _ = errors.Join(dialed.Close(), accepted.Close(), listener.Close()) })
	return Unwrap(accepted), dialed.(*net.TCPConn)
}

// connectBusyPair is connectPair after enough reads for the server to enter busy mode.
func connectBusyPair(t *testing.T) (server *Conn, client *net.TCPConn) {
	t.Helper()
	server, client = connectPair(t, "x")
	for range 10 {
		_, err := server.Read(make([]byte, 8))
		testutil.RequireNoError(t, err)
		_, err = client.Write([]byte{1})
		testutil.RequireNoError(t, err)
	}
	_, err := server.Read(make([]byte, 8))
	testutil.RequireNoError(t, err)
	return server, client
}

// startRead calls server.Read in a goroutine, and returns once that call holds the read lock or has returned.
func startRead(t *testing.T, server *Conn) <-chan error {
	t.Helper()
	result := make(chan error, 1)
	go func() {
		_, err := server.Read(make([]byte, 8))
		result <- err
	}()
	testutil.WaitUntil(t, "Read has started", func() bool {
		if !server.readMu.TryLock() {
			return true
		}
		server.readMu.Unlock()
		return len(result) > 0
	})
	return result
}

func TestLastResponseIsDeliveredInFull(t *testing.T) {
	t.Parallel()
	for _, size := range []int{100, 16 << 20} {
		server, client := connectPair(t, "GET")
		if actual, expected := server.RemoteAddr().String(), client.LocalAddr().String(); actual != expected {
			t.Errorf("RemoteAddr = %s, expected %s", actual, expected)
		}
		if count, err := server.Read(make([]byte, 8)); count != 3 || err != nil {
			t.Fatalf("Read = %d, %v, expected 3 bytes", count, err)
		}
		go func() {
			server.MarkLastResponse()
			_, _ = server.Write(make([]byte, size))
			_ = server.Close()
		}()
		if count, err := io.Copy(io.Discard, client); count != int64(size) || err != nil {
			t.Errorf("received %d of %d bytes: %v", count, size, err)
		}
	}
}

func TestClosedConnDoesNotUseReusedDescriptor(t *testing.T) {
	t.Parallel()
	closed, _ := connectPair(t, "first")
	_ = closed.Close()
	next, _ := connectPair(t, "second") // probably gets the same descriptor
	_, readErr := closed.Read(make([]byte, 8))
	_, writeErr := closed.Write([]byte("stale"))
	closeErr := closed.Close()
	if readErr == nil || writeErr == nil || closeErr == nil {
		t.Errorf("after Close: Read %v, Write %v, Close %v, expected three errors", readErr, writeErr, closeErr)
	}
	if count, err := next.Read(make([]byte, 8)); count != len("second") {
		t.Errorf("Read on the next connection = %d, %v, expected %d bytes", count, err, len("second"))
	}
}

func TestEchoPreservesDataAndEOF(t *testing.T) {
	t.Parallel()
	server, client := connectPair(t, "")
	random := rand.NewChaCha8([32]byte{})
	sent := make([]byte, 8<<20)
	_, _ = random.Read(sent)
	go func() {
		for remaining := sent; len(remaining) > 0; {
			count, _ := client.Write(remaining[:min(len(remaining), 1<<(random.Uint64()%17))])
			remaining = remaining[count:]
		}
		_ = client.CloseWrite()
	}()
	go func() {
		_, _ = io.Copy(server, server)
		_ = server.Close()
	}()
	if echoed, err := io.ReadAll(client); err != nil || !bytes.Equal(echoed, sent) {
		t.Fatalf("received %d bytes, error %v, expected the %d that were sent", len(echoed), err, len(sent))
	}
}

func TestReadReturnsEOFThatArrivesWithData(t *testing.T) {
	t.Parallel()
	server, client := connectBusyPair(t)
	// The server is not reading, so the data and the FIN make one readiness event.
	_, _ = client.Write([]byte("last"))
	_ = client.CloseWrite()
	if data, err := io.ReadAll(server); string(data) != "last" || err != nil {
		t.Errorf(`ReadAll = %q, %v, expected "last"`, data, err)
	}
}

func TestReadContinuesAfterIdleInterrupt(t *testing.T) {
	t.Parallel()
	server, client := connectBusyPair(t)
	result := startRead(t, server)
	// The first tick sees the read, the second interrupts it, and the third follows that.
	finalTick := server.listener.tick.Load() + 3
	testutil.WaitUntil(t, "the watchdog has interrupted the read", func() bool {
		return server.listener.tick.Load() >= finalTick
	})
	_, _ = client.Write([]byte{1})
	testutil.RequireNoError(t, <-result)
}

func TestTimeoutInterruptsBlockedCall(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]func(*Conn) (int, error){
		"read":  func(c *Conn) (int, error) { return c.Read(make([]byte, 8)) },
		"write": func(c *Conn) (int, error) { return c.Write(make([]byte, 64<<20)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, _ := connectBusyPair(t)
			server.SetTimeout(0)
			if _, err := call(server); !errors.Is(err, os.ErrDeadlineExceeded) {
				t.Errorf("error = %v, expected os.ErrDeadlineExceeded", err)
			}
		})
	}
}

func TestCloseInterruptsRead(t *testing.T) {
	t.Parallel()
	server, _ := connectBusyPair(t)
	result := startRead(t, server)
	_ = server.Close()
	if <-result == nil {
		t.Error("Read returned nil, expected an error after Close")
	}
}
