package web

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"terse/internal/auth"
	"terse/internal/auth/oidc"
	"terse/internal/problem"
	"terse/router/request"
)

const (
	oidcCallbackPath = "/-/oidc/callback"
	// oidcFlowLifetime is how long a user has to sign in at the issuer.
	oidcFlowLifetime = 10 * time.Minute
)

// SessionHandlers sign browsers in and out.
type SessionHandlers struct {
	Tokens  *auth.Tokens
	Cookies *Cookies
	BaseURL string
}

// Routes returns the group's routes.
func (h *SessionHandlers) Routes() []request.Route {
	return []request.Route{
		request.NewRoute("POST /-/session", request.Anonymous, requireSameOrigin(h.signIn)),
		request.NewRoute("DELETE /-/session", request.Anonymous, requireSameOrigin(h.signOut)),
		request.NewRoute("POST /-/oidc", request.Anonymous, requireSameOrigin(h.beginOIDCFlow)),
		request.NewRoute("GET "+oidcCallbackPath+request.UncheckedQuery, request.Anonymous, h.finishOIDCFlow),
	}
}

// signIn exchanges an invitation code or a token for a session.
func (h *SessionHandlers) signIn(c *request.Context) error {
	var body struct {
		Token string `json:"token"`
		Code  string `json:"code"`
	}
	err := c.ReadJSON(&body)
	if err != nil {
		return err
	}
	token := strings.TrimSpace(body.Token)
	var secret string
	switch {
	case body.Code != "":
		secret, err = h.Tokens.RedeemInvitation(c.Ctx, body.Code)
	case token != "":
		secret, err = h.Tokens.SignIn(c.Ctx, token)
	default:
		err = problem.NewFieldError("token", "a token is needed")
	}
	if err != nil {
		return err
	}
	c.SetStatusCode(fasthttp.StatusNoContent)
	return h.replaceSession(c, secret, h.Cookies.isHTTPS(c))
}

func (h *SessionHandlers) signOut(c *request.Context) error {
	c.SetStatusCode(fasthttp.StatusNoContent)
	return h.replaceSession(c, "", h.Cookies.isHTTPS(c))
}

// replaceSession sets the session cookie to secret, or removes it if secret is
// empty. It revokes the previous session, which no later sign-out could name.
func (h *SessionHandlers) replaceSession(c *request.Context, secret string, isSecure bool) error {
	if previousSecret := h.Cookies.getCookie(c, sessionCookie); previousSecret != "" {
		if err := h.Tokens.SignOut(c.Ctx, previousSecret); err != nil {
			return err
		}
	}
	h.Cookies.setCookie(c, sessionCookie, secret, auth.SessionLifetime, isSecure)
	return nil
}

// beginOIDCFlow derives the callback URL from the Origin header, because no setting has the
// external URL of api_listen. That is safe, since the issuer accepts only registered URLs.
func (h *SessionHandlers) beginOIDCFlow(c *request.Context) error {
	var body struct {
		// ReturnURL is the page of the app to show after signing in.
		ReturnURL string `json:"then"`
	}
	if err := c.ReadJSON(&body); err != nil {
		return err
	}
	callbackURL := cmp.Or(c.GetHeader("Origin"), h.BaseURL) + oidcCallbackPath
	flow, authorizationURL, err := h.Tokens.BeginFlow(c.Ctx, callbackURL)
	if err != nil {
		return err
	}
	flowState := url.Values{"secret": {flow.Secret}, "callback": {flow.Callback}, "then": {body.ReturnURL}}
	h.Cookies.setCookie(c, oidcFlowCookie, flowState.Encode(), oidcFlowLifetime, h.Cookies.isHTTPS(c))
	return c.WriteJSON(fasthttp.StatusOK, map[string]string{"url": authorizationURL})
}

func (h *SessionHandlers) finishOIDCFlow(c *request.Context) error {
	flowState, _ := url.ParseQuery(h.Cookies.getCookie(c, oidcFlowCookie))
	flow := oidc.Flow{Secret: flowState.Get("secret"), Callback: flowState.Get("callback")}
	isSecure := h.Cookies.isHTTPS(c) || strings.HasPrefix(flow.Callback, "https://")
	secret, err := h.Tokens.FinishFlow(c.Ctx, flow, c.GetQuery("state"), c.GetQuery("code"))
	if problem.KindOf(err) == problem.Unauthenticated {
		notice := Notice{Title: "Not signed in", Text: err.Error(), Home: "Try again"}
		return WriteNotice(c, fasthttp.StatusUnauthorized, notice)
	}
	if err != nil {
		return err
	}
	h.Cookies.setCookie(c, oidcFlowCookie, "", 0, isSecure)
	if err := h.replaceSession(c, secret, isSecure); err != nil {
		return err
	}
	c.Response.Header.Set("Referrer-Policy", "no-referrer")
	c.WriteRedirect(SanitizeReturnPath(flowState.Get("then")))
	return nil
}
