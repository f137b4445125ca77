package web

import (
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"terse/router/request"
)

// The kinds of cookie.
const (
	sessionCookie  = "session"
	oidcFlowCookie = "flow"
)

const (
	// hostCookiePrefix makes browsers accept a cookie only over HTTPS, and from no other host of the site.
	hostCookiePrefix = "__Host-"
	// cookieClusterIDLength is enough of the cluster ID to distinguish the few clusters on one host.
	cookieClusterIDLength = 6
)

// Cookies reads and writes the cookies of one cluster.
type Cookies struct {
	BaseURL      string
	GetClusterID func() string
}

// isHTTPS reports whether the browser is known to use HTTPS, which a proxy may terminate.
func (k *Cookies) isHTTPS(c *request.Context) bool {
	return c.IsTLS() || strings.HasPrefix(c.GetHeader("Origin"), "https://") ||
		strings.EqualFold(k.BaseURL, "https://"+string(c.Host()))
}

// formatName includes the cluster ID, because all ports of a host share their cookies.
func (k *Cookies) formatName(kind string) string {
	clusterID := k.GetClusterID()
	return "terse_" + kind + "_" + clusterID[:min(len(clusterID), cookieClusterIDLength)]
}

// getCookie returns a cookie's value, or "". Over HTTPS it ignores a cookie without hostCookiePrefix.
func (k *Cookies) getCookie(c *request.Context, kind string) string {
	if len(c.Request.Header.Peek("Cookie")) == 0 {
		return ""
	}
	name := k.formatName(kind)
	if value := c.Request.Header.Cookie(hostCookiePrefix + name); len(value) > 0 || k.isHTTPS(c) {
		return string(value)
	}
	return string(c.Request.Header.Cookie(name))
}

// setCookie sets a cookie, or removes it if value is empty.
func (k *Cookies) setCookie(c *request.Context, kind, value string, lifetime time.Duration, isSecure bool) {
	name := k.formatName(kind)
	if isSecure {
		name = hostCookiePrefix + name
	}
	maxAge := int(lifetime.Seconds())
	if value == "" {
		maxAge = -1
	}
	var cookie fasthttp.Cookie
	cookie.SetKey(name)
	cookie.SetValue(value)
	cookie.SetMaxAge(maxAge)
	cookie.SetPath("/")
	cookie.SetSecure(isSecure)
	cookie.SetHTTPOnly(true)
	cookie.SetSameSite(fasthttp.CookieSameSiteLaxMode) // Strict would break links to private pastes in chat and mail
	c.Response.Header.SetCookie(&cookie)
}
