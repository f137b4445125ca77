package router

import (
	"errors"
	"net/url"

	"github.com/valyala/fasthttp"

	"terse/internal/clicks/visitor"
	"terse/internal/link"
	"terse/internal/problem"
	"terse/router/request"
	"terse/router/web"
)

// serveProtectedLink serves a link whose destination is a secret. A request that may be automated
// gets a confirmation form instead, and consumes no use. form is the result of readLinkForm.
func (h *visitHandler) serveProtectedLink(c *request.Context, name []byte, target link.Target, form url.Values) error {
	if target.NeedsToken() {
		if err := h.authenticator.Authenticate(c); err != nil {
			return err
		}
	}
	agentClass := visitor.Classify(c.UserAgent())
	if needsConfirmation(c, &target, agentClass) {
		current, err := h.links.Inspect(c.Ctx, name)
		if err != nil {
			return err
		}
		return web.WriteNotice(c, fasthttp.StatusOK, newLinkForm(c, current, "this link is protected", form))
	}
	if !target.IsStrict() {
		h.redirectVisit(c, name, link.Admission{Target: target}, form)
		return nil
	}
	credentials, err := c.ParseCredentials(form, h.proxies)
	if err != nil {
		return err
	}
	admission, err := h.links.Admit(c.Ctx, name, link.AdmitRequest{
		HasToken:        c.IsAuthenticated(),
		PasswordAttempt: credentials.Attempt,
		RetryToken:      credentials.RetryToken,
		// A mail scanner can send exactly what a browser sends.
		MayBeScanner: c.IsGet() && (c.AcceptsHTML() || agentClass == visitor.ClassBrowser),
	})
	switch {
	case errors.Is(err, link.ErrNeedsConfirmation):
		return web.WriteNotice(c, fasthttp.StatusOK, newLinkForm(c, target, err.Error(), form))
	case problem.KindOf(err) == problem.Unauthenticated && c.AcceptsHTML():
		return web.WriteNotice(c, fasthttp.StatusUnauthorized, newLinkForm(c, target, err.Error(), form))
	case err != nil:
		return err
	}
	h.redirectVisit(c, name, admission, form)
	return nil
}

// needsConfirmation reports whether the request gets the confirmation form regardless of the link's click limit.
func needsConfirmation(c *request.Context, target *link.Target, agentClass visitor.Class) bool {
	switch {
	case hasWriteMethod(c):
		return false
	case !c.IsGet():
		return true
	case !target.IsStrict():
		return false
	case isPrefetch(&c.Request.Header) || isAuthenticatedByCookie(c):
		return true
	case target.NeedsPassword() && c.GetHeader(request.PasswordHeader) != "":
		return false // a previewer does not know the password
	}
	return agentClass == visitor.ClassBot || agentClass == visitor.ClassUnrecognized
}

// isAuthenticatedByCookie reports whether the principal comes from a session.
// That proves no intent, since browsers attach cookies to a GET that another site starts.
func isAuthenticatedByCookie(c *request.Context) bool {
	_, isBearer := c.GetBearerToken()
	return c.IsAuthenticated() && !isBearer
}
