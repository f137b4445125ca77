package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// sweepInterval is how often the loop expires requests and lets failed sockets reconnect.
	sweepInterval = reconnectDelay
	// timerIndex identifies the timer's events. Those of sockets carry an index into sockets.
	timerIndex = -1
	// maxEventCount events are read per epoll_wait. The rest wait for the next call.
	maxEventCount = 256
	// epollBufferSize is large, so that a download needs few system calls. All sockets share the buffer.
	epollBufferSize = 256 << 10
)

// An epollLoop does a worker's I/O on one thread, with one send and one receive per request:
// sockets are registered once, edge-triggered, and are not read again after a complete response.
type epollLoop struct {
	*worker
	epollFD, timerFD int
	timerDeadline    time.Duration
	sockets          []socket
	idleSockets      chan *socket // a FIFO queue, so that every connection is used
	failedSockets    []*socket    // become idle at the next sweep
	inFlightCount    int
	buffer           []byte
}

type socket struct {
	*exchange
	index      int32
	peer       unix.Sockaddr
	family     int
	fd         int // 0 while closed
	isBusy     bool
	sentLength int // of the current request
}

func runNativeDriver(ctx context.Context, w *worker) (err error) {
	l := &epollLoop{worker: w, idleSockets: make(chan *socket, len(w.exchanges)), buffer: make([]byte, epollBufferSize)}
	l.epollFD, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return fmt.Errorf("epoll_create1: %w", err)
	}
	defer closeFD(l.epollFD)
	// An open loop needs a finer resolution than epoll's milliseconds.
	l.timerFD, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return fmt.Errorf("timerfd_create: %w", err)
	}
	defer closeFD(l.timerFD)
	if err := errors.Join(l.register(l.timerFD, timerIndex), l.initSockets()); err != nil {
		return err
	}
	defer func() {
		for i := range l.sockets {
			l.sockets[i].close()
		}
	}()
	return l.run(ctx)
}

func (l *epollLoop) initSockets() error {
	resolved := map[string]*net.TCPAddr{}
	l.sockets = make([]socket, len(l.exchanges))
	for i := range l.sockets {
		s := &l.sockets[i]
		s.exchange = &l.exchanges[i]
		s.index = int32(i)
		if resolved[s.address] == nil {
			address, err := net.ResolveTCPAddr("tcp", s.address)
			if err != nil {
				return err
			}
			resolved[s.address] = address
		}
		address := resolved[s.address]
		if ip := address.IP.To4(); ip != nil {
			s.family = unix.AF_INET
			s.peer = &unix.SockaddrInet4{Port: address.Port, Addr: [4]byte(ip)}
		} else {
			s.family = unix.AF_INET6
			s.peer = &unix.SockaddrInet6{Port: address.Port, Addr: [16]byte(address.IP.To16())}
		}
		l.idleSockets <- s
	}
	return nil
}

func (l *epollLoop) run(ctx context.Context) error {
	events := make([]unix.EpollEvent, maxEventCount)
	nextSweepTime := sweepInterval
	for {
		if now := l.now(); now >= nextSweepTime {
			l.sweepSockets(now)
			nextSweepTime = now + sweepInterval
		}
		hasMore := l.sendDueRequests(ctx)
		if !hasMore && l.inFlightCount == 0 {
			return nil
		}
		n, err := unix.EpollWait(l.epollFD, events, int(sweepInterval.Milliseconds()))
		if err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("epoll_wait: %w", err)
		}
		for _, event := range events[:max(n, 0)] {
			if event.Fd != timerIndex {
				l.handleEvents(&l.sockets[event.Fd], event.Events)
			}
		}
	}
}

// sendDueRequests sends requests while one is due and a socket is idle. It reports whether more remain.
func (l *epollLoop) sendDueRequests(ctx context.Context) (hasMore bool) {
	for {
		now := l.now()
		if !l.hasMoreRequests(ctx, now) {
			return false
		}
		if len(l.idleSockets) == 0 {
			return true
		}
		if dueTime := l.getDueTime(now); dueTime > now {
			l.setTimer(dueTime, now)
			return true
		}
		s := <-l.idleSockets
		if l.prepareRequest(s.exchange, now) {
			l.startRequest(s)
		}
	}
}

func (l *epollLoop) setTimer(deadline, now time.Duration) {
	if l.timerDeadline != deadline {
		l.timerDeadline = deadline
		timeout := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(deadline - now))}
		_ = unix.TimerfdSettime(l.timerFD, 0, &timeout, nil) // the arguments are valid
	}
}

func (l *epollLoop) startRequest(s *socket) {
	s.isBusy = true
	s.sentLength = 0
	l.inFlightCount++
	var err error
	if s.fd == 0 {
		err = l.connect(s)
	}
	if err == nil {
		err = s.writeRequest()
	}
	if err != nil {
		l.completeRequest(s, err)
	}
}

func (l *epollLoop) handleEvents(s *socket, events uint32) {
	isDisconnected := events&(unix.EPOLLRDHUP|unix.EPOLLHUP|unix.EPOLLERR) != 0
	if s.isBusy {
		var isComplete bool
		var err error
		if events&unix.EPOLLIN != 0 || isDisconnected {
			isComplete, err = s.readResponse(l.buffer)
		}
		if !isComplete && err == nil {
			err = s.writeRequest()
		}
		if isComplete || err != nil {
			l.completeRequest(s, err)
		}
	}
	if isDisconnected && !s.isBusy {
		s.close()
	}
}

func (l *epollLoop) completeRequest(s *socket, err error) {
	s.isBusy = false
	l.inFlightCount--
	isReusable := l.finishRequest(s.exchange, l.now(), err)
	if !isReusable || s.hasUnsentData() { // a server may reject an upload before it has all been sent
		s.close()
	}
	if err != nil {
		l.failedSockets = append(l.failedSockets, s)
	} else {
		l.idleSockets <- s
	}
}

func (l *epollLoop) sweepSockets(now time.Duration) {
	for _, s := range l.failedSockets {
		s.idleSince = now
		l.idleSockets <- s
	}
	l.failedSockets = l.failedSockets[:0]
	for i := range l.sockets {
		s := &l.sockets[i]
		if s.isBusy && now-s.sendTime > l.load.Timeout {
			l.completeRequest(s, errTimeout)
		}
	}
}

func (l *epollLoop) connect(s *socket) error {
	fd, err := unix.Socket(s.family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	s.fd = fd
	if err := unix.Connect(fd, s.peer); err != nil && !errors.Is(err, unix.EINPROGRESS) {
		return err
	}
	return errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		// Closing with a reset avoids TIME_WAIT, which would exhaust the ephemeral ports.
		unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}),
		l.register(fd, s.index),
	)
}

func (l *epollLoop) register(fd int, index int32) error {
	event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLOUT | unix.EPOLLRDHUP | unix.EPOLLET, Fd: index}
	return unix.EpollCtl(l.epollFD, unix.EPOLL_CTL_ADD, fd, &event)
}

func (s *socket) hasUnsentData() bool { return s.sentLength < len(s.head)+len(s.body) }

// writeRequest sends as much of the request as the socket accepts.
func (s *socket) writeRequest() error {
	for s.hasUnsentData() {
		var unsent []byte
		if s.sentLength < len(s.head) {
			unsent = s.head[s.sentLength:]
		} else {
			unsent = s.body[s.sentLength-len(s.head):]
		}
		n, errno := callRawSocketIO(unix.SYS_SENDTO, s.fd, unsent, unix.MSG_NOSIGNAL)
		if errno == unix.EAGAIN {
			break
		} else if errno != 0 {
			return errno
		}
		s.sentLength += n
	}
	return nil
}

// readResponse reads until the response is complete or the socket has no more data.
func (s *socket) readResponse(buffer []byte) (isComplete bool, err error) {
	for !isComplete && err == nil {
		n, errno := callRawSocketIO(unix.SYS_RECVFROM, s.fd, buffer, 0)
		switch {
		case errno == unix.EAGAIN:
			return false, nil
		case errno != 0:
			return false, errno
		case n == 0:
			return false, io.ErrUnexpectedEOF
		}
		isComplete, err = s.response.parse(buffer[:n])
	}
	return isComplete, err
}

func (s *socket) close() {
	if s.fd != 0 {
		closeFD(s.fd)
	}
	s.fd = 0
	s.requestCount = 0
}

// callRawSocketIO sends or receives without notifying Go's scheduler, which is safe because the socket never blocks.
func callRawSocketIO(trap uintptr, fd int, data []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := unix.RawSyscall6(trap, uintptr(fd),
		uintptr(unsafe.Pointer(&data[0])), uintptr(len(data)), flags, 0, 0)
	return int(n), errno
}

func closeFD(fd int) { _ = unix.Close(fd) }
