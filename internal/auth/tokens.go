package auth

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"terse/internal/audit"
	"terse/internal/auth/names"
	"terse/internal/auth/oidc"
	"terse/internal/concurrency"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/shard"
	"terse/shard/control"
)

const (
	// maxTokens bounds the unrevoked tokens, because every node holds all tokens in memory.
	maxTokens = 10_000
	// maxTokenNameLength, in bytes, bounds the size of each.
	maxTokenNameLength = 200
)

// A Token is the public description of a token, without its secret.
type Token struct {
	ID        string    `json:"id"`
	Owner     string    `json:"owner"`
	Role      Role      `json:"role"`
	Name      string    `json:"name,omitzero"`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	RevokedAt time.Time `json:"revokedAt,omitzero"`
}

func (t Token) isRevoked() bool { return !t.RevokedAt.IsZero() }

// A TokenRequest holds the parameters of Create. The default Role is User.
type TokenRequest struct {
	Owner string `json:"owner"`
	Role  Role   `json:"role,omitzero"`
	Name  string `json:"name,omitzero"`
	units.Expiry
}

// IssuedToken is a new token with its secret, which cannot be retrieved again.
type IssuedToken struct {
	Token
	Secret string `json:"token"`
}

// A record is a stored token. A revoked one is retained, so that it can never be
// inserted again. A supplied one has no Hash. See Bootstrap.
type record struct {
	Token
	Hash []byte `json:"hash,omitzero"`
}

func issueToken(token Token) (record, string) {
	id, secret := newSecret()
	hash := hashSecret(secret)
	token.ID = id
	return record{token, hash[:]}, secret
}

// Options configure NewTokens. Each field may be zero.
type Options struct {
	OIDC oidc.Settings
	Log  *slog.Logger
	// Now is the clock by which tokens, sessions and OIDC identities expire.
	Now func() time.Time
}

// Tokens issues, verifies and revokes tokens.
type Tokens struct {
	store    shard.Store
	node     *control.Node
	table    *control.Table[record]
	trail    *audit.Trail
	log      *slog.Logger
	now      func() time.Time
	issuer   *oidc.Issuer         // nil without OIDC
	lookups  *concurrency.Limiter // bounds the store reads for unknown tokens
	supplied atomic.Pointer[suppliedToken]
}

// NewTokens returns the cluster's tokens. Call it before node.Start.
func NewTokens(store shard.Store, node *control.Node, trail *audit.Trail, options Options) *Tokens {
	t := &Tokens{
		store:   store,
		node:    node,
		table:   control.NewTable[record](node, "tokens"),
		trail:   trail,
		log:     cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		now:     options.Now,
		lookups: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: maxConcurrentLookups}),
	}
	if t.now == nil {
		t.now = time.Now
	}
	if options.OIDC.IsEnabled() {
		t.issuer = oidc.NewIssuer(options.OIDC, store, t.log, t.now)
	}
	return t
}

// Create issues a token, which works on every node at once.
func (t *Tokens) Create(ctx context.Context, actor Principal, request TokenRequest) (IssuedToken, error) {
	if err := actor.RequireAdmin("create tokens"); err != nil {
		return IssuedToken{}, err
	}
	token, err := request.buildToken(t.getTimestamp())
	if err != nil {
		return IssuedToken{}, err
	}
	if len(t.listUnrevoked()) >= maxTokens {
		return IssuedToken{}, problem.New(problem.Conflict,
			"the limit is %d tokens, expired ones included: revoke some first", maxTokens)
	}
	stored, secret := issueToken(token)
	if err := t.insertToken(ctx, actor, stored); err != nil {
		return IssuedToken{}, err
	}
	return IssuedToken{stored.Token, secret}, nil
}

func (r TokenRequest) buildToken(now time.Time) (token Token, err error) {
	token = Token{Owner: r.Owner, Role: cmp.Or(r.Role, User), Name: r.Name, CreatedAt: now}
	if err := ValidateOwner(r.Owner); err != nil {
		return token, err
	}
	if !names.IsValidRole(string(token.Role)) {
		return token, problem.NewFieldError("role", "role must be user, admin or monitor")
	}
	isOneLine := utf8.ValidString(r.Name) && !strings.ContainsFunc(r.Name, unicode.IsControl)
	if len(r.Name) > maxTokenNameLength || !isOneLine {
		return token, problem.NewFieldError("name",
			"name must be one line of text, of at most %d bytes", maxTokenNameLength)
	}
	token.ExpiresAt, err = r.Resolve(now, 0, "")
	return token, err
}

// insertToken stores a token, unless its ID already exists.
func (t *Tokens) insertToken(ctx context.Context, actor Principal, token record) error {
	if _, exists := t.table.Get(token.ID); exists {
		return nil
	}
	_, _, err := audit.Update(ctx, t.table, t.trail, token.ID, func(stored *record, exists bool) (audit.Event, error) {
		if exists {
			return audit.Event{}, shard.ErrUnchanged
		}
		*stored = token
		return actor.NewEvent("token.create", token.ID, token.Owner, nil, token.Token), nil
	})
	return err
}

// List returns the tokens that are not revoked, newest first.
func (t *Tokens) List(ctx context.Context, actor Principal) ([]Token, error) {
	if err := actor.RequireAdmin("list tokens"); err != nil {
		return nil, err
	}
	if err := t.node.Sync(ctx); err != nil {
		return nil, err
	}
	tokens := t.listUnrevoked()
	slices.SortStableFunc(tokens, func(a, b Token) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return tokens, nil
}

func (t *Tokens) listUnrevoked() (tokens []Token) {
	for _, stored := range t.table.All() {
		if !stored.isRevoked() {
			tokens = append(tokens, stored.Token)
		}
	}
	return tokens
}

// Revoke invalidates a token permanently. An admin may revoke any token, and any token may
// revoke itself. Repeating it changes nothing, but again waits for every node to acknowledge.
func (t *Tokens) Revoke(ctx context.Context, actor Principal, id string) (Token, control.Outcome, error) {
	if id == "" || id != actor.TokenID {
		if err := actor.RequireAdmin("revoke another token"); err != nil {
			return Token{}, control.Outcome{}, err
		}
	}
	// The message omits id, which may be a whole token that was passed by mistake.
	errNotFound := problem.New(problem.NotFound, "no token has that id")
	if !isValidID(id) {
		return Token{}, control.Outcome{}, errNotFound
	}
	revoke := func(stored *record, exists bool) (audit.Event, error) {
		switch {
		case !exists:
			return audit.Event{}, errNotFound
		case stored.isRevoked():
			return audit.Event{}, shard.ErrUnchanged
		}
		before := stored.Token
		stored.RevokedAt = t.getTimestamp()
		return actor.NewEvent("token.revoke", id, stored.Owner, before, stored.Token), nil
	}
	stored, outcome, err := audit.Update(ctx, t.table, t.trail, id, revoke)
	return stored.Token, outcome, err
}

func (t *Tokens) getTimestamp() time.Time { return t.now().UTC().Truncate(time.Millisecond) }
