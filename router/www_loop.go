package router

import (
	"bytes"

	"github.com/valyala/fasthttp"

	"terse/internal/alias"
	"terse/internal/clicks/visitor"
	"terse/internal/destination"
	"terse/internal/domain"
	"terse/internal/problem"
)

// The www. alias of a custom domain is often another site, so a destination on it is
// accepted. Only a request for the alias shows that DNS points it here, and that the
// destination loops.
var errWWWLoop = problem.New(problem.NotFound, "this URL redirects to its own host, and would loop")

// isOnRequestedWWWHost reports whether the request is for a www. host and
// targetURL is on the same host and port. It does not allocate.
func isOnRequestedWWWHost(httpCtx *fasthttp.RequestCtx, targetURL []byte) bool {
	host := httpCtx.Host()
	if !bytes.HasPrefix(host, []byte(domain.WWWPrefix)) {
		return false
	}
	authority := visitor.ExtractAuthority(targetURL)
	if end := bytes.IndexAny(authority, "?#"); end >= 0 {
		authority = authority[:end]
	}
	return bytes.EqualFold(authority, host)
}

// isSelfRedirect reports whether targetURL is the link with key on the requested www. host.
func isSelfRedirect(httpCtx *fasthttp.RequestCtx, key string, targetURL []byte) bool {
	if !isOnRequestedWWWHost(httpCtx, targetURL) {
		return false
	}
	parsed, err := destination.Normalize(string(targetURL), []string{"http", "https"})
	if err != nil {
		return false
	}
	targetKey, _ := alias.ParsePath([]byte(parsed.Path))
	return alias.TrimPunctuation(targetKey) == alias.TrimPunctuation(key)
}
