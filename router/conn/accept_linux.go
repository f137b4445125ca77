package conn

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"syscall"
	"time"
	"unsafe"
)

// deferAcceptSeconds is how long the kernel delays an accept until the first request bytes arrive.
const deferAcceptSeconds = 1

// A rawAcceptor accepts unpolledConns with the accept4 system call.
type rawAcceptor struct {
	file    *os.File
	raw     syscall.RawConn
	address net.Addr
}

// newAcceptor takes over the socket of listener, whose own Accept would register
// each connection with the poller, query its address and set its options.
func newAcceptor(listener *net.TCPListener) (acceptor, error) {
	defer func() { _ = listener.Close() }()
	file, err := listener.File()
	if err != nil {
		return nil, err
	}
	raw, _ := file.SyscallConn() // fails only for a nil file
	_ = raw.Control(func(fd uintptr) {
		err = errors.Join(
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_NODELAY, 1), // connections inherit it
			syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_DEFER_ACCEPT, deferAcceptSeconds))
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &rawAcceptor{file: file, raw: raw, address: listener.Addr()}, nil
}

func (a *rawAcceptor) Accept() (net.Conn, error) {
	c := &unpolledConn{localAddress: a.address}
	var errno syscall.Errno
	err := a.raw.Read(func(fd uintptr) (done bool) {
		errno = c.acceptFrom(fd)
		return errno != syscall.EAGAIN
	})
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, err
	case err != nil:
		return nil, net.ErrClosed
	case errno != 0:
		return nil, os.NewSyscallError("accept4", errno)
	}
	return c, nil
}

func (a *rawAcceptor) SetDeadline(t time.Time) error { return a.file.SetDeadline(t) }
func (a *rawAcceptor) Addr() net.Addr                { return a.address }
func (a *rawAcceptor) Close() error                  { return a.file.Close() }

// acceptFrom sets c's descriptor and peer address.
func (c *unpolledConn) acceptFrom(listenerFD uintptr) syscall.Errno {
	for {
		sockaddrSize := uint32(len(c.sockaddr))
		fd, _, errno := syscall.RawSyscall6(syscall.SYS_ACCEPT4, listenerFD,
			uintptr(unsafe.Pointer(&c.sockaddr)), uintptr(unsafe.Pointer(&sockaddrSize)),
			syscall.SOCK_NONBLOCK|syscall.SOCK_CLOEXEC, 0, 0)
		if errno == syscall.EINTR || errno == syscall.ECONNABORTED {
			continue
		}
		c.fd = fd
		// The offsets are those of struct sockaddr_in and struct sockaddr_in6.
		c.peerAddress.Port = int(binary.BigEndian.Uint16(c.sockaddr[2:]))
		if sockaddrSize == syscall.SizeofSockaddrInet4 {
			c.peerAddress.IP = c.sockaddr[4:8]
		} else {
			c.peerAddress.IP = c.sockaddr[8:24]
		}
		return errno
	}
}
