package transfer

import (
	"bytes"
	"cmp"
	"context"
	"strings"

	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/shard"
)

// verifyItem compares the response to a visit to the link in row with the one that the entry specifies.
func (b *importBatch) verifyItem(ctx context.Context, item *importItem, row shard.Row) error {
	stored, isManaged, err := record.DecodeManaged(b.principal, row)
	if err != nil {
		return err
	}
	if !isManaged {
		return problem.New(problem.NotFound, "there is no such link here")
	}
	useCount, err := b.records.GetUseCount(ctx, item.Name, &stored)
	if err != nil {
		return err
	}
	if err := b.compareVisits(item, &stored, useCount); err != nil {
		return err
	}
	return b.completeItem(ctx, item, &stored, Verified)
}

// compareVisits returns the first difference, among the fields that the entry sets, as a conflict.
func (b *importBatch) compareVisits(item *importItem, stored *record.Record, useCount int64) error {
	entry := item.entry
	actual, actualErr := b.links.ResolveRecord(stored, b.now)
	expected, expectedErr := b.links.ResolveRecord(&item.Record, b.now)
	switch {
	case actualErr != nil && expectedErr != nil:
		return nil
	case actualErr != nil:
		return newMismatch("a visit is rejected: %v", actualErr)
	case expectedErr != nil:
		return newMismatch("a visit is redirected, though by the file %v", expectedErr)
	case !bytes.Equal(actual.URL, expected.URL):
		return newMismatch("a visit is sent to %.200s instead", actual.URL)
	case entry.Status.Value != 0 && actual.Status != expected.Status:
		return newMismatch("a visit gets status %d, not %d", actual.Status, expected.Status)
	case hasProtectionMismatch(entry, &actual, &expected):
		return newMismatch("a visit needs %s, but by the file %s",
			describeProtections(&actual), describeProtections(&expected))
	case entry.MaxClicks.Set && stored.MaxClicks != item.MaxClicks:
		return newMismatch("maxClicks is %d here", stored.MaxClicks)
	case useCount < min(entry.getUseCount(), item.MaxClicks): // visits since the import may have raised it
		return newMismatch("only %d of its clicks are used up here, not %d", useCount, entry.getUseCount())
	case entry.ForwardQuery.Set && actual.ForwardsQuery() != expected.ForwardsQuery():
		return newMismatch("forwardQuery is %t here", actual.ForwardsQuery())
	case entry.ExpiresAt.Value != nil && stored.ExpiresAt != item.ExpiresAt:
		return newMismatch("the link does not expire when the file says")
	}
	return nil
}

func newMismatch(format string, args ...any) error {
	return problem.New(problem.Conflict, format, args...)
}

// hasProtectionMismatch ignores the protections for which entry has no field.
func hasProtectionMismatch(entry *Entry, actual, expected *link.Target) bool {
	return entry.hasPasswordField() && actual.NeedsPassword() != expected.NeedsPassword() ||
		entry.Visibility.Set && actual.NeedsToken() != expected.NeedsToken() ||
		entry.MaxClicks.Set && actual.HasClickLimit() != expected.HasClickLimit()
}

func describeProtections(target *link.Target) string {
	var requirements []string
	if target.NeedsPassword() {
		requirements = append(requirements, "a password")
	}
	if target.NeedsToken() {
		requirements = append(requirements, "a token")
	}
	if target.HasClickLimit() {
		requirements = append(requirements, "a click left")
	}
	return cmp.Or(strings.Join(requirements, " and "), "nothing")
}
