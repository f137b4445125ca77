//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"unsafe"

	"github.com/valyala/fasthttp"
	"golang.org/x/sys/unix"
)

// baselineCommand makes this program serve one of its baselines, so that each runs in its own process.
const baselineCommand = "serve-baseline"

// serveBaseline takes a kind, an address, and a destination or the address of a store.
func serveBaseline(args []string) error {
	if len(args) != 3 {
		return fmt.Errorf("%s got %q, expected a kind, an address and one argument", baselineCommand, args)
	}
	var handler fasthttp.RequestHandler
	var err error
	kind := args[0]
	address := args[1]
	argument := args[2]
	switch kind {
	case "epoll":
		return serveEpoll(address, []byte("HTTP/1.1 302 Found\r\nLocation: "+argument+"\r\nContent-Length: 0\r\n\r\n"))
	case "fasthttp":
		destination := []byte(argument)
		handler = func(ctx *fasthttp.RequestCtx) { writeRedirect(ctx, destination) }
	case "redirects":
		handler, err = newRedirectBaseline(argument)
	case "creates":
		handler, err = newCreateBaseline(argument)
	default:
		err = fmt.Errorf("unknown baseline %q", kind)
	}
	if err != nil {
		return err
	}
	server := fasthttp.Server{Handler: handler, NoDefaultServerHeader: true, NoDefaultContentType: true}
	return server.ListenAndServe(address)
}

var locationHeader = []byte("Location")

func writeRedirect(ctx *fasthttp.RequestCtx, destination []byte) {
	ctx.SetStatusCode(fasthttp.StatusFound)
	ctx.Response.Header.SetCanonical(locationHeader, destination)
}

// Sizes for the epoll baseline. Each holds more than its scenario's load produces for one call.
const (
	maxEventCount  = 256
	readBufferSize = 16 << 10
)

// serveEpoll is the lower bound on cost: one receive and one send per request, and no parsing.
func serveEpoll(address string, response []byte) error {
	listener, err := net.Listen("tcp4", address)
	if err != nil {
		return err
	}
	file, err := listener.(*net.TCPListener).File()
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	epoll, err := unix.EpollCreate1(0)
	if err != nil {
		return err
	}
	listenerFD := int(file.Fd())
	acceptEvent := unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(listenerFD)}
	if err := unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, listenerFD, &acceptEvent); err != nil {
		return err
	}
	events := make([]unix.EpollEvent, maxEventCount)
	buffer := make([]byte, readBufferSize)
	for {
		n, err := unix.EpollWait(epoll, events, -1)
		if err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		for _, event := range events[:max(n, 0)] {
			if int(event.Fd) != listenerFD {
				handleRequest(int(event.Fd), buffer, response)
			} else if err := acceptConnection(epoll, listenerFD); err != nil {
				return err
			}
		}
	}
}

func acceptConnection(epoll, listenerFD int) error {
	fd, _, err := unix.Accept4(listenerFD, unix.SOCK_NONBLOCK)
	if err != nil {
		return err
	}
	readEvent := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: int32(fd)}
	return errors.Join(
		unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.EpollCtl(epoll, unix.EPOLL_CTL_ADD, fd, &readEvent))
}

func handleRequest(fd int, buffer, response []byte) {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVFROM, uintptr(fd),
		uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)), 0, 0, 0)
	switch {
	case errno == unix.EAGAIN:
	case errno != 0 || n == 0:
		_ = unix.Close(fd)
	case bytes.HasSuffix(buffer[:n], []byte("\r\n\r\n")):
		// If this fails, the load generator reports the missing response.
		_, _, _ = unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd),
			uintptr(unsafe.Pointer(&response[0])), uintptr(len(response)), unix.MSG_NOSIGNAL, 0, 0)
	}
}
