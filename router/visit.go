package router

import (
	"errors"
	"net/url"
	"strings"

	"github.com/valyala/fasthttp"

	"terse/internal/alias"
	"terse/internal/destination"
	"terse/internal/link"
	"terse/router/request"
)

// serveVisit serves every request for a link that redirectFromMemory does not, such as
// a cache miss, a protected or expired link, or a method other than GET.
func (h *visitHandler) serveVisit(c *request.Context) error {
	path := c.URI().PathOriginal()
	isRoot := len(path) <= 1
	isRobots := string(path) == robotsPath
	switch {
	case c.Domain.Removed:
		return link.ErrNotFound
	case (isRoot || isRobots) && !hasReadMethod(c) && !c.IsPost():
		return rejectMethod(c, fasthttp.MethodGet)
	case isRobots:
		return serveRobots(c)
	}
	if h.requiresToken {
		if err := h.authenticator.Authenticate(c); err != nil {
			return err
		}
	}
	if isRoot && c.Domain.RootURL != "" {
		return redirectToDomainURL(c, c.Domain.RootURL)
	}
	key, isValidKey := alias.ParsePath(path)
	if !isValidKey {
		return redirectToFallback(c)
	}
	target, name, err := h.links.Resolve(c.Ctx, key, c.Domain.Host)
	switch {
	case errors.Is(err, link.ErrNotFound):
		return redirectToFallback(c)
	case err != nil:
		return err
	case c.Domain.Host != "" && isSelfRedirect(c.RequestCtx, key, target.URL):
		return errWWWLoop
	}
	return h.serveLink(c, name, target)
}

// serveLink serves a resolved link, if the link accepts the request's method.
func (h *visitHandler) serveLink(c *request.Context, name []byte, target link.Target) error {
	form, err := readLinkForm(c, &target)
	if err != nil {
		return err
	}
	acceptsMethod := hasReadMethod(c) || target.PreservesMethod() || form != nil
	switch {
	case target.IsProtected() && (acceptsMethod || c.IsPost()):
		return h.serveProtectedLink(c, name, target, form)
	case target.IsProtected():
		return rejectMethod(c, fasthttp.MethodGet, fasthttp.MethodPost)
	case !acceptsMethod:
		return rejectMethod(c, fasthttp.MethodGet)
	}
	c.IsPublicLink = true
	h.redirectVisit(c, name, link.Admission{Target: target}, form)
	return nil
}

// redirectVisit writes the redirect and counts the click. form is the result of readLinkForm.
func (h *visitHandler) redirectVisit(c *request.Context, name []byte, admission link.Admission, form url.Values) {
	target := &admission.Target
	now := h.now()
	// A 307 or 308 would make the client post the form, including the password, to the destination.
	if form != nil || hasWriteMethod(c) && !target.PreservesMethod() {
		target.Status = fasthttp.StatusSeeOther
	}
	writeLinkRedirect(c.RequestCtx, target, now)
	if admission.IsRetry || !c.IsGet() && !hasWriteMethod(c) {
		return // a retry was already counted, and a HEAD or OPTIONS is not a click
	}
	visit := h.newVisit(c.RequestCtx)
	visit.Referrer = getOriginalReferrer(c, form)
	h.links.CountClick(name, target, visit, now)
}

func hasReadMethod(c *request.Context) bool { return c.IsGet() || c.IsHead() }

// hasWriteMethod reports whether the method is one that previewers, link
// checkers and CORS preflights do not send.
func hasWriteMethod(c *request.Context) bool {
	return c.IsPost() || c.IsPut() || c.IsPatch() || c.IsDelete()
}

// redirectToFallback applies the domain's fallbackUrl or notFoundUrl to a visit
// of an unknown key. If the domain has neither, it returns link.ErrNotFound.
func redirectToFallback(c *request.Context) error {
	switch {
	case c.Domain.FallbackURL != "":
		path := strings.TrimPrefix(string(c.URI().PathOriginal()), "/")
		fallbackURL := strings.TrimSuffix(c.Domain.FallbackURL, "/") + "/" + path
		if query := c.URI().QueryString(); len(query) > 0 {
			fallbackURL += "?" + string(query)
		}
		if normalized, err := destination.Normalize(fallbackURL, []string{"http", "https"}); err == nil {
			return redirectToDomainURL(c, normalized.URL)
		}
	case c.Domain.NotFoundURL != "":
		return redirectToDomainURL(c, c.Domain.NotFoundURL)
	}
	return link.ErrNotFound
}

// redirectToDomainURL redirects to the domain's rootUrl, notFoundUrl or fallbackUrl, unless that would loop.
func redirectToDomainURL(c *request.Context, targetURL string) error {
	if c.Domain.Host != "" && isOnRequestedWWWHost(c.RequestCtx, []byte(targetURL)) {
		return errWWWLoop
	}
	c.WriteRedirect(targetURL)
	return nil
}
