package web

import (
	"terse/internal/alias"
	"terse/internal/auth"
	"terse/internal/problem"
	"terse/router/request"
)

// An Authenticator sets a request's principal from its bearer token or its session cookie.
type Authenticator struct {
	Tokens  *auth.Tokens
	Cookies *Cookies
}

// Authenticate requires a valid token or session.
func (a *Authenticator) Authenticate(c *request.Context) (err error) {
	if token, isBearer := c.GetBearerToken(); isBearer {
		c.Principal, err = a.Tokens.Authenticate(c.Ctx, token)
		return err
	}
	secret := a.Cookies.getCookie(c, sessionCookie)
	if secret == "" {
		return problem.New(problem.Unauthenticated, "this needs a token, sent as: Authorization: Bearer TOKEN")
	}
	// Another origin may navigate to a short link, but not to the API.
	if isCrossOrigin(c) && (!isTopLevelNavigation(c) || alias.IsReserved(c.URI().PathOriginal())) {
		return errCrossOrigin
	}
	return a.authenticateSession(c, secret)
}

// Identify is Authenticate for routes that also serve anonymous visitors. Browsers
// send cookies automatically, so an invalid or cross-origin one is ignored.
func (a *Authenticator) Identify(c *request.Context) error {
	if _, isBearer := c.GetBearerToken(); isBearer {
		return a.Authenticate(c)
	}
	secret := a.Cookies.getCookie(c, sessionCookie)
	if secret == "" || isCrossOrigin(c) && !isTopLevelNavigation(c) {
		return nil
	}
	if err := a.authenticateSession(c, secret); problem.KindOf(err) != problem.Unauthenticated {
		return err
	}
	return nil
}

// authenticateSession also forbids other origins to embed the response.
func (a *Authenticator) authenticateSession(c *request.Context, secret string) error {
	principal, err := a.Tokens.AuthenticateSession(c.Ctx, secret)
	if err != nil {
		return err
	}
	c.Principal = principal
	c.Response.Header.Set("Cross-Origin-Resource-Policy", "same-origin")
	return nil
}
