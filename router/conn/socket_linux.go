package conn

import (
	"io"
	"iter"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// busyReadCount is how many reads within one tick put a socket in busy mode.
// Below it, starting the coroutine would cost more than it saves.
const busyReadCount = 3

// A socket saves a busy connection one system call in three.
//
// After a response, Go attempts a read, gets EAGAIN, and only then blocks. It has
// to, because each Read resets the readiness events before it. In busy mode, a
// socket instead stays inside one RawConn.Read, as a coroutine, so no event is
// lost, and after a read that emptied the receive buffer it blocks first.
//
// The one event that can be missed is a FIN that arrived together with the last
// bytes. The watchdog therefore makes an idle socket leave busy mode.
type socket struct {
	raw    syscall.RawConn
	isBusy atomic.Bool

	// The coroutine that runs yieldReads, and its argument.
	nextRead   func() (int, error, bool)
	stopReads  func()
	readBuffer []byte

	// The callback for RawConn.Control, allocated once, and its argument and result.
	send      func(fd uintptr)
	sendData  []byte
	sentCount int
}

func (s *socket) read(c net.Conn, buffer []byte, recentReadCount int32) (int, error) {
	if len(buffer) == 0 {
		return c.Read(buffer)
	}
	if s.nextRead == nil && recentReadCount >= busyReadCount {
		s.enterBusyMode(c)
	}
	if s.nextRead == nil {
		return c.Read(buffer)
	}
	s.readBuffer = buffer
	count, err, _ := s.nextRead()
	if err != nil {
		s.leaveBusyMode()
	}
	return count, err
}

// enterBusyMode does nothing if c is closed.
func (s *socket) enterBusyMode(c net.Conn) {
	if s.raw == nil {
		raw, err := c.(*unpolledConn).SyscallConn()
		if err != nil {
			return
		}
		s.raw = raw
		s.send = func(fd uintptr) { s.sentCount, _ = transferBytes(syscall.SYS_SENDTO, fd, s.sendData, 0) }
	}
	s.nextRead, s.stopReads = iter.Pull2(s.yieldReads)
	s.isBusy.Store(true)
}

func (s *socket) leaveBusyMode() {
	if s.nextRead == nil {
		return
	}
	s.isBusy.Store(false)
	s.stopReads()
	s.nextRead = nil
	s.stopReads = nil
	s.readBuffer = nil
}

// yieldReads yields the results of successive reads into s.readBuffer, until one fails.
func (s *socket) yieldReads(yield func(int, error) bool) {
	var readErr error
	pollErr := s.raw.Read(func(fd uintptr) (done bool) {
		for {
			count, errno := transferBytes(syscall.SYS_RECVFROM, fd, s.readBuffer, 0)
			switch {
			case errno == syscall.EAGAIN:
				return false
			case errno != 0:
				readErr = os.NewSyscallError("recvfrom", errno)
				return true
			case count == 0:
				readErr = io.EOF
				return true
			}
			isDrained := count < len(s.readBuffer)
			if !yield(count, nil) {
				return true
			}
			if isDrained {
				return false
			}
		}
	})
	if pollErr != nil {
		readErr = pollErr
	}
	if readErr != nil {
		yield(0, readErr)
	}
}

func (s *socket) write(c net.Conn, data []byte) (int, error) {
	// Check isBusy and not s.raw: closing an idle TLS connection writes while its reader may be setting s.raw.
	if !s.isBusy.Load() || len(data) == 0 {
		return c.Write(data)
	}
	s.sendData = data
	s.sentCount = 0
	_ = s.raw.Control(s.send) // for what it cannot send, Write blocks or reports the error
	s.sendData = nil
	sentCount := s.sentCount
	if sentCount == len(data) {
		return sentCount, nil
	}
	count, err := c.Write(data[sentCount:])
	return sentCount + count, err
}

// transferBytes calls recvfrom or sendto. It never blocks, so it need not notify the scheduler.
func transferBytes(syscallNumber, fd uintptr, buffer []byte, flags uintptr) (int, syscall.Errno) {
	for {
		count, _, errno := syscall.RawSyscall6(syscallNumber, fd,
			uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), flags|syscall.MSG_NOSIGNAL, 0, 0)
		if errno == 0 {
			return int(count), 0
		}
		if errno != syscall.EINTR {
			return 0, errno
		}
	}
}
