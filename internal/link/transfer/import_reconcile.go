package transfer

import (
	"context"
	"fmt"

	"terse/internal/link/internal/record"
	"terse/shard"
)

// reconcileItem completes an item whose key already has the record in row.
func (b *importBatch) reconcileItem(ctx context.Context, item *importItem, row shard.Row) error {
	stored, err := record.Decode(row)
	if err != nil {
		return err
	}
	if item.entry.Key == "" {
		return b.reconcileKeyless(ctx, item, &stored)
	}
	// A tombstone also matches an expired entry, whose link the sweep may have erased.
	if stored.Owner == item.Owner && stored.IsDeleted() && (item.entry.Deleted || item.IsExpired(b.now)) {
		return b.completeItem(ctx, item, &stored, Unchanged)
	}
	if err := b.requireSameLink(item, &stored); err != nil {
		return err
	}
	switch {
	case item.entry.Deleted:
		return item.newKeyConflict("is deleted in the file but in use here, and an import deletes nothing")
	case b.mode.Update:
		return b.updateLink(ctx, item, &stored)
	case stored.URL != item.URL:
		return item.newKeyConflict(
			fmt.Sprintf("is taken by a link to %.200s; --update would change that link", stored.URL))
	case item.Flags&record.Protected&^stored.Flags != 0:
		return item.newKeyConflict(
			"is taken by a link that lacks this one's password, token or click limit; --update would add it")
	}
	if err := b.checkRestrictions(ctx, item, &stored); err != nil {
		return err
	}
	return b.completeItem(ctx, item, &stored, Unchanged)
}

// requireSameLink rejects item if stored has another owner or is a tombstone.
func (b *importBatch) requireSameLink(item *importItem, stored *record.Record) error {
	switch {
	case stored.Owner != item.Owner && b.principal.IsAdmin():
		return item.newKeyConflict(fmt.Sprintf("is taken by a link of %s, not of %s", stored.Owner, item.Owner))
	case stored.Owner != item.Owner:
		return item.newKeyConflict("is taken")
	case stored.IsDeleted():
		return item.newKeyConflict("is that of a link that was deleted here, which an import does not bring back")
	}
	return nil
}

// checkRestrictions rejects item if stored admits visits that the entry would not.
func (b *importBatch) checkRestrictions(ctx context.Context, item *importItem, stored *record.Record) error {
	const inactiveFlags = record.Disabled | record.TakenDown
	var difference string
	switch {
	case item.Flags.HasAny(inactiveFlags) && !stored.Flags.HasAny(inactiveFlags):
		difference = "is not disabled or taken down"
	case item.expiresBefore(stored) && !stored.IsExpired(b.now):
		difference = "expires later or never"
	case item.MaxClicks > 0 && stored.MaxClicks > item.MaxClicks:
		difference = fmt.Sprintf("has maxClicks %d", stored.MaxClicks)
	case item.entry.getUseCount() > 0:
		useCount, err := b.records.GetUseCount(ctx, item.Name, stored)
		if err != nil || useCount >= min(item.entry.getUseCount(), stored.MaxClicks) {
			return err
		}
		difference = fmt.Sprintf("has spent only %d of its clicks", useCount)
	default:
		return nil
	}
	return item.newKeyConflict(
		"is taken by a link that, unlike this one, " + difference + "; --update would restrict it")
}

// expiresBefore reports whether the entry sets an expiry, and stored expires later or never.
func (item *importItem) expiresBefore(stored *record.Record) bool {
	return item.entry.ExpiresAt.Value != nil && (stored.ExpiresAt == 0 || stored.ExpiresAt > item.ExpiresAt)
}
