package conn

import (
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// An unpolledConn is registered with Go's poller only when it first has to block.
// Most visitors send one request, which has arrived by the time of the accept, so
// their connection takes four system calls in total, where a net.TCPConn takes eight.
type unpolledConn struct {
	localAddress       net.Addr // the listener's
	peerAddress        net.TCPAddr
	sockaddr           [syscall.SizeofSockaddrInet6]byte
	mayHaveUnreadInput bool // the last read filled its buffer

	mu       sync.Mutex
	fd       uintptr
	isCorked bool
	isClosed bool
	file     *os.File // owns fd once the connection is polled
}

func (c *unpolledConn) Read(buffer []byte) (int, error) {
	if count := c.tryTransfer(syscall.SYS_RECVFROM, buffer); count > 0 {
		c.mayHaveUnreadInput = count == len(buffer)
		return count, nil
	}
	return c.getPolledFile().Read(buffer)
}

func (c *unpolledConn) Write(data []byte) (int, error) {
	sentCount := c.tryTransfer(syscall.SYS_SENDTO, data)
	if sentCount == len(data) {
		return sentCount, nil
	}
	count, err := c.getPolledFile().Write(data[sentCount:])
	return sentCount + count, err
}

// tryTransfer transfers what it can without blocking. The caller passes the
// remainder to the polled file, which blocks or reports the error.
func (c *unpolledConn) tryTransfer(syscallNumber uintptr, buffer []byte) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil || c.isClosed || len(buffer) == 0 {
		return 0
	}
	var flags uintptr
	if c.isCorked {
		flags = syscall.MSG_MORE
	}
	count, _ := transferBytes(syscallNumber, c.fd, buffer, flags)
	return count
}

// getPolledFile registers the connection with the poller on first use. If the
// connection was closed before that, it returns nil, on which every method fails.
func (c *unpolledConn) getPolledFile() *os.File {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file == nil && !c.isClosed {
		c.file = os.NewFile(c.fd, "connection")
	}
	return c.file
}

// corkWrites delays written data, so that it is sent in one packet with the FIN.
// It does nothing if input may be unread, because Close would then discard that data.
func corkWrites(accepted net.Conn) {
	c := accepted.(*unpolledConn)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isCorked = !c.mayHaveUnreadInput
}

func (c *unpolledConn) Close() error {
	c.mu.Lock()
	file := c.file
	wasClosed := c.isClosed
	c.isClosed = true
	c.mu.Unlock()
	if file != nil || wasClosed {
		return file.Close()
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, c.fd, 0, 0) // closing a socket neither blocks nor fails
	return nil
}

func (c *unpolledConn) CloseWrite() error {
	raw, err := c.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) {
		_ = syscall.Shutdown(int(fd), syscall.SHUT_WR) // the next read reports a disconnected peer
	})
}

func (c *unpolledConn) LocalAddr() net.Addr           { return c.localAddress }
func (c *unpolledConn) RemoteAddr() net.Addr          { return &c.peerAddress }
func (c *unpolledConn) SetDeadline(t time.Time) error { return c.getPolledFile().SetDeadline(t) }
func (c *unpolledConn) SetReadDeadline(t time.Time) error {
	return c.getPolledFile().SetReadDeadline(t)
}
func (c *unpolledConn) SetWriteDeadline(t time.Time) error {
	return c.getPolledFile().SetWriteDeadline(t)
}
func (c *unpolledConn) SyscallConn() (syscall.RawConn, error) { return c.getPolledFile().SyscallConn() }
