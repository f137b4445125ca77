package router

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/alias"
	"terse/internal/domain"
	"terse/router/request"
)

// requestContextKey is the user value key of the request.Context. It is set only if there is an access log.
type requestContextKey struct{}

var knownMethods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// An accessLogger writes one JSON line per request.
//
// A line has the route's pattern and never the path, which may be the secret of a
// paste or a one-time link. The only client-supplied text in it is a public link's key.
type accessLogger struct {
	output  slog.Handler
	domains *domain.Registry
	proxies request.TrustedProxies
}

func newAccessLogger(output io.Writer, domains *domain.Registry, proxies request.TrustedProxies) *accessLogger {
	return &accessLogger{output: slog.NewJSONHandler(output, nil), domains: domains, proxies: proxies}
}

// wrapHandler logs every request that next serves.
func (l *accessLogger) wrapHandler(next fasthttp.RequestHandler) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		startTime := time.Now()
		next(httpCtx)
		c, _ := httpCtx.UserValue(requestContextKey{}).(*request.Context)
		if c == nil { // redirectFromMemory creates no context
			c = &request.Context{
				RequestCtx:   httpCtx,
				Domain:       l.domains.FindByHostHeader(httpCtx.Host()),
				RoutePattern: visitPattern,
				IsPublicLink: true,
			}
		}
		l.logRequest(c, startTime)
	}
}

// wrapExpectHandler logs the uploads that next rejects instead of sending
// "100 Continue". They never reach the request handler.
func (l *accessLogger) wrapExpectHandler(next func(*fasthttp.RequestCtx) int) func(*fasthttp.RequestCtx) int {
	return func(httpCtx *fasthttp.RequestCtx) int {
		startTime := time.Now()
		status := next(httpCtx)
		if status != fasthttp.StatusContinue {
			l.logRequest(&request.Context{RequestCtx: httpCtx, RoutePattern: "/pastes"}, startTime)
		}
		return status
	}
}

func (l *accessLogger) logRequest(c *request.Context, startTime time.Time) {
	record := slog.NewRecord(startTime, slog.LevelInfo, "request", 0)
	record.AddAttrs(
		slog.String("client", l.proxies.GetClientAddress(c.RequestCtx).String()),
		slog.String("method", sanitizeMethod(c.Method())),
		slog.String("route", c.RoutePattern),
		slog.Int("status", c.Response.StatusCode()),
		slog.Int64("micros", time.Since(startTime).Microseconds()),
	)
	if c.Domain.Host != "" {
		record.AddAttrs(slog.String("domain", c.Domain.Host))
	}
	if c.IsPublicLink {
		key, _ := alias.ParsePath(c.URI().PathOriginal())
		record.AddAttrs(slog.String("key", key))
	}
	if c.Principal.Owner != "" {
		record.AddAttrs(slog.String("owner", c.Principal.Owner))
	}
	_ = l.output.Handle(context.Background(), record) // the log file counts the lines that it drops
}

func sanitizeMethod(method []byte) string {
	if index := slices.Index(knownMethods, string(method)); index >= 0 {
		return knownMethods[index]
	}
	return "other"
}
