package auth

import (
	"context"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"terse/internal/problem"
	"terse/shard"
)

const (
	// maxConcurrentLookups bounds the load that unknown tokens put on the control shard.
	maxConcurrentLookups = 16
	// lookupTimeout covers the wait for a slot and the read. After it the request fails as unavailable.
	lookupTimeout = 3 * time.Second
)

var (
	errNoToken = problem.New(problem.Unauthenticated,
		"a token is needed: send the header Authorization: Bearer TOKEN")
	errUnknownToken = problem.New(problem.Unauthenticated, "the token is not known here")
	errLeaseExpired = fmt.Errorf("%w: this node may have missed the revocation of a token", shard.ErrUnavailable)
)

// Authenticate returns the principal of a bearer token or a JWT. It does not
// retain bearer, which may be a view of a request's buffer.
func (t *Tokens) Authenticate(ctx context.Context, bearer string) (Principal, error) {
	if bearer == "" {
		return Principal{}, errNoToken
	}
	hash := hashSecret(bearer)
	supplied := t.supplied.Load()
	if supplied != nil && subtle.ConstantTimeCompare(hash[:], supplied.hash[:]) == 1 {
		return t.AuthenticateByID(ctx, supplied.id)
	}
	if id, ok := parseTokenID(bearer); ok {
		return t.verifyToken(ctx, id, func(stored record) bool {
			return subtle.ConstantTimeCompare(hash[:], stored.Hash) == 1
		})
	}
	if t.issuer != nil && strings.Count(bearer, ".") == 2 {
		account, err := t.issuer.Authenticate(ctx, bearer, hash)
		return newOIDCPrincipal(account), err
	}
	return Principal{}, errUnknownToken
}

// AuthenticateByID returns the current principal of a token whose secret the caller
// has verified earlier, as a browser session has.
func (t *Tokens) AuthenticateByID(ctx context.Context, tokenID string) (Principal, error) {
	if !isValidID(tokenID) {
		return Principal{}, errUnknownToken
	}
	supplied := t.supplied.Load()
	return t.verifyToken(ctx, tokenID, func(stored record) bool {
		return len(stored.Hash) > 0 || supplied != nil && supplied.id == stored.ID
	})
}

// verifyToken reveals that a token is revoked or expired only if hasSecret reports
// that the caller holds it.
func (t *Tokens) verifyToken(ctx context.Context, id string, hasSecret func(record) bool) (Principal, error) {
	stored, exists, err := t.findToken(ctx, id)
	switch {
	case err != nil:
		return Principal{}, err
	case !exists || !hasSecret(stored):
		return Principal{}, errUnknownToken
	case stored.isRevoked():
		return Principal{}, problem.New(problem.Unauthenticated,
			"the token was revoked at %s", stored.RevokedAt.Format(time.RFC3339))
	case !stored.ExpiresAt.IsZero() && !t.now().Before(stored.ExpiresAt):
		return Principal{}, problem.New(problem.Unauthenticated,
			"the token expired at %s", stored.ExpiresAt.Format(time.RFC3339))
	case !t.node.HasValidLease(time.Now()): // leases use the monotonic clock
		return Principal{}, errLeaseExpired
	}
	return Principal{Owner: stored.Owner, Role: stored.Role, TokenID: stored.ID}, nil
}

// findToken reads the store if the token is not in this node's copy of the table.
func (t *Tokens) findToken(ctx context.Context, id string) (record, bool, error) {
	if stored, exists := t.table.Get(id); exists {
		return stored, true, nil
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	if t.lookups.Acquire(ctx) != nil {
		return record{}, false, fmt.Errorf("%w: %d unknown tokens are already being looked up",
			shard.ErrUnavailable, maxConcurrentLookups)
	}
	defer t.lookups.Release()
	return t.table.Load(ctx, strings.Clone(id))
}
