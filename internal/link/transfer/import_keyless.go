package transfer

import (
	"context"
	"crypto/sha256"
	"fmt"

	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/shard"
)

// keylessPrefix starts the store key of the row that maps the identity of a
// keyless entry to its generated key.
const keylessPrefix = "imp/"

// A keylessIdentity is a hash of the fields of a keyless entry. It lets a repeated import find the entry's link.
type keylessIdentity = [sha256.Size]byte

// computeIdentity hashes the entry's non-zero fields except its plain-text
// password. The encoding is part of the stored format: a new field gets a new
// name here, and adds nothing while it is zero.
func (item *importItem) computeIdentity() keylessIdentity {
	const hashedFlags = record.ForwardsQuery | record.TokenOnly | record.Disabled | record.TakenDown
	entry := item.entry
	text := []byte(item.Owner + "\x00" + item.domain + "\x00" + item.URL)
	text = appendNonZero(text, "title", item.Title)
	for _, tag := range item.Tags {
		text = appendNonZero(text, "tag", tag)
	}
	text = appendNonZero(text, "flags", item.Flags&hashedFlags)
	text = appendNonZero(text, "status", item.Status)
	text = appendNonZero(text, "maxClicks", item.MaxClicks)
	text = appendNonZero(text, "clicks", entry.Clicks.Value)
	text = appendNonZero(text, "uses", entry.Uses.Value)
	text = appendNonZero(text, "rowId", entry.RowID)
	// The record's own times are unsuitable: they default to values that depend on the clock.
	if !entry.CreatedAt.IsZero() {
		text = appendNonZero(text, "createdAt", entry.CreatedAt.UnixMilli())
	}
	if entry.ExpiresAt.Value != nil {
		text = appendNonZero(text, "expiresAt", item.ExpiresAt)
	}
	return sha256.Sum256(text)
}

func appendNonZero[T comparable](text []byte, fieldName string, value T) []byte {
	var zero T
	if value == zero {
		return text
	}
	return fmt.Appendf(text, "\x00%s=%v", fieldName, value)
}

func extendIdentity(identity keylessIdentity, suffix string) keylessIdentity {
	return sha256.Sum256(append(identity[:], suffix...))
}

// identifyKeyless sets the identity and the password hash of a keyless entry.
// Call it for the entries of a batch in order.
func (b *importBatch) identifyKeyless(ctx context.Context, item *importItem) error {
	item.identity = item.computeIdentity()
	if item.entry.Password != "" {
		// The identity is stored, so only the password's slow hash may go into it.
		hash, err := b.deps.Passwords.HashWithSeed(ctx, item.entry.Password, extendIdentity(item.identity, "salt"))
		if err != nil {
			return err
		}
		item.SetPasswordHash(string(hash))
	} else if err := b.applyPassword(ctx, item); err != nil {
		return err
	}
	if item.PasswordHash != "" {
		item.identity = extendIdentity(item.identity, item.PasswordHash)
	}
	if item.MaxClicks > 0 {
		// Equal entries must not share one click limit.
		for b.limitedIdentities[item.identity] {
			item.identity = extendIdentity(item.identity, "duplicate")
		}
		b.limitedIdentities[item.identity] = true
	}
	return nil
}

// assignKey sets the name of a keyless item to that of the link that an earlier import
// created for it. If there is none or it needs replacing, it generates a new key, except
// that a read-only run leaves the name empty.
func (b *importBatch) assignKey(ctx context.Context, item *importItem) error {
	_, err := shard.Update(ctx, b.deps.Store, keylessPrefix+string(item.identity[:]), "", func(row *shard.Row) error {
		if row.Exists() {
			item.Name = record.NewName(string(row.Value), item.domain)
			needsNewKey, err := b.needsReplacement(ctx, item)
			if err != nil {
				return err
			}
			if !needsNewKey {
				return shard.ErrUnchanged
			}
		}
		item.Name = ""
		if b.mode.isReadOnly() {
			return shard.ErrUnchanged
		}
		ids, err := b.records.AllocateIDs(ctx, 1)
		if err != nil {
			return err
		}
		key := b.deps.Keys.FormatKey(ids[0])
		row.Value = []byte(key)
		item.Name = record.NewName(key, item.domain)
		return nil
	})
	return err
}

// needsReplacement reports whether the link at item.Name no longer matches the keyless
// entry. An import never edits that link, because its short URL may have been distributed.
func (b *importBatch) needsReplacement(ctx context.Context, item *importItem) (bool, error) {
	if b.mode.Verify || b.isInactive(&item.Record) {
		return false, nil
	}
	row, err := b.records.GetRow(ctx, item.Name)
	if err != nil || !row.Exists() {
		return false, err
	}
	stored, err := record.Decode(row)
	switch {
	case err != nil || stored.Flags.HasAny(record.TakenDown):
		return false, err
	case stored.IsExpired(b.now):
		return true, nil
	case stored.Flags.HasAny(record.Deleted | record.Disabled):
		return b.mode.Update, nil
	}
	return !item.matchesKeyless(&stored), nil
}

// matchesKeyless reports whether stored has the entry's owner, destination and
// restrictions. Its title and tags may differ.
func (item *importItem) matchesKeyless(stored *record.Record) bool {
	return stored.Owner == item.Owner && stored.URL == item.URL &&
		stored.Flags&record.Protected == item.Flags&record.Protected &&
		stored.PasswordHash == item.PasswordHash && stored.MaxClicks == item.MaxClicks &&
		!item.expiresBefore(stored)
}

func (b *importBatch) isInactive(r *record.Record) bool {
	return r.Flags.HasAny(record.Deleted|record.Disabled|record.TakenDown) || r.IsExpired(b.now)
}

// reconcileKeyless completes a keyless item whose link exists.
func (b *importBatch) reconcileKeyless(ctx context.Context, item *importItem, stored *record.Record) error {
	shortURL := b.links.DescribeRecord(item.Name, stored).ShortURL
	_, visitErr := b.links.ResolveRecord(stored, b.now)
	switch {
	case b.isInactive(&item.Record) && visitErr != nil:
		// Neither the entry nor its link redirects, so they match.
	case stored.Flags.HasAny(record.TakenDown):
		return problem.New(problem.Conflict, "an earlier import made %s for this row, and %v", shortURL, visitErr)
	case visitErr != nil:
		return problem.New(problem.Conflict,
			"an earlier import made %s for this row, and %v; --update gives the row a new link", shortURL, visitErr)
	case b.isInactive(&item.Record) || !item.matchesKeyless(stored):
		return problem.New(problem.Conflict,
			"an earlier import made %s for this row, and it was edited since", shortURL)
	}
	return b.completeItem(ctx, item, stored, Unchanged)
}

// describeKeyless sets ShortURL, Destination and Inactive in the result of a keyless item.
func (b *importBatch) describeKeyless(ctx context.Context, item *importItem, stored *record.Record) error {
	useCount, err := b.records.GetUseCount(ctx, item.Name, stored)
	if err != nil {
		return err
	}
	item.result.ShortURL = b.links.DescribeRecord(item.Name, stored).ShortURL
	item.result.Destination = item.URL
	if _, visitErr := b.links.ResolveRecord(stored, b.now); visitErr != nil {
		item.result.Inactive = visitErr.Error()
	} else if stored.MaxClicks > 0 && useCount >= stored.MaxClicks {
		item.result.Inactive = link.ErrUsedUp.Error()
	}
	return nil
}
