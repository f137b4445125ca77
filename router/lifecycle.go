package router

import (
	"context"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"terse/router/request"
)

// The phases of a shutdown. Together they fit in the 30 seconds that process managers usually allow.
const (
	drainTimeout       = 10 * time.Second
	closeTimeout       = 12 * time.Second
	fileWorkersTimeout = 2 * time.Second
)

// startFileWorkers reloads the certificate and writes the access log until stop is called.
func (s *Server) startFileWorkers() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	if s.certificate != nil {
		workers.Go(func() { s.certificate.Watch(ctx, s.Log) })
	}
	if s.accessLog != nil {
		workers.Go(func() { s.accessLog.Run(ctx, s.Log) })
	}
	return func() {
		cancel()
		done := make(chan struct{})
		go func() {
			workers.Wait()
			close(done)
		}()
		select {
		case <-done:
		case <-time.After(fileWorkersTimeout): // a write to a stalled pipe or mount cannot be interrupted
		}
	}
}

// ignoreSignals catches the signals that would terminate the process and lose its buffered
// clicks: SIGPIPE when a log's reader exits, and the SIGHUP that rotation hooks often send.
func (s *Server) ignoreSignals() (restore func()) {
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE) // the write returns an error instead
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	go func() {
		for range hangups {
			s.Log.Info("ignoring SIGHUP: certificates and the access log need no signal, " +
				"and a changed config needs a restart")
		}
	}()
	return func() {
		signal.Stop(brokenPipes)
		signal.Stop(hangups)
		close(hangups)
	}
}

// checkReadiness ignores the health of the stores, because cached links redirect while they are down.
func (s *Server) checkReadiness(now time.Time) error {
	switch {
	case s.isDraining.Load():
		return request.HTTPError{Status: fasthttp.StatusServiceUnavailable, Detail: "this node is shutting down"}
	case !s.Control.HasValidLease(now):
		return request.HTTPError{
			Status: fasthttp.StatusServiceUnavailable,
			Detail: "node lease expired: control shard unreachable",
		}
	}
	return nil
}

// drainRequests reports the node as not ready, stops accepting connections, and waits for in-flight requests.
func (s *Server) drainRequests(ctx context.Context) {
	s.isDraining.Store(true)
	time.Sleep(time.Duration(s.Config.DrainDelay)) // lets load balancers see the readiness check fail
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	var shutdowns sync.WaitGroup
	for _, l := range s.listeners {
		shutdowns.Go(func() {
			if l.httpServer.ShutdownWithContext(ctx) != nil {
				s.Log.Warn("drain timed out, aborting in-flight requests", "connections", l.Len())
				l.ExpireAll()
			}
			_ = l.Close() // in case Serve had not registered the listener yet
		})
	}
	shutdowns.Wait()
}
