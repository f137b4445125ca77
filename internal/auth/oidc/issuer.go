// Package oidc verifies the JWTs of an OpenID Connect issuer, maps their claims to
// an owner and a role, and runs the authorization code flow for browsers.
package oidc

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"github.com/maypok86/otter/v2"
	"golang.org/x/time/rate"

	"terse/internal/localcache"
	"terse/internal/problem"
	"terse/shard"
)

const (
	// maxCacheEntries bounds the memory of each cache. A miss costs a signature check or a store read.
	maxCacheEntries = 20_000
	// These limit code exchanges, so that anonymous callers cannot flood the issuer through this node.
	signInsPerSecond = 10
	signInBurst      = 100
)

// An Issuer is the client of one OIDC issuer.
type Issuer struct {
	settings      Settings
	store         shard.Store
	log           *slog.Logger
	now           func() time.Time
	httpClient    *http.Client
	keys          *keySource
	verifiedJWTs  localcache.Cache[[sha256.Size]byte, verifiedJWT]
	ownerSubjects localcache.Cache[string, string]
	signInLimiter *rate.Limiter
}

// A verifiedJWT is valid until it expires or the issuer's keys are fetched again.
type verifiedJWT struct {
	account   Account
	expiresAt time.Time
	key       signingKey
}

// A signingKey identifies a key in one fetch of the issuer's keys.
type signingKey struct {
	id  string
	set *keySet
}

// NewIssuer returns an Issuer, without contacting it. now is the clock for the expiry of JWTs and keys.
func NewIssuer(settings Settings, store shard.Store, log *slog.Logger, now func() time.Time) *Issuer {
	httpClient := &http.Client{CheckRedirect: checkRedirect}
	return &Issuer{
		settings:      settings,
		store:         store,
		log:           log,
		now:           now,
		httpClient:    httpClient,
		keys:          newKeySource(settings, httpClient, log, now),
		verifiedJWTs:  otter.Must(&otter.Options[[sha256.Size]byte, verifiedJWT]{MaximumSize: maxCacheEntries}),
		ownerSubjects: otter.Must(&otter.Options[string, string]{MaximumSize: maxCacheEntries}),
		signInLimiter: rate.NewLimiter(signInsPerSecond, signInBurst),
	}
}

func rejectJWT(format string, args ...any) error {
	return problem.New(problem.Unauthenticated, "the JWT is rejected: "+format, args...)
}

// Authenticate verifies a bearer JWT and returns its account. The result is cached under
// digest, the SHA-256 of jwt. It does not retain jwt, which may be a view of a request's buffer.
func (i *Issuer) Authenticate(ctx context.Context, jwt string, digest [sha256.Size]byte) (Account, error) {
	cached, isCached := i.verifiedJWTs.GetIfPresent(digest)
	if isCached && i.now().Before(cached.expiresAt) {
		if keys, _ := i.keys.getKeys(ctx, cached.key.id); keys == cached.key.set {
			return cached.account, nil
		}
	}
	identity, key, err := i.verifyJWT(ctx, strings.Clone(jwt), i.settings.Audience)
	if err != nil {
		return Account{}, err
	}
	account, err := i.ResolveAccount(ctx, identity)
	if err != nil {
		return Account{}, err
	}
	i.verifiedJWTs.Set(digest, verifiedJWT{account: account, expiresAt: identity.ExpiresAt, key: key})
	return account, nil
}

// VerifyBearer verifies a bearer JWT and returns its identity, for a session to store.
func (i *Issuer) VerifyBearer(ctx context.Context, jwt string) (Identity, error) {
	identity, _, err := i.verifyJWT(ctx, jwt, i.settings.Audience)
	return identity, err
}

// verifyJWT returns the identity in jwt, if the issuer signed it for audience.
func (i *Issuer) verifyJWT(ctx context.Context, jwt, audience string) (Identity, signingKey, error) {
	signed, err := jose.ParseSignedCompact(jwt, signatureAlgorithms)
	if err != nil {
		return Identity{}, signingKey{}, rejectJWT("it is malformed, or not signed with RSA, ECDSA or EdDSA")
	}
	keyID := signed.Signatures[0].Header.KeyID
	keys, err := i.keys.getKeys(ctx, keyID)
	if err != nil {
		return Identity{}, signingKey{}, err
	}
	token, err := keys.verifiers[audience].Verify(ctx, jwt)
	if err != nil {
		return Identity{}, signingKey{}, wrapVerifyError(err)
	}
	identity := Identity{Issuer: i.settings.Issuer, Subject: token.Subject, ExpiresAt: token.Expiry}
	if token.Claims(&identity.Claims) != nil || token.Subject == "" {
		return Identity{}, signingKey{}, rejectJWT("it has no subject")
	}
	return identity, signingKey{id: keyID, set: keys}, nil
}

func wrapVerifyError(err error) error {
	if expired, ok := errors.AsType[*gooidc.TokenExpiredError](err); ok {
		return rejectJWT("it expired at %s", expired.Expiry.UTC().Format(time.RFC3339))
	}
	return rejectJWT("%.200s", strings.TrimPrefix(err.Error(), "oidc: "))
}
