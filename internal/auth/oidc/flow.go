package oidc

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"slices"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"terse/internal/problem"
)

// A Flow is one browser's sign-in by authorization code. The browser stores it between
// the two steps. Its state, nonce and PKCE verifier are all derived from Secret, so
// any node can finish it, and an unauthenticated attempt writes nothing to the store.
type Flow struct {
	Secret string
	// Callback is the URL to which the issuer redirects the browser.
	Callback string
}

func (f Flow) deriveParameter(name string) string {
	digest := sha256.Sum256([]byte(name + " " + f.Secret + " " + f.Callback))
	return base64.RawURLEncoding.EncodeToString(digest[:])
}

// SupportsFlow reports whether a client is configured, which BeginFlow and FinishFlow require.
func (i *Issuer) SupportsFlow() bool { return i.settings.ClientID != "" }

// BeginFlow returns a new Flow, and the issuer's URL to redirect the browser to.
func (i *Issuer) BeginFlow(ctx context.Context, callbackURL string) (flow Flow, authURL string, err error) {
	config, err := i.buildOAuthConfig(ctx, callbackURL)
	if err != nil {
		return Flow{}, "", err
	}
	flow = Flow{Secret: rand.Text(), Callback: callbackURL}
	authURL = config.AuthCodeURL(flow.deriveParameter("state"),
		gooidc.Nonce(flow.deriveParameter("nonce")), oauth2.S256ChallengeOption(flow.deriveParameter("verifier")))
	return flow, authURL, nil
}

// FinishFlow exchanges the callback's state and code for an identity that has an account.
func (i *Issuer) FinishFlow(ctx context.Context, flow Flow, state, code string) (Identity, error) {
	if flow.Secret == "" || subtle.ConstantTimeCompare([]byte(state), []byte(flow.deriveParameter("state"))) != 1 {
		return Identity{}, problem.New(problem.Unauthenticated,
			"this sign-in did not start in this browser, or took too long")
	}
	if code == "" {
		return Identity{}, problem.New(problem.Unauthenticated, "the issuer did not sign you in")
	}
	if !i.signInLimiter.Allow() {
		throttled := problem.New(problem.Throttled, "too many sign-ins at once; start again")
		throttled.RetryAfter = time.Second
		return Identity{}, throttled
	}
	grant := func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		return config.Exchange(ctx, code, oauth2.VerifierOption(flow.deriveParameter("verifier")))
	}
	identity, err := i.requestIdentity(ctx, flow.Callback, Identity{}, grant)
	if err != nil {
		return Identity{}, err
	}
	if identity.Claims["nonce"] != flow.deriveParameter("nonce") {
		return Identity{}, problem.New(problem.Unauthenticated,
			"the issuer sent no ID token with the nonce of this sign-in")
	}
	if _, err := i.ResolveAccount(ctx, identity); err != nil {
		return Identity{}, err
	}
	return identity, nil
}

func (i *Issuer) buildOAuthConfig(ctx context.Context, callbackURL string) (*oauth2.Config, error) {
	keys, err := i.keys.getKeys(ctx, "")
	if err != nil {
		return nil, err
	}
	endpoint := keys.provider.Endpoint()
	if !isSecureURL(endpoint.AuthURL) || !isSecureURL(endpoint.TokenURL) {
		return nil, errors.New("the OIDC issuer's authorization_endpoint and token_endpoint must be https URLs")
	}
	secret, err := i.settings.readClientSecret()
	if err != nil {
		return nil, err
	}
	return &oauth2.Config{
		ClientID:     i.settings.ClientID,
		ClientSecret: secret,
		Endpoint:     endpoint,
		RedirectURL:  callbackURL,
		Scopes:       i.selectScopes(keys.supportedScopes),
	}, nil
}

// selectScopes returns openid, the default scopes that the issuer supports, and the configured scopes.
func (i *Issuer) selectScopes(supportedScopes []string) []string {
	scopes := []string{gooidc.ScopeOpenID}
	for _, scope := range []string{"profile", "email", i.settings.RoleClaim} {
		if slices.Contains(supportedScopes, scope) && !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	for _, scope := range i.settings.Scopes {
		if !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}
