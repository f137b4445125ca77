// Package request holds what every HTTP handler shares: the request context,
// the route type, body limits, JSON decoding and encoding, and the one mapping
// from errors to HTTP responses.
package request

import (
	"context"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/auth"
	"terse/internal/domain"
	"terse/internal/link"
	"terse/router/conn"
)

// DefaultTimeout is how long a client has to send the body and receive the
// response, unless the handler calls SetTimeout.
const DefaultTimeout = time.Minute

// A Context is one request and its response. fasthttp reuses its buffers, so
// byte slices obtained from it are valid only until the handler returns.
type Context struct {
	*fasthttp.RequestCtx
	// Ctx is the context for service calls. RequestCtx is unsuitable, because it
	// is cancelled when shutdown starts, and in-flight requests must finish.
	Ctx context.Context
	// Principal is the authenticated caller, or the zero value.
	Principal auth.Principal
	// Domain is the domain that the Host header selects.
	Domain domain.Domain

	// RoutePattern identifies the matched route in the access log.
	RoutePattern string
	// IsPublicLink permits the access log to record the link's key.
	IsPublicLink bool

	bodyBytesRead  int64
	reachedBodyEOF bool
}

// NewContext returns the Context of an unauthenticated request.
func NewContext(httpCtx *fasthttp.RequestCtx) *Context {
	return &Context{RequestCtx: httpCtx, Ctx: context.Background()}
}

// SetTimeout gives the client timeout, from now, to send the request and receive the response.
func (c *Context) SetTimeout(timeout time.Duration) { conn.Unwrap(c.Conn()).SetTimeout(timeout) }

// IsAuthenticated reports whether Principal is set.
func (c *Context) IsAuthenticated() bool { return c.Principal.Role != "" }

// GetHeader returns a request header, or "" if it is absent.
func (c *Context) GetHeader(name string) string { return string(c.Request.Header.Peek(name)) }

// GetPathParameter returns a percent-decoded parameter of the route's pattern.
func (c *Context) GetPathParameter(name string) string {
	escaped, _ := c.UserValue(name).(string)
	if decoded, err := url.PathUnescape(escaped); err == nil {
		return decoded
	}
	return escaped
}

// GetBearerToken returns the token in the Authorization header, and whether that header has the Bearer scheme.
func (c *Context) GetBearerToken() (token string, isBearer bool) {
	scheme, token, _ := strings.Cut(c.GetHeader("Authorization"), " ")
	return strings.TrimSpace(token), strings.EqualFold(scheme, "Bearer")
}

// GetIdempotencyKey returns the Idempotency-Key header.
func (c *Context) GetIdempotencyKey() string { return c.GetHeader("Idempotency-Key") }

// GetLinkRef returns the link named by the path parameter "key" and the query parameter "domain".
func (c *Context) GetLinkRef() link.Ref {
	return link.Ref{Key: c.GetPathParameter("key"), Domain: c.GetQuery("domain")}
}

// AcceptsHTML reports whether the client asks for HTML, as a browser does.
func (c *Context) AcceptsHTML() bool { return strings.Contains(c.GetHeader("Accept"), "text/html") }
