package oidc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"terse/internal/problem"
	"terse/shard"
)

// refreshGracePeriod is how long other requests may use an expired identity while one request refreshes it.
const refreshGracePeriod = 2 * requestTimeout

// An Identity is the issuer's verified statement about a subject. Sessions store it as JSON.
type Identity struct {
	Issuer       string    `json:"issuer"`
	Subject      string    `json:"subject"`
	Claims       claims    `json:"claims"`
	ExpiresAt    time.Time `json:"expires"`
	RefreshToken string    `json:"refreshToken,omitzero"`
	// RefreshStartedAt is set while a request refreshes the identity.
	RefreshStartedAt time.Time `json:"renewing,omitzero"`
	// ExtraClaims are those that the ID token lacks. They are stored separately so that
	// a refresh without an ID token replaces them too.
	ExtraClaims claims `json:"extraClaims,omitzero"`
}

// mergeClaims returns the ID token's claims with ExtraClaims applied. The result must not be modified.
func (identity Identity) mergeClaims() claims {
	if len(identity.ExtraClaims) == 0 {
		return identity.Claims
	}
	merged := claims{}
	maps.Copy(merged, identity.Claims)
	maps.Copy(merged, identity.ExtraClaims)
	return merged
}

// HasIssued reports whether identity came from this issuer, and not from one that was configured earlier.
func (i *Issuer) HasIssued(identity Identity) bool { return identity.Issuer == i.settings.Issuer }

// IsCurrent reports whether identity may be used without a refresh.
func (i *Issuer) IsCurrent(identity Identity) bool {
	now := i.now()
	return now.Before(identity.ExpiresAt) || now.Sub(identity.RefreshStartedAt) < refreshGracePeriod
}

// Refresh exchanges the refresh token of an expired identity. Issuers treat a second
// use of that token as theft, so only one caller may refresh an identity.
//
// If the error is shard.ErrUnavailable, the result is the identity to retry with.
// Any other error means that the identity is no longer valid.
func (i *Issuer) Refresh(ctx context.Context, expired Identity) (Identity, error) {
	grant := func(ctx context.Context, config *oauth2.Config) (*oauth2.Token, error) {
		return config.TokenSource(ctx, &oauth2.Token{RefreshToken: expired.RefreshToken}).Token()
	}
	refreshed, err := i.requestIdentity(ctx, "", expired, grant)
	switch {
	case err != nil:
		// If the grant succeeded and a later request failed, the issuer may have rotated the token.
		expired.RefreshToken = cmp.Or(refreshed.RefreshToken, expired.RefreshToken)
		return expired, err
	case refreshed.Subject != expired.Subject || !i.IsCurrent(refreshed):
		return Identity{}, rejectJWT("the refreshed identity has expired, or has another subject")
	}
	return refreshed, nil
}

// A grantFunc makes one request to the token endpoint.
type grantFunc func(context.Context, *oauth2.Config) (*oauth2.Token, error)

// requestIdentity returns the identity that grant yields. A refresh response may have
// no ID token, and then extends previous. If the grant succeeds and a later step
// fails, the result still has the new RefreshToken.
func (i *Issuer) requestIdentity(
	ctx context.Context, callbackURL string, previous Identity, grant grantFunc,
) (Identity, error) {
	ctx, cancel := context.WithTimeout(gooidc.ClientContext(ctx, i.httpClient), requestTimeout)
	defer cancel()
	config, err := i.buildOAuthConfig(ctx, callbackURL)
	if err != nil {
		return Identity{}, err
	}
	token, err := grant(ctx, config)
	if err != nil {
		return Identity{}, classifyGrantError(err)
	}
	identity := previous
	identity.ExpiresAt = token.Expiry
	if idToken, _ := token.Extra("id_token").(string); idToken != "" {
		identity, _, err = i.verifyJWT(ctx, idToken, i.settings.ClientID)
	}
	identity.RefreshToken = token.RefreshToken
	if err == nil && identity.Subject != "" {
		identity.ExtraClaims, err = i.fetchExtraClaims(ctx, identity, token)
	}
	return identity, err
}

// classifyGrantError distinguishes a rejection from an outage. It omits the issuer's
// error description, which may quote a secret.
func classifyGrantError(err error) error {
	rejection, hasResponse := errors.AsType[*oauth2.RetrieveError](err)
	if hasResponse && rejection.ErrorCode != "" && rejection.Response.StatusCode < http.StatusTooManyRequests {
		return problem.New(problem.Unauthenticated, "the issuer rejected the sign-in with %.40q", rejection.ErrorCode)
	}
	return fmt.Errorf("%w: the OIDC issuer's token endpoint returned no usable response", shard.ErrUnavailable)
}
