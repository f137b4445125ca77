package api

import (
	"net/url"
	"strings"

	"terse/internal/alias"
	"terse/router/request"
)

const pastePathPrefix = "/pastes/"

// NormalizePastePath returns the escaped path by which to route a request. It
// removes punctuation that was copied along with a paste's URL, and the slash
// that "curl -T - .../pastes/" leaves because stdin has no file name.
func NormalizePastePath(c *request.Context, path string) string {
	switch {
	case c.IsPut() && path == pastePathPrefix:
		return "/pastes"
	case !strings.HasPrefix(path, pastePathPrefix) || c.IsPut() || c.IsDelete():
		return path
	}
	decoded, err := url.PathUnescape(path)
	trimmed := alias.TrimPunctuation(decoded)
	if err != nil || trimmed == decoded || !strings.HasPrefix(trimmed, pastePathPrefix) {
		return path
	}
	return alias.Escape(trimmed)
}

// getPasteID returns the ID in the path of a read, without trailing punctuation.
func getPasteID(c *request.Context) string { return alias.TrimPunctuation(c.GetPathParameter("id")) }
