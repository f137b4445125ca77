package web

import (
	"strings"

	"terse/internal/problem"
	"terse/router/request"
)

var errCrossOrigin = problem.New(problem.Forbidden,
	"this request comes from another site, so it cannot use or change a session")

// isCrossOrigin reports whether a page of another origin caused the request.
// SameSite is not enough, because it treats other ports and subdomains as the same site.
// Over plain HTTP, browsers send no Sec-Fetch-Site, and with a GET no Origin either.
func isCrossOrigin(c *request.Context) bool {
	if site := c.GetHeader("Sec-Fetch-Site"); site != "" {
		return site != "same-origin" && site != "none"
	}
	origin := c.GetHeader("Origin")
	if origin == "" {
		return !c.IsGet() && !c.IsHead()
	}
	_, host, _ := strings.Cut(origin, "://")
	return !strings.EqualFold(host, string(c.Host()))
}

// isTopLevelNavigation reports whether the browser is following a link outside any frame.
func isTopLevelNavigation(c *request.Context) bool {
	return c.IsGet() && c.GetHeader("Sec-Fetch-Dest") == "document"
}

func requireSameOrigin(next request.Handler) request.Handler {
	return func(c *request.Context) error {
		if isCrossOrigin(c) {
			return errCrossOrigin
		}
		return next(c)
	}
}
