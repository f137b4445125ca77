package record

import (
	"context"
	"fmt"

	"terse/internal/auth"
	"terse/internal/password"
	"terse/internal/problem"
	"terse/shard"
)

// DecodeManaged is Decode for a caller. isManaged is false if row does not exist
// or principal may not see it.
func DecodeManaged(principal auth.Principal, row shard.Row) (r Record, isManaged bool, err error) {
	r, err = Decode(row)
	if err != nil {
		return Record{}, false, fmt.Errorf("decode link at store key %q: %w", row.Key, err)
	}
	if !row.Exists() || !principal.Manages(r.Owner) {
		return Record{}, false, nil
	}
	return r, true, nil
}

// RequireEditable rejects a change to a link that is taken down, unless principal is an admin.
func (r *Record) RequireEditable(principal auth.Principal) error {
	if r.Flags.HasAny(TakenDown) && !principal.IsAdmin() {
		return problem.New(problem.Forbidden, "an admin has taken this link down")
	}
	return nil
}

// SetPasswordHash sets or, if hash is empty, removes the link's password.
func (r *Record) SetPasswordHash(hash string) {
	r.PasswordHash = hash
	r.Flags.Set(HasPassword, hash != "")
}

// SetPassword is SetPasswordHash for a password in plain text.
func (r *Record) SetPassword(ctx context.Context, hasher *password.Hasher, plaintext string) error {
	if plaintext == "" {
		r.SetPasswordHash("")
		return nil
	}
	hash, err := hasher.Hash(ctx, plaintext)
	if err != nil {
		return err
	}
	r.SetPasswordHash(string(hash))
	return nil
}

// CheckPassword verifies attempt against r, which is stored under name. Attempts are limited per subject.
func (r *Record) CheckPassword(
	ctx context.Context, hasher *password.Hasher, name Name, attempt password.Attempt,
) error {
	return hasher.Check(ctx, "link/"+r.FormatSubject(name), []byte(r.PasswordHash), attempt)
}
