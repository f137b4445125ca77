//go:build !linux

package conn

import "net"

// Other platforms use the standard listener and connections.

func newAcceptor(listener *net.TCPListener) (acceptor, error) { return listener, nil }

func corkWrites(net.Conn) {}

type socket struct{}

func (socket) read(c net.Conn, buffer []byte, _ int32) (int, error) { return c.Read(buffer) }
func (socket) write(c net.Conn, data []byte) (int, error)           { return c.Write(data) }
func (socket) leaveBusyMode()                                       {}
