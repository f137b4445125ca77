package paste

import (
	"testing"
	"time"

	"terse/internal/paste/quota"
	"terse/internal/testutil"
	"terse/shard"
)

// restoreAfter returns a new fixture that holds a backup of f, restored after delay.
func (f *fixture) restoreAfter(delay time.Duration) *fixture {
	f.Helper()
	target := newEmbeddedFixture(f.TB)
	target.clock.Set(f.clock.Now().Add(delay))
	indexer, err := NewRestoreIndexer(f.Context(), target.backend, target.clock.Now())
	testutil.RequireNoError(f, err)
	var filter BackupFilter
	var rows []shard.Row
	for _, row := range f.scanRows() {
		if IsContentKey(row.Key) == IsDerivedKey(row.Key) {
			f.Fatalf("key %q must satisfy exactly one of IsContentKey and IsDerivedKey", row.Key)
		}
		if isSelected, _ := filter.SelectRow(row); isSelected {
			rows = indexer.AppendDerivedRows(append(rows, row), row)
		}
	}
	testutil.RequireNoError(f, target.backend.Insert(f.Context(), append(rows, indexer.BuildUsageRows()...)...))
	return target
}

func TestRestoreIndexerRebuildsUsageAndTasks(t *testing.T) {
	t.Parallel()
	f := newEmbeddedFixture(t)
	n := f.newNode()
	f.setFirstUsagePage(quota.PagesPerGroup - 1)
	stored := []Paste{n.createPaste(makeText(largeSize), Options{}), n.createPaste(nil, Options{})}
	// The delete closes the group's last page.
	testutil.RequireNoError(n, n.deletePaste(n.createPaste(makeText(smallSize), Options{}).ID))
	n.createPaste(makeText(smallSize), Options{Expiry: expireIn(time.Minute)})
	n.failPrefix(getCursorKey(quota.PagesPerGroup))
	stored = append(stored, n.createPaste(makeText(smallSize), Options{}))

	target := f.restoreAfter(5 * time.Minute)
	restored := target.sweepAfter(2 * time.Minute)
	target.expectOnlyStored(stored...)
	target.expectOnlyStored(append(stored, restored.createPaste(makeText(smallSize), Options{}))...)
	target.expectEmptyAfterExpiry()
}
