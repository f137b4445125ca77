package transfer

import (
	"cmp"
	"context"
	"encoding/hex"
	"math/rand/v2"
	"regexp"
	"time"

	"terse/internal/alias"
	"terse/internal/auth"
	"terse/internal/destination"
	"terse/internal/link/internal/record"
	"terse/internal/password"
	"terse/internal/patch"
	"terse/internal/problem"
	"terse/internal/units"
)

const (
	// maxImportedCount leaves room for new clicks below 2^53, the largest integer that JSON holds exactly.
	maxImportedCount = 1e15
	// placeholderPasswordHash replaces the slow hash in a run that stores nothing.
	placeholderPasswordHash = "not worth hashing"
)

var generatedKeyPattern = regexp.MustCompile(`^[0-9A-Za-z]{8}$`)

// prepareItem validates item.entry, and builds the record to insert if its key is free.
func (b *importBatch) prepareItem(ctx context.Context, item *importItem) error {
	entry := item.entry
	if err := b.assignOwner(item); err != nil {
		return err
	}
	if err := b.assignName(item); err != nil {
		return err
	}
	item.result.Trimmed = entry.sanitizeText()
	item.CreatedAt = b.now.UnixMilli()
	item.Version = 1
	if entry.Deleted {
		return b.prepareTombstone(item)
	}
	if err := b.applyEntry(ctx, item, &item.Record); err != nil {
		item.result.Chained = b.isServedURL(entry.URL)
		return err
	}
	if entry.Key == "" {
		return b.identifyKeyless(ctx, item)
	}
	return b.applyPassword(ctx, item)
}

func (b *importBatch) assignOwner(item *importItem) error {
	item.Owner = cmp.Or(item.entry.Owner, b.principal.Owner)
	if item.Owner == b.principal.Owner {
		return nil
	}
	if !b.principal.IsAdmin() {
		return problem.New(problem.Forbidden,
			"only an admin may import a link for another owner; --owner %s makes it yours",
			b.principal.Owner).WithField("owner")
	}
	return auth.ValidateOwner(item.Owner)
}

// assignName sets item.domain and, unless the entry is keyless, item.Name.
func (b *importBatch) assignName(item *importItem) error {
	entry := item.entry
	domain, err := b.deps.Domains.RequireGrant(b.principal, entry.Domain)
	if err != nil {
		return err
	}
	item.domain = domain
	if entry.Key == "" {
		return nil
	}
	key, err := alias.Normalize(entry.Key)
	if err != nil {
		return problem.NewFieldError("key", "the key %.200q cannot be served: %v", entry.Key, err)
	}
	item.Name = record.NewName(key, domain)
	item.Nonce = rand.Uint64()
	item.Flags.Set(record.Aliased, !entry.Generated || !generatedKeyPattern.MatchString(key))
	return nil
}

// isServedURL reports whether rawURL is on one of this service's domains.
func (b *importBatch) isServedURL(rawURL string) bool {
	parsed, err := destination.Normalize(rawURL, b.deps.Settings.Schemes)
	if err != nil {
		return false
	}
	_, isServed := b.deps.Domains.FindByDestination(parsed)
	return isServed
}

func (b *importBatch) prepareTombstone(item *importItem) error {
	if item.Name == "" {
		return problem.NewFieldError("key", "a deleted link needs its key")
	}
	item.Flags |= record.Deleted
	b.applyHistory(item.entry, &item.Record)
	if expiresAt := item.entry.ExpiresAt.Value; expiresAt != nil && !expiresAt.After(b.now) {
		item.ExpiresAt = encodePastExpiry(*expiresAt)
	}
	return nil
}

// applyEntry applies every field of item.entry to r, except the password.
func (b *importBatch) applyEntry(ctx context.Context, item *importItem, r *record.Record) error {
	entry := item.entry
	if min(entry.Clicks.Value, entry.Uses.Value) < 0 || max(entry.Clicks.Value, entry.Uses.Value) > maxImportedCount {
		return problem.NewFieldError("clicks", "clicks and uses must lie between 0 and %d", int64(maxImportedCount))
	}
	err := b.links.PatchRecordOptions(ctx, item.Name, r, patch.NewField(entry.URL), &entry.OptionsPatch)
	if err != nil {
		return err
	}
	entry.Clicks.Apply(&r.ImportedClicks)
	b.applyHistory(entry, r)
	return b.applyExpiry(entry, r)
}

// applyHistory applies TakenDown, CreatedAt and EditedAt.
func (b *importBatch) applyHistory(entry *Entry, r *record.Record) {
	if entry.TakenDown {
		r.Flags |= record.TakenDown
	}
	// A future date would keep the link at the top of its owner's list.
	if entry.CreatedAt.UnixMilli() > 0 && !entry.CreatedAt.After(b.now) {
		r.CreatedAt = entry.CreatedAt.UnixMilli()
	}
	r.EditedAt = max(r.EditedAt, entry.getEditTime())
}

// applyExpiry, unlike a create, accepts a time in the past: visits to the key must
// report that it has expired, and the key must not be given to another link.
func (b *importBatch) applyExpiry(entry *Entry, r *record.Record) error {
	expiresAt := entry.ExpiresAt.Value
	switch {
	case expiresAt != nil && !expiresAt.Truncate(time.Millisecond).After(b.now):
		r.ExpiresAt = encodePastExpiry(*expiresAt)
		return nil
	case expiresAt == nil && r.ExpiresAt != 0 && (!entry.ExpiresAt.Set || b.deps.Settings.MaxLifetime > 0):
		// Keep the stored expiry. Under links.max_lifetime, null would extend it on every run.
		return nil
	}
	return b.links.SetRecordExpiry(r, units.Expiry{ExpiresAt: expiresAt}, b.now)
}

// encodePastExpiry never returns 0, which means no expiry.
func encodePastExpiry(expiresAt time.Time) int64 { return max(expiresAt.UnixMilli(), 1) }

// applyPassword sets the password hash of item's record, and rejects an entry whose password is missing.
func (b *importBatch) applyPassword(ctx context.Context, item *importItem) error {
	entry := item.entry
	switch {
	case entry.Password != "" && b.mode.isReadOnly():
		item.SetPasswordHash(placeholderPasswordHash)
	case entry.Password != "":
		return item.SetPassword(ctx, b.deps.Passwords, entry.Password)
	case entry.PasswordHash.Value != "":
		hash, err := hex.DecodeString(entry.PasswordHash.Value)
		if err != nil || !password.IsHash(hash) {
			return problem.NewFieldError("passwordHash", "passwordHash is not one that Terse exported")
		}
		item.SetPasswordHash(string(hash))
	case entry.HasPassword:
		return problem.NewFieldError("password",
			"the link has a password, but neither passwordHash nor password is given")
	}
	return nil
}
