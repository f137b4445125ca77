package transfer

import (
	"context"

	"terse/internal/link/internal/record"
	"terse/internal/password"
	"terse/internal/problem"
)

// updateLink applies item to its existing link. It first updates a copy of stored, so
// that an unchanged link costs no cache invalidation.
func (b *importBatch) updateLink(ctx context.Context, item *importItem, stored *record.Record) error {
	importedClicks, err := b.computeImportedClicks(ctx, item, stored)
	if err != nil {
		return err
	}
	if err := b.reuseMatchingHash(ctx, item, stored); err != nil {
		return err
	}
	updated := *stored
	if err := b.applyUpdate(ctx, item, &updated, importedClicks); err != nil {
		return err
	}
	status := Unchanged
	if !updated.Equal(stored) {
		status = Updated
		if err := stored.RequireEditable(b.principal); err != nil {
			return err
		}
	}
	if b.mode.isReadOnly() {
		return b.completeItem(ctx, item, &updated, status)
	}
	err = b.records.RaiseUseCount(ctx, stored.FormatSubject(item.Name), item.entry.getUseCount(), b.deps.Now())
	if err != nil {
		return err
	}
	if status == Updated {
		_, item.updatePosition, err = b.links.UpdateRecord(ctx, b.principal, item.Name, func(r *record.Record) error {
			if err := r.RequireEditable(b.principal); err != nil {
				return err
			}
			return b.applyUpdate(ctx, item, r, importedClicks)
		})
		if err != nil {
			return err
		}
	}
	return b.completeItem(ctx, item, &updated, status)
}

func (b *importBatch) applyUpdate(ctx context.Context, item *importItem, r *record.Record, importedClicks int64) error {
	entry := item.entry
	before := *r
	if err := b.requireSameLink(item, r); err != nil {
		return err
	}
	if entry.TakenDown && !r.Flags.HasAny(record.TakenDown) {
		if err := b.principal.RequireAdmin("take a link down"); err != nil {
			return err
		}
	}
	if entry.hasPasswordField() {
		r.SetPasswordHash(item.PasswordHash)
	}
	if err := b.applyEntry(ctx, item, r); err != nil {
		return err
	}
	r.ImportedClicks = importedClicks
	if entry.EditedAt.Set && entry.getEditTime() < before.EditedAt && r.HasEditsSince(&before) {
		return item.newKeyConflict("is that of a link that was edited here after the file's editedAt; " +
			"export it again, or leave that field out to overwrite the edit")
	}
	return nil
}

// reuseMatchingHash gives item the hash of stored if the entry's password matches it.
// Otherwise the new salt would make every run an update.
func (b *importBatch) reuseMatchingHash(ctx context.Context, item *importItem, stored *record.Record) error {
	if item.entry.Password == "" || stored.PasswordHash == "" || b.mode.isReadOnly() {
		return nil
	}
	b.passwordCheckMu.Lock()
	defer b.passwordCheckMu.Unlock()
	err := stored.CheckPassword(ctx, b.deps.Passwords, item.Name, password.Attempt{Password: item.entry.Password})
	if problem.KindOf(err) == problem.Unauthenticated {
		return nil // the entry changes the password
	}
	if err == nil {
		item.PasswordHash = stored.PasswordHash
	}
	return err
}

// computeImportedClicks returns the ImportedClicks of an updated link. An export by Terse
// may come from this service, or from the one that it was restored from, so its total is
// assumed to include the clicks that were counted here.
func (b *importBatch) computeImportedClicks(
	ctx context.Context, item *importItem, stored *record.Record,
) (int64, error) {
	entry := item.entry
	if entry.Clicks.Set && entry.ExportedBy != Exporter {
		return entry.Clicks.Value, nil
	}
	if entry.Clicks.Value <= stored.ImportedClicks {
		return stored.ImportedClicks, nil
	}
	localTotals, err := b.deps.Clicks.GetTotals(ctx, []string{stored.FormatSubject(item.Name)})
	if err != nil {
		return 0, err
	}
	return max(stored.ImportedClicks, entry.Clicks.Value-localTotals[0]), nil
}
