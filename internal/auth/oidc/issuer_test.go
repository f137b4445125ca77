package oidc

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"terse/internal/auth/oidc/oidctest"
	"terse/internal/problem"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/storetest"
)

func newTestSettings(server *oidctest.Server) Settings {
	settings := DefaultSettings()
	settings.Issuer = server.URL
	settings.Audience = oidctest.Audience
	settings.Roles = map[string]string{"staff": "user", "ops": "admin", "watchers": "monitor"}
	settings.Subjects = []SubjectMapping{
		{Subject: "boss", Owner: "admin", Role: "admin"},
		{Subject: "successor", Owner: "oidc:former"},
	}
	return settings
}

// A testIssuer is an Issuer whose clock moves only when the test advances it.
type testIssuer struct {
	*Issuer
	t     *testing.T
	clock *testutil.Clock
}

func newTestIssuer(t *testing.T, settings Settings) testIssuer {
	return newTestIssuerOnStore(t, settings, storetest.NewEmbedded(t))
}

func newTestIssuerOnStore(t *testing.T, settings Settings, store shard.Store) testIssuer {
	testutil.RequireNoError(t, settings.Validate())
	clock := new(testutil.Clock)
	clock.Set(time.Now())
	return testIssuer{Issuer: NewIssuer(settings, store, slog.New(slog.DiscardHandler), clock.Now), t: t, clock: clock}
}

func (i testIssuer) authenticateJWT(jwt string) (Account, error) {
	return i.Authenticate(i.t.Context(), jwt, sha256.Sum256([]byte(jwt)))
}

func (i testIssuer) expectAccepted(jwt, owner, role string) {
	i.t.Helper()
	account, err := i.authenticateJWT(jwt)
	if err != nil || account.Owner != owner || account.Role != role {
		i.t.Fatalf("Authenticate returned %+v and %v, expected owner %s with role %s", account, err, owner, role)
	}
}

func (i testIssuer) expectRejected(jwt, message string) {
	i.t.Helper()
	account, err := i.authenticateJWT(jwt)
	if account != (Account{}) || problem.KindOf(err) != problem.Unauthenticated ||
		!strings.Contains(err.Error(), message) {
		i.t.Errorf("Authenticate returned %+v and %v, expected a rejection with %q", account, err, message)
	}
}

func (i testIssuer) expectUnavailable(jwt string) {
	i.t.Helper()
	if _, err := i.authenticateJWT(jwt); !errors.Is(err, shard.ErrUnavailable) {
		i.t.Errorf("Authenticate returned %v, expected ErrUnavailable", err)
	}
}

func TestAuthenticateRejectsInvalidJWTs(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	now := issuer.clock.Now()
	payload := strings.Split(server.Sign(nil), ".")[1]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + payload + "."
	hmacKey := &jose.SigningKey{Algorithm: jose.HS256, Key: make([]byte, 32)}
	for jwt, message := range map[string]string{
		server.Sign(oidctest.Claims{"aud": "other"}):                   "audience",
		server.Sign(oidctest.Claims{"aud": nil}):                       "audience",
		server.Sign(oidctest.Claims{"iss": "https://example.com"}):     "different provider",
		server.Sign(oidctest.Claims{"exp": now.Unix() - 1}):            "expired",
		server.Sign(oidctest.Claims{"exp": nil}):                       "expired",
		server.Sign(oidctest.Claims{"nbf": now.Add(time.Hour).Unix()}): "nbf",
		server.Sign(oidctest.Claims{"sub": nil}):                       "no subject",
		server.Sign(oidctest.Claims{"sub": strings.Repeat("a", 200)}):  "too long",
		server.SignWithKey(oidctest.NewKey(t, "first"), nil):           "signature",
		server.SignWithKey(hmacKey, nil):                               "not signed with",
		unsigned:                                                       "not signed with",
		"..":                                                           "malformed",
	} {
		issuer.expectRejected(jwt, message)
	}
}

func TestAuthenticateRejectsExpiredCachedJWT(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	const lifetime = keySetLifetime / 2 // so that a key fetch does not invalidate the cache entry
	jwt := server.Sign(oidctest.Claims{"exp": issuer.clock.Now().Add(lifetime).Unix()})
	issuer.expectAccepted(jwt, "oidc:ann", "user")
	issuer.clock.Advance(lifetime + time.Nanosecond)
	issuer.expectRejected(jwt, "expired")
}
