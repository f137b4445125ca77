package paste

import (
	"context"
	"slices"
	"strings"
	"time"

	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/internal/wire"
)

const entryKeyLength = quota.TimestampLength + idLength

type taskKind int64

const (
	taskCheckUpload  taskKind = iota + 1 // the pastes were being created, and a crash may have interrupted that
	taskCheckExpiry                      // their expiresAt or retainUntil has passed
	taskPurgeDeleted                     // a delete or a burn was about to write their tombstones
)

// A cleanupTask names entries of one usage page for the sweeper to check. The records
// determine what it does with them, so an unnecessary or repeated task is harmless.
type cleanupTask struct {
	kind taskKind
	page quota.Page
	// taskCheckUpload covers the entries created in createdSlot. The other kinds list entryKeys.
	createdSlot int64
	entryKeys   []string
}

func newRecordTask(kind taskKind, r *record) cleanupTask {
	return cleanupTask{kind: kind, page: r.getUsagePage(), entryKeys: []string{r.getEntryKey()}}
}

func (t cleanupTask) encode() []byte {
	return encoder{}.
		appendInt(int64(t.kind)).
		appendText(t.page.Owner).
		appendInt(t.page.Index).
		appendInt(t.createdSlot).
		appendText(strings.Join(t.entryKeys, ""))
}

func decodeTask(payload []byte) (cleanupTask, error) {
	fields := wire.NewReader(payload)
	task := cleanupTask{
		kind:        taskKind(fields.Int()),
		page:        quota.Page{Owner: fields.Text(), Index: fields.Int()},
		createdSlot: fields.Int(),
	}
	for entryKey := range slices.Chunk(fields.Bytes(), entryKeyLength) {
		if len(entryKey) != entryKeyLength {
			return cleanupTask{}, wire.ErrCorrupt
		}
		task.entryKeys = append(task.entryKeys, string(entryKey))
	}
	return task, fields.Err()
}

func (t cleanupTask) toQueueTask(due time.Time) cleanup.Task {
	return cleanup.Task{Affinity: t.page.Hash(), Payload: t.encode(), Due: due}
}

// enqueueUploadCheck implements quota.Dependencies.EnqueueCheck. The task is due
// one slot later, when a small create has long finished.
func (s *Service) enqueueUploadCheck(
	ctx context.Context, page quota.Page, createdAt time.Time,
) (cleanup.Location, error) {
	task := cleanupTask{kind: taskCheckUpload, page: page, createdSlot: cleanup.GetSlot(createdAt)}
	return s.queue.Enqueue(ctx, task.toQueueTask(createdAt.Add(cleanup.SlotDuration)))
}

// enqueuePurge schedules the removal of r's text. Call it after reading the row and
// before writing the tombstone. If the sweeper runs the task first, it increments the
// row version, so the caller's compare-and-swap fails and the retry enqueues a new task.
func (s *Service) enqueuePurge(ctx context.Context, r *record) error {
	_, err := s.queue.Enqueue(ctx, newRecordTask(taskPurgeDeleted, r).toQueueTask(s.now()))
	s.failpoint("purge enqueued")
	return err
}
