package router

import (
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/alias"
	"terse/internal/clicks"
	"terse/internal/destination"
	"terse/internal/domain"
	"terse/internal/link"
	"terse/router/conn"
	"terse/router/request"
	"terse/router/web"
)

// permanentRedirectMaxAge is how long a browser may cache a 301 or 308. It is
// short because an edit or a delete cannot invalidate that cache.
const permanentRedirectMaxAge = 90 * time.Second

var (
	locationHeader     = []byte("Location")
	cacheControlHeader = []byte("Cache-Control")
	noStore            = []byte("no-store")
)

// prefetchHeaders are the canonical names of the headers with which browsers
// mark a prefetch, a prerender or a preview.
var prefetchHeaders = [][]byte{[]byte("Sec-Purpose"), []byte("Purpose"), []byte("X-Purpose"), []byte("X-Moz")}

// A visitHandler serves requests for short links.
type visitHandler struct {
	links         *link.Service
	clicks        *clicks.Counter
	authenticator *web.Authenticator
	now           func() time.Time

	proxies       request.TrustedProxies
	countryHeader string // stats.country_header
	requiresToken bool   // links.require_token
}

// redirectFromMemory serves a GET of a public link that is in the in-process
// cache, and reports whether it did. It leaves every other case to serveVisit, including
// a destination that may loop (www_loop.go). It must not allocate, so it uses the
// connection's scratch buffers.
func (h *visitHandler) redirectFromMemory(
	httpCtx *fasthttp.RequestCtx, path []byte, requestDomain *domain.Domain,
) bool {
	if !httpCtx.IsGet() || !alias.IsPlain(path) || requestDomain.Removed {
		return false
	}
	connection := conn.Unwrap(httpCtx.Conn())
	scratch := &connection.Scratch
	scratch.Name = link.AppendName(scratch.Name[:0], path[1:], requestDomain.Host)
	now := h.now()
	target, found := h.links.Peek(&scratch.Value, scratch.Name, now)
	if !found || requestDomain.Host != "" && isOnRequestedWWWHost(httpCtx, target.URL) {
		return false
	}
	writeLinkRedirect(httpCtx, &target, now)
	h.links.CountClick(scratch.Name, &target, h.newVisit(httpCtx), now)
	if httpCtx.Request.ConnectionClose() && !request.HasBody(httpCtx) {
		connection.MarkLastResponse()
	}
	return true
}

// writeLinkRedirect sets the status, Location and Cache-Control of a redirect to target.
func writeLinkRedirect(httpCtx *fasthttp.RequestCtx, target *link.Target, now time.Time) {
	header := &httpCtx.Response.Header
	scratch := &conn.Unwrap(httpCtx.Conn()).Scratch
	header.SetStatusCode(target.Status)
	if query := httpCtx.URI().QueryString(); len(query) > 0 && target.ForwardsQuery() {
		scratch.Line = destination.AppendForwarded(scratch.Line[:0], target.URL, query)
		header.SetCanonical(locationHeader, scratch.Line)
	} else {
		header.SetCanonical(locationHeader, target.URL)
	}
	if seconds := getMaxAgeSeconds(target, now); seconds > 0 {
		scratch.Line = strconv.AppendInt(append(scratch.Line[:0], "private, max-age="...), seconds, 10)
		header.SetCanonical(cacheControlHeader, scratch.Line)
	} else {
		header.SetCanonical(cacheControlHeader, noStore)
	}
}

// getMaxAgeSeconds returns how long a browser may cache the redirect, which is never past the link's expiry.
func getMaxAgeSeconds(target *link.Target, now time.Time) int64 {
	isPermanent := target.Status == fasthttp.StatusMovedPermanently || target.Status == fasthttp.StatusPermanentRedirect
	if !isPermanent || target.IsProtected() {
		return 0
	}
	maxAge := permanentRedirectMaxAge
	if expiresAt := target.ExpiresAt(); !expiresAt.IsZero() {
		maxAge = min(maxAge, expiresAt.Sub(now))
	}
	return int64(maxAge / time.Second)
}

// newVisit returns what click statistics record of a request. It accepts
// forwarding headers only from trusted proxies.
func (h *visitHandler) newVisit(httpCtx *fasthttp.RequestCtx) clicks.Visit {
	header := &httpCtx.Request.Header
	visit := clicks.Visit{UserAgent: header.UserAgent(), Referrer: header.Referer(), IsPrefetch: isPrefetch(header)}
	if h.countryHeader != "" && h.proxies.ContainsPeer(httpCtx) {
		visit.Country = header.Peek(h.countryHeader)
	}
	if h.clicks.NeedsIP() {
		visit.IP = h.proxies.GetClientAddress(httpCtx)
	}
	return visit
}

func isPrefetch(header *fasthttp.RequestHeader) bool {
	for _, name := range prefetchHeaders {
		if len(header.PeekCanonical(name)) > 0 {
			return true
		}
	}
	return false
}
