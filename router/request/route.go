package request

import "strings"

// A Handler writes a response, or returns an error for ErrorMapper to map to one.
type Handler func(c *Context) error

// Access determines who can reach a route.
type Access int

const (
	// Authenticated routes require a valid token or session. The services check its permissions.
	Authenticated Access = iota
	// Anonymous routes require neither. The handler may still identify the caller.
	Anonymous
	// Public routes are Anonymous, and stay on the main address when api_listen is set.
	Public
)

// UncheckedQuery ends the spec of a route that ignores unknown query
// parameters, as pages do, or whose handler validates them itself.
const UncheckedQuery = "?*"

// A Route binds a method and a path pattern to a Handler.
type Route struct {
	Method  string
	Pattern string
	Access  Access
	Handler Handler
	// QueryNames are the accepted query parameters, enforced if ChecksQuery is set.
	QueryNames  []string
	ChecksQuery bool
}

// NewRoute parses a spec such as "GET /v1/links/{key}/qr?domain&format", which
// lists the accepted query parameters. Public routes ignore unknown ones.
func NewRoute(spec string, access Access, handler Handler) Route {
	spec, isUnchecked := strings.CutSuffix(spec, UncheckedQuery)
	spec, query, hasQuery := strings.Cut(spec, "?")
	method, pattern, _ := strings.Cut(spec, " ")
	route := Route{
		Method:      method,
		Pattern:     pattern,
		Access:      access,
		Handler:     handler,
		ChecksQuery: !isUnchecked && access != Public,
	}
	if hasQuery {
		route.QueryNames = strings.Split(query, "&")
	}
	return route
}
