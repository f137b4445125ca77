package paste

import (
	"context"
	"strings"
	"time"

	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/shard"
)

// maxOverdueTasksPerSlot spreads the tasks that became due since the backup over
// consecutive slots, which bounds the size of a slot's partition.
const maxOverdueTasksPerSlot = 8192

// A RestoreIndexer rebuilds the usage trees and cleanup tasks of restored pastes.
type RestoreIndexer struct {
	now          time.Time
	usage        *quota.Rebuilder
	tasks        cleanup.Rebuilder
	overdueCount int64
}

// NewRestoreIndexer initializes the cleanup queue in store, and returns a RestoreIndexer.
func NewRestoreIndexer(ctx context.Context, store shard.Store, now time.Time) (*RestoreIndexer, error) {
	tasks, err := cleanup.NewRebuilder(ctx, store, now)
	if err != nil {
		return nil, err
	}
	return &RestoreIndexer{now: now, usage: quota.NewRebuilder(), tasks: tasks}, nil
}

// AppendDerivedRows appends nothing unless restored is an unpurged record. Then it
// appends the usage entry, if the paste is live, and the task that will purge it.
func (i *RestoreIndexer) AppendDerivedRows(rows []shard.Row, restored shard.Row) []shard.Row {
	if !isRecordRow(restored) {
		return rows
	}
	r, err := decodeRecordRow(restored)
	if err != nil || r.isPurged {
		return rows
	}
	if r.state == stateLive {
		entry := quota.Entry{Page: r.getUsagePage(), CreatedAt: r.createdAt, PasteID: r.id, Size: r.size}
		rows = append(rows, i.usage.AddEntry(entry))
	} else {
		i.usage.MarkClosed(r.getUsagePage())
	}
	task := newRecordTask(taskCheckExpiry, &r).toQueueTask(i.assignDueTime(&r))
	return append(rows, i.tasks.BuildRow(r.id, task))
}

func (i *RestoreIndexer) assignDueTime(r *record) time.Time {
	if r.isReadableAt(i.now) {
		return time.UnixMilli(r.expiresAt)
	}
	i.overdueCount++
	return i.now.Add(time.Duration(i.overdueCount/maxOverdueTasksPerSlot) * cleanup.SlotDuration)
}

// BuildUsageRows returns the remaining rows of the usage trees. Call it after the last AppendDerivedRows.
func (i *RestoreIndexer) BuildUsageRows() []shard.Row { return i.usage.BuildTotalRows() }

// A OneTimeFilter keeps burn pastes out of a restore, because any of them may
// have been read since the backup. It relies on the order of a backup, in which
// a paste's chunks follow its record and precede the next record.
type OneTimeFilter struct {
	// OmittedCount is the number of unexpired burn pastes that were omitted.
	OmittedCount int64

	omittedKey string // the record key of the last of them, or of an expired one
}

// FilterRow returns the row to restore, if any. It replaces the record of an unread
// burn paste by a tombstone, so that its URL returns 410, and drops its chunks.
func (f *OneTimeFilter) FilterRow(row shard.Row, now time.Time) (restored shard.Row, keep bool) {
	if !isRecordRow(row) {
		return row, f.omittedKey == "" || !strings.HasPrefix(row.Key, f.omittedKey)
	}
	r, err := decodeRecordRow(row)
	if err != nil || r.state != stateLive || !r.isBurn {
		return row, true
	}
	f.omittedKey = row.Key
	if r.isExpiredAt(now) {
		r.markTombstone(stateExpired)
	} else {
		r.markTombstone(stateDeleted)
		f.OmittedCount++
	}
	row.Value = r.encode()
	return row, true
}
