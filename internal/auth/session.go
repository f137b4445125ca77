package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"terse/internal/auth/oidc"
	"terse/internal/problem"
	"terse/shard"
)

const (
	// SessionLifetime is the longest that a browser stays signed in.
	SessionLifetime = 7 * 24 * time.Hour
	// InvitationLifetime is how long a one-time sign-in code is valid.
	InvitationLifetime = 15 * time.Minute

	sessionPrefix    = "session/"
	invitationPrefix = "invitation/"
)

var (
	errNoSession    = problem.New(problem.Unauthenticated, "your session has ended: sign in again")
	errNoInvitation = problem.New(problem.Unauthenticated, "this sign-in link was used already, or has expired")
)

// A session lets a browser act as a token or as an OIDC identity.
//
// It stores no owner or role. Each use reads it from the store and resolves its token
// or claims again, so a sign-out or a revocation takes effect on every node at once.
type session struct {
	ExpiresAt time.Time      `json:"ends"`
	TokenID   string         `json:"tokenId,omitzero"`
	Identity  *oidc.Identity `json:"identity,omitzero"`
}

// insertSession stores s under a new secret, which it returns.
func (t *Tokens) insertSession(ctx context.Context, prefix string, s session, lifetime time.Duration) (string, error) {
	secret := rand.Text()
	s.ExpiresAt = t.now().Add(lifetime)
	row, err := t.locateSession(prefix, secret).encrypt(s, 0)
	if err != nil {
		return "", err
	}
	return secret, t.store.Insert(ctx, row)
}

// newSession authenticates a bearer token or a JWT, and returns a session for it.
func (t *Tokens) newSession(ctx context.Context, bearer string) (session, error) {
	principal, err := t.Authenticate(ctx, bearer)
	if err != nil || !strings.HasPrefix(principal.TokenID, oidc.Prefix) {
		return session{TokenID: principal.TokenID}, err
	}
	identity, err := t.issuer.VerifyBearer(ctx, bearer)
	return session{Identity: &identity}, err
}

// SignIn exchanges a bearer token or a JWT for the secret of a session.
func (t *Tokens) SignIn(ctx context.Context, bearer string) (string, error) {
	s, err := t.newSession(ctx, bearer)
	if err != nil {
		return "", err
	}
	return t.insertSession(ctx, sessionPrefix, s, SessionLifetime)
}

// CreateInvitation returns a one-time code that replaces bearer in one sign-in.
func (t *Tokens) CreateInvitation(ctx context.Context, bearer string) (string, error) {
	s, err := t.newSession(ctx, bearer)
	if err != nil {
		return "", err
	}
	return t.insertSession(ctx, invitationPrefix, s, InvitationLifetime)
}

// RedeemInvitation exchanges a one-time code for the secret of a session. Of all its
// callers, on all nodes, at most one succeeds.
func (t *Tokens) RedeemInvitation(ctx context.Context, code string) (string, error) {
	row := t.locateSession(invitationPrefix, code)
	s, version, err := row.load(ctx)
	if err == nil {
		used := shard.Row{Key: row.storeKey, Value: []byte("used"), Version: version, TTL: InvitationLifetime}
		err = t.store.CompareAndSwap(ctx, used)
	}
	if errors.Is(err, errNoSession) || errors.Is(err, shard.ErrConflict) {
		return "", errNoInvitation
	}
	if err != nil {
		return "", err
	}
	return t.insertSession(ctx, sessionPrefix, s, SessionLifetime)
}

// AuthenticateSession returns the current principal of a session. It refreshes an expired OIDC identity.
func (t *Tokens) AuthenticateSession(ctx context.Context, secret string) (Principal, error) {
	row := t.locateSession(sessionPrefix, secret)
	for {
		s, version, err := row.load(ctx)
		switch {
		case err != nil:
			return Principal{}, err
		case s.Identity == nil:
			return t.AuthenticateByID(ctx, s.TokenID)
		case t.issuer == nil || !t.issuer.HasIssued(*s.Identity):
			return Principal{}, errNoSession
		case t.issuer.IsCurrent(*s.Identity):
			account, err := t.issuer.ResolveAccount(ctx, *s.Identity)
			return newOIDCPrincipal(account), err
		}
		if err := t.refreshSession(ctx, row, s, version); err != nil && !errors.Is(err, shard.ErrConflict) {
			return Principal{}, err
		}
	}
}

// SignOut ends a session, if there is one.
func (t *Tokens) SignOut(ctx context.Context, secret string) error {
	row := t.locateSession(sessionPrefix, secret)
	if _, _, err := row.load(ctx); errors.Is(err, errNoSession) {
		return nil
	}
	return t.store.Delete(ctx, row.storeKey, "")
}
