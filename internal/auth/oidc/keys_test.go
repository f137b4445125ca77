package oidc

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"terse/internal/auth/oidc/oidctest"
	"terse/internal/testutil"
)

func TestKeySourceRecoversFromOutage(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	jwt := server.Sign(nil)
	server.IsDown.Store(true)
	issuer.expectUnavailable(jwt)
	server.IsDown.Store(false)
	issuer.clock.Advance(minFetchInterval)
	issuer.expectAccepted(jwt, "oidc:ann", "user")
}

func TestKeySourceRetainsKeysDuringOutage(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	issuer.expectAccepted(server.Sign(nil), "oidc:ann", "user")
	server.IsDown.Store(true)
	issuer.clock.Advance(minFetchInterval)
	issuer.expectUnavailable(server.SignWithKey(oidctest.NewKey(t, "new"), nil))
	issuer.expectAccepted(server.Sign(oidctest.Claims{"sub": "bob"}), "oidc:bob", "user")
}

func TestKeySourceFollowsRotation(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	jwt := server.Sign(nil)
	issuer.expectAccepted(jwt, "oidc:ann", "user")

	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	testutil.RequireNoError(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	testutil.RequireNoError(t, err)
	for algorithm, key := range map[jose.SignatureAlgorithm]any{jose.RS256: rsaKey, jose.EdDSA: edKey} {
		webKey := &jose.JSONWebKey{Key: key, KeyID: string(algorithm)}
		server.Key.Store(&jose.SigningKey{Algorithm: algorithm, Key: webKey})
		issuer.clock.Advance(minFetchInterval)
		previousJWT := jwt
		jwt = server.Sign(nil)
		issuer.expectAccepted(jwt, "oidc:ann", "user")
		issuer.expectRejected(previousJWT, "signature")
	}
}

func TestKeySourceDropsWithdrawnKeyAfterLifetime(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	jwt := server.Sign(nil)
	issuer.expectAccepted(jwt, "oidc:ann", "user")
	server.Key.Store(oidctest.NewKey(t, "second"))
	issuer.clock.Advance(keySetLifetime)
	issuer.expectRejected(jwt, "signature")
}

func TestKeySourceLimitsFetchesForUnknownKeyIDs(t *testing.T) {
	t.Parallel()
	server := oidctest.NewServer(t)
	issuer := newTestIssuer(t, newTestSettings(server))
	var callers sync.WaitGroup
	for id := range 200 {
		jwt := server.SignWithKey(oidctest.NewKey(t, fmt.Sprint(id)), nil)
		callers.Go(func() { issuer.expectRejected(jwt, "signature") })
	}
	callers.Wait()
	if requestCount := server.RequestCount.Load(); requestCount != 2 {
		t.Errorf("the issuer received %d requests, expected one for discovery and one for the keys", requestCount)
	}
}
