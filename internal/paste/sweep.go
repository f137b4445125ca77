package paste

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/internal/wire"
	"terse/shard"
)

// maxParallelRecords bounds the concurrent store calls of one cleanup task or one list.
const maxParallelRecords = 16

// Sweep runs a bounded number of due cleanup tasks, and reports whether more are due.
// It purges pastes that have expired, were deleted or were never published.
// Any number of nodes may sweep concurrently, and may crash at any point.
func (s *Service) Sweep(ctx context.Context) (hasMore bool, err error) {
	return s.queue.Sweep(ctx, func(ctx context.Context, payload []byte) (int, error) {
		pasteCount, err := s.runTask(ctx, payload)
		return pasteCount, s.ignoreCorruption(ctx, err)
	})
}

// ignoreCorruption keeps one corrupt row from blocking a queue partition permanently.
func (s *Service) ignoreCorruption(ctx context.Context, err error) error {
	if errors.Is(err, wire.ErrCorrupt) {
		s.log.ErrorContext(ctx, "paste cleanup skipped a corrupt row", "error", err)
		return nil
	}
	return err
}

// runTask purges the task's pastes that are due, and enqueues new tasks for the others.
func (s *Service) runTask(ctx context.Context, payload []byte) (pasteCount int, err error) {
	task, err := decodeTask(payload)
	if err == nil && task.kind == taskCheckUpload {
		task.entryKeys, err = s.usage.ListEntryKeys(ctx, task.page, task.createdSlot)
	}
	if err != nil {
		return 0, err
	}
	records := make([]record, len(task.entryKeys))
	err = runParallel(len(records), func(index int) (err error) {
		records[index], err = s.expireIfDue(ctx, task, task.entryKeys[index])
		return s.ignoreCorruption(ctx, err)
	})
	if err != nil {
		return 0, err
	}
	due, deferred := partitionByDueTime(task.kind, records, s.now())
	for slot, entryKeys := range deferred {
		next := cleanupTask{kind: taskCheckExpiry, page: task.page, entryKeys: entryKeys}
		if _, err := s.queue.Enqueue(ctx, next.toQueueTask(cleanup.GetSlotStart(slot))); err != nil {
			return 0, err
		}
	}
	return len(records), s.purgeTombstones(ctx, task.page, due)
}

// expireIfDue writes a tombstone if the entry's paste has expired or its upload is
// orphaned, and returns the record.
func (s *Service) expireIfDue(ctx context.Context, task cleanupTask, entryKey string) (record, error) {
	isOrphan := false
	createdAt, id := quota.DecodeEntryKey(entryKey)
	r, err := s.updateRecord(ctx, id, func(r *record) error {
		now := s.now()
		isOrphan = r.state == stateAbsent || r.state == statePending && r.retainUntil <= now.UnixMilli()
		switch {
		case isOrphan:
			r.owner = task.page.Owner
			r.pageIndex = task.page.Index
			r.createdAt = createdAt
			r.markTombstone(stateAbandoned)
		case r.state == stateLive && r.isExpiredAt(now):
			r.markTombstone(stateExpired)
		case r.state == stateLive && task.kind == taskPurgeDeleted:
			// Rewrite the row unchanged to increment its version. See enqueuePurge.
		default:
			return shard.ErrUnchanged
		}
		return nil
	})
	if err != nil {
		return record{}, err
	}
	if isOrphan {
		s.failpoint("abandoned")
		s.metrics.orphanBytes.Add(float64(s.countStoredBytes(ctx, id)))
	}
	return r, nil
}

// partitionByDueTime returns the tombstones to purge now, and the entry keys to check again by slot.
func partitionByDueTime(kind taskKind, records []record, now time.Time) (due []record, deferred map[int64][]string) {
	deferred = map[int64][]string{}
	for _, r := range records {
		switch {
		case r.isPurged || r.state == stateAbsent: // finished, or skipped as corrupt
		case r.state == stateLive && kind == taskPurgeDeleted: // its expiry task is still queued
		case r.isTombstone() && r.retainUntil <= now.UnixMilli():
			due = append(due, r)
		default:
			dueAt := r.retainUntil
			if r.state == stateLive {
				dueAt = r.expiresAt
			}
			slot := cleanup.GetSlot(time.UnixMilli(dueAt))
			deferred[slot] = append(deferred[slot], r.getEntryKey())
		}
	}
	return due, deferred
}

// purgeTombstones deletes the chunks and usage entries of tombstones on one page.
// Only then does it mark the tombstones as purged, which lets them expire.
func (s *Service) purgeTombstones(ctx context.Context, page quota.Page, tombstones []record) error {
	if len(tombstones) == 0 {
		return nil
	}
	entryKeys := make([]string, len(tombstones))
	err := runParallel(len(tombstones), func(index int) error {
		entryKeys[index] = tombstones[index].getEntryKey()
		return s.deleteChunks(ctx, &tombstones[index])
	})
	if err != nil {
		return err
	}
	s.failpoint("chunks deleted")
	if err := s.usage.Release(ctx, page, entryKeys...); err != nil {
		return err
	}
	return runParallel(len(tombstones), func(index int) error {
		_, err := s.updateRecord(ctx, tombstones[index].id, markPurged)
		return err
	})
}

func markPurged(r *record) error {
	if !r.isTombstone() || r.isPurged {
		return shard.ErrUnchanged
	}
	r.isPurged = true
	r.retry = retryGrant{}
	return nil
}

// runParallel calls process for each index below count, maxParallelRecords at a time.
func runParallel(count int, process func(index int) error) error {
	var group errgroup.Group
	group.SetLimit(maxParallelRecords)
	for index := range count {
		group.Go(func() error { return process(index) })
	}
	return group.Wait()
}
