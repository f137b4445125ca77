package auth

import (
	"context"
	"errors"

	"terse/internal/auth/oidc"
	"terse/internal/problem"
	"terse/shard"
)

var errFlowDisabled = problem.New(problem.NotFound, "signing in through an issuer is not set up (oidc.client_id)")

func newOIDCPrincipal(account oidc.Account) Principal {
	return Principal{Owner: account.Owner, Role: Role(account.Role), TokenID: account.TokenID}
}

// SupportsFlow reports whether browsers can sign in through an issuer.
func (t *Tokens) SupportsFlow() bool { return t.issuer != nil && t.issuer.SupportsFlow() }

// BeginFlow returns a new flow, and the issuer's URL to redirect the browser to.
func (t *Tokens) BeginFlow(ctx context.Context, callbackURL string) (flow oidc.Flow, authURL string, err error) {
	if !t.SupportsFlow() {
		return oidc.Flow{}, "", errFlowDisabled
	}
	return t.issuer.BeginFlow(ctx, callbackURL)
}

// FinishFlow exchanges the callback's state and code for the secret of a session.
func (t *Tokens) FinishFlow(ctx context.Context, flow oidc.Flow, state, code string) (string, error) {
	if !t.SupportsFlow() {
		return "", errFlowDisabled
	}
	identity, err := t.issuer.FinishFlow(ctx, flow, state, code)
	if err != nil {
		return "", err
	}
	return t.insertSession(ctx, sessionPrefix, session{Identity: &identity}, SessionLifetime)
}

// refreshSession replaces the expired identity of s, or ends s if the issuer rejects it.
// The first compare-and-swap elects one caller to use the refresh token. The others get
// shard.ErrConflict, and use the expired identity for a grace period.
func (t *Tokens) refreshSession(ctx context.Context, row sessionRow, s session, version int64) error {
	expired := *s.Identity
	if expired.RefreshToken == "" {
		return errNoSession
	}
	s.Identity.RefreshStartedAt = t.now()
	if err := row.compareAndSwap(ctx, s, version); err != nil {
		return err
	}
	identity, err := t.issuer.Refresh(ctx, expired)
	if err != nil && !errors.Is(err, shard.ErrUnavailable) {
		return row.compareAndSwap(ctx, session{}, version+1)
	}
	s.Identity = &identity
	return errors.Join(err, row.compareAndSwap(ctx, s, version+1))
}
