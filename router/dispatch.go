package router

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/alias"
	"terse/internal/problem"
	"terse/router/api"
	"terse/router/conn"
	"terse/router/request"
	"terse/router/web"
)

// The patterns, in metrics and the access log, of requests that have no route.
const (
	visitPattern   = "/{key}"
	unknownPattern = "unknown"
)

// newRequestHandler returns the entry point of every request. While the node drains, responses have
// "Connection: close". Closing idle connections instead could race with their next request.
func (s *Server) newRequestHandler(publicOnly bool) fasthttp.RequestHandler {
	return func(httpCtx *fasthttp.RequestCtx) {
		s.handleRequest(httpCtx, publicOnly)
		if s.isDraining.Load() {
			httpCtx.SetConnectionClose()
		}
	}
}

func (s *Server) handleRequest(httpCtx *fasthttp.RequestCtx, publicOnly bool) {
	defer s.recoverPanic(httpCtx)
	path := httpCtx.URI().PathOriginal()
	requestDomain := s.Domains.FindByHostHeader(httpCtx.Host())
	// A custom domain serves only links and health checks.
	isVisit := len(path) > 1 && !alias.IsReserved(path) || requestDomain.Host != "" && !isHealthCheck(path)
	if isVisit && s.visits.redirectFromMemory(httpCtx, path, &requestDomain) {
		return
	}
	c := request.NewContext(httpCtx)
	c.Domain = requestDomain
	if isVisit {
		s.runHandler(c, visitPattern, s.visits.serveVisit)
		return
	}
	s.dispatchRequest(c, api.NormalizePastePath(c, string(path)), publicOnly)
}

func (s *Server) dispatchRequest(c *request.Context, path string, publicOnly bool) {
	if route := s.routes.findRoute(c.RequestCtx, string(c.Method()), path, publicOnly); route != nil {
		s.runHandler(c, route.Pattern, func(c *request.Context) error { return s.serveRoute(c, route) })
		return
	}
	s.runHandler(c, unknownPattern, func(c *request.Context) error {
		if methods := s.routes.listMethods(c.RequestCtx, path, publicOnly); len(methods) > 0 {
			return rejectMethod(c, methods...)
		}
		return problem.New(problem.NotFound, "there is nothing at this path")
	})
}

// runHandler adds what every response but a cached redirect needs: the timeout,
// default headers, error mapping and metrics.
func (s *Server) runHandler(c *request.Context, pattern string, handler request.Handler) {
	startTime := time.Now()
	c.RoutePattern = pattern
	if s.accessLog != nil {
		c.SetUserValue(requestContextKey{}, c)
	}
	c.SetTimeout(request.DefaultTimeout)
	c.Response.Header.SetCanonical(cacheControlHeader, noStore)
	c.Response.Header.SetCanonical([]byte("X-Content-Type-Options"), []byte("nosniff"))
	if err := handler(c); err != nil {
		s.writeError(c, err)
	}
	if c.HasLargeUnreadBody() {
		conn.Unwrap(c.Conn()).LingerOnClose()
	}
	s.httpMetrics.observeRequest(pattern, c.Response.StatusCode(), time.Since(startTime))
}

// serveRoute enforces the route's access level and query parameters, and rejects it during a restore.
func (s *Server) serveRoute(c *request.Context, route *request.Route) error {
	if route.Access == request.Authenticated {
		if err := s.authenticator.Authenticate(c); err != nil {
			return err
		}
	}
	if route.ChecksQuery {
		if err := c.CheckQuery(route.QueryNames); err != nil {
			return err
		}
	}
	if isServedDuringRestore(route.Pattern) {
		return route.Handler(c)
	}
	return s.Backups.ServeRequest(func() error { return route.Handler(c) })
}

// isServedDuringRestore is true of the service's own routes, and of those that an admin needs to resume a restore.
func isServedDuringRestore(pattern string) bool {
	return strings.HasPrefix(pattern, "/-/") || strings.HasPrefix(pattern, "/v1/shards") ||
		slices.Contains([]string{"/", robotsPath, "/favicon.ico", "/v1/me", "/v1/restore"}, pattern)
}

// rejectMethod sets the Allow header and returns a 405. GET implies HEAD.
func rejectMethod(c *request.Context, allowedMethods ...string) error {
	if slices.Contains(allowedMethods, fasthttp.MethodGet) {
		allowedMethods = append(allowedMethods, fasthttp.MethodHead)
	}
	slices.Sort(allowedMethods)
	allow := strings.Join(allowedMethods, ", ")
	c.Response.Header.Set("Allow", allow)
	return request.HTTPError{Status: fasthttp.StatusMethodNotAllowed, Detail: "this path takes " + allow}
}

// writeError responds with an HTML page to a browser, and with a problem document to other clients.
func (s *Server) writeError(c *request.Context, err error) {
	httpErr := s.errorMapper.MapError(err)
	c.ResetForError(httpErr)
	// Neither write can fail: both render strings and integers to memory.
	if c.AcceptsHTML() {
		_ = web.WriteErrorPage(c, httpErr)
	} else {
		_ = c.WriteJSONAs(request.ContentTypeProblem, httpErr.Status, httpErr.ToDocument())
	}
}

func (s *Server) recoverPanic(httpCtx *fasthttp.RequestCtx) {
	if cause := recover(); cause != nil {
		httpCtx.SetConnectionClose()
		s.writeError(request.NewContext(httpCtx), fmt.Errorf("panic: %v\n%s", cause, debug.Stack()))
	}
}
