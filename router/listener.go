package router

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/problem"
	"terse/internal/units"
	"terse/router/conn"
	"terse/router/request"
)

const (
	// maxHeaderSize limits the request line and headers. A larger request gets 431.
	maxHeaderSize = 32 * units.KiB
	// writeBufferSize lets a typical paste be sent in one write.
	writeBufferSize = 16 * units.KiB

	// headerTimeout limits the time to send the request line and headers. A slower client gets 408.
	headerTimeout = 10 * time.Second
	// idleTimeout exceeds that of common load balancers, so that they close first.
	idleTimeout = 2 * time.Minute
)

type listener struct {
	*conn.Listener
	httpServer *fasthttp.Server
}

// bindAddress listens on address. boundAddress has the assigned port if address has port 0.
func bindAddress(ctx context.Context, address string) (l *conn.Listener, boundAddress string, err error) {
	l, err = conn.Listen(ctx, address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf(
			"%s is already in use: stop what listens there, or choose another address with --listen", address)
	}
	if err != nil {
		return nil, "", err
	}
	host, _, _ := net.SplitHostPort(address)
	_, port, _ := net.SplitHostPort(l.Addr().String())
	return l, net.JoinHostPort(host, port), nil
}

func closeListeners(listeners ...*conn.Listener) {
	for _, l := range listeners {
		if l != nil {
			_ = l.Close()
		}
	}
}

// addListener prepares l for Run. If publicOnly is set, l serves only visits and request.Public routes.
func (s *Server) addListener(l *conn.Listener, publicOnly bool) {
	httpServer := &fasthttp.Server{
		Handler:       s.newRequestHandler(publicOnly),
		ErrorHandler:  s.rejectUnreadableRequest,
		ExpectHandler: s.handleExpectContinue,
		ConnState:     applyConnectionState,
		Logger:        connectionLogger{log: s.Log},

		ReadBufferSize:  int(maxHeaderSize),
		WriteBufferSize: int(writeBufferSize),
		// Each handler limits the body that it reads.
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		SecureErrorLogMessage:        true,
		NoDefaultServerHeader:        true,
		NoDefaultContentType:         true,
		LazyRequestTime:              true,
		CloseOnShutdown:              true,
	}
	if s.accessLog != nil {
		logger := newAccessLogger(s.accessLog, s.Domains, s.Config.TrustedProxies)
		httpServer.Handler = logger.wrapHandler(httpServer.Handler)
		httpServer.ExpectHandler = logger.wrapExpectHandler(httpServer.ExpectHandler)
	}
	s.listeners = append(s.listeners, listener{Listener: l, httpServer: httpServer})
}

// wrapTLS layers TLS, if configured, over l, so that headerTimeout also covers the handshake.
func (s *Server) wrapTLS(l *conn.Listener) net.Listener {
	if s.certificate == nil {
		return l
	}
	return tls.NewListener(l, s.certificate.ServerConfig())
}

// applyConnectionState sets the timeout for state, and allows parking of an idle plaintext connection.
func applyConnectionState(connection net.Conn, state fasthttp.ConnState) {
	switch state {
	case fasthttp.StateNew, fasthttp.StateActive:
		conn.Unwrap(connection).SetTimeout(headerTimeout)
	case fasthttp.StateIdle:
		conn.Unwrap(connection).SetTimeout(idleTimeout)
	default:
		return // the connection may already be parked
	}
	if plaintext, ok := connection.(*conn.Conn); ok {
		plaintext.AllowParking(state == fasthttp.StateIdle)
	}
}

// handleExpectContinue responds to "Expect: 100-continue", so that an oversized paste is never sent.
func (s *Server) handleExpectContinue(httpCtx *fasthttp.RequestCtx) int {
	c := request.NewContext(httpCtx)
	if err := s.checkUploadHeaders(c); err != nil {
		s.writeError(c, err)
		return c.Response.StatusCode()
	}
	return fasthttp.StatusContinue
}

// rejectUnreadableRequest responds to a request that fasthttp failed to read with readErr.
func (s *Server) rejectUnreadableRequest(httpCtx *fasthttp.RequestCtx, readErr error) {
	c := request.NewContext(httpCtx)
	if recordErr, ok := errors.AsType[tls.RecordHeaderError](readErr); ok && recordErr.Conn != nil {
		s.rejectPlaintextRequest(c, recordErr.Conn)
		return
	}
	conn.Unwrap(c.Conn()).LingerOnClose()
	s.writeError(c, mapReadError(readErr))
}

func mapReadError(err error) error {
	if _, isTooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err); isTooLarge {
		return request.HTTPError{
			Status: fasthttp.StatusRequestHeaderFieldsTooLarge,
			Detail: fmt.Sprintf("the request line and headers exceed the limit of %s", maxHeaderSize),
		}
	}
	if request.IsTimeout(err) {
		return problem.New(problem.Timeout, "the request did not arrive within %s", headerTimeout)
	}
	return problem.New(problem.Invalid, "the request is not valid HTTP")
}

// rejectPlaintextRequest responds, unencrypted, to a client that sent plain HTTP to a TLS port.
func (s *Server) rejectPlaintextRequest(c *request.Context, plaintext net.Conn) {
	s.writeError(c, problem.New(problem.Invalid, "this port takes only TLS: use https:// in place of http://"))
	c.SetConnectionClose()
	conn.Unwrap(plaintext).LingerOnClose()
	_, _ = c.Response.WriteTo(plaintext)
}

// connectionLogger implements fasthttp.Logger. It redacts all but network errors,
// because fasthttp's parse errors quote the request, which may contain a token.
type connectionLogger struct{ log *slog.Logger }

func (l connectionLogger) Printf(format string, args ...any) {
	for i, arg := range args {
		err, isError := arg.(error)
		if !isError {
			continue
		}
		args[i] = "the client sent no valid request"
		if networkErr, ok := errors.AsType[*net.OpError](err); ok {
			args[i] = networkErr
		}
	}
	l.log.Debug("fasthttp", "event", fmt.Sprintf(format, args...))
}
