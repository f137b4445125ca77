// Package router is the HTTP server: its lifecycle, routing, and visits to short links.
//
// A visit is a request for a short link. Nearly every request is a visit of a cached
// link, and goes from dispatch.go straight to redirect.go. Other visits go to
// visit.go. Everything else is routed to one of the handler groups that routes.go
// assembles from the packages api, compat and web. Package request holds what the
// handlers share.
package router

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"terse/internal/certificate"
	"terse/internal/config"
	"terse/internal/logfile"
	"terse/internal/node"
	"terse/router/conn"
	"terse/router/request"
	"terse/router/web"
)

// A Server serves one node over HTTP. It passes each handler group only the services that the group calls.
type Server struct {
	*node.Node

	listeners   []listener
	certificate *certificate.Reloader // nil without TLS
	accessLog   *logfile.File         // nil without access_log
	httpMetrics *httpMetrics
	isDraining  atomic.Bool

	errorMapper   *request.ErrorMapper
	authenticator *web.Authenticator
	visits        *visitHandler
	routes        routeTable
	// checkUploadHeaders decides whether a client gets "100 Continue".
	checkUploadHeaders request.Handler
}

// Open binds the configured addresses and then opens the node. The caller must call Run.
func Open(ctx context.Context, cfg config.Config, options node.Options) (_ *Server, err error) {
	s := &Server{}
	if err := s.openFiles(cfg); err != nil {
		return nil, err
	}
	var mainListener, apiListener *conn.Listener
	defer func() {
		if err != nil {
			closeListeners(mainListener, apiListener)
		}
	}()
	mainListener, cfg.Listen, err = bindAddress(ctx, cfg.Listen)
	if err != nil {
		return nil, err
	}
	if cfg.APIListen != "" {
		apiListener, cfg.APIListen, err = bindAddress(ctx, cfg.APIListen)
		if err != nil {
			return nil, err
		}
	}
	cfg.BaseURL = cmp.Or(cfg.BaseURL, cfg.FormatURL(cfg.Listen))
	s.Node, err = node.Open(ctx, cfg, options)
	if err != nil {
		return nil, err
	}
	s.createHandlers()
	s.addListener(mainListener, apiListener != nil)
	if apiListener != nil {
		s.addListener(apiListener, false)
	}
	s.registerMetrics()
	return s, nil
}

func (s *Server) openFiles(cfg config.Config) (err error) {
	if cfg.TLS.Enabled() {
		s.certificate, err = certificate.NewReloader(cfg.TLS)
		if err != nil {
			return err
		}
	}
	if cfg.AccessLog != "" {
		s.accessLog, err = logfile.Open(cfg.AccessLog)
		if err != nil {
			return fmt.Errorf("access_log: %w", err)
		}
	}
	return nil
}

// Run serves until ctx ends. It then lets in-flight requests finish, stores the
// buffered clicks and closes the node.
func (s *Server) Run(ctx context.Context) error {
	restoreSignals := s.ignoreSignals()
	defer restoreSignals()
	stopFileWorkers := s.startFileWorkers()
	defer stopFileWorkers() // after the clicks are stored, which a blocked log must not delay

	serveErrors := make(chan error, len(s.listeners))
	for _, l := range s.listeners {
		go func() { serveErrors <- l.httpServer.Serve(s.wrapTLS(l.Listener)) }()
	}
	var serveErr error
	select {
	case serveErr = <-serveErrors:
	case <-ctx.Done():
	}

	s.Log.Info("shutting down")
	ctx = context.WithoutCancel(ctx)
	s.drainRequests(ctx)
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	return errors.Join(serveErr, s.Close(ctx))
}

// CreateInvitationURL returns a URL that signs one browser in as the holder of token. The
// code is in the fragment, so it reaches neither a log nor a Referer header.
func (s *Server) CreateInvitationURL(ctx context.Context, token string) (string, error) {
	code, err := s.Tokens.CreateInvitation(ctx, token)
	origin := cmp.Or(s.Config.FormatURL(s.Config.APIListen), s.Config.BaseURL)
	return origin + web.WelcomePath + "#" + code, err
}
