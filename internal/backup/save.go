package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"terse/internal/auth"
	"terse/internal/paste"
	"terse/keygen"
	"terse/shard"
)

const (
	// backupIDLength base32 characters hold 80 random bits.
	backupIDLength = 16
	// copyBatchSize bounds memory while copying a key with large rows, such as a paste's chunks.
	copyBatchSize = 32
)

// Begin pauses maintenance on every node, and returns the function that writes the
// backup and then resumes maintenance. The caller must call it exactly once.
func (s *Service) Begin(ctx context.Context, actor auth.Principal) (save func(io.Writer) error, err error) {
	if err := actor.RequireAdmin("make a backup"); err != nil {
		return nil, err
	}
	lock, ctx, err := s.acquireLock(ctx, false)
	if err != nil {
		return nil, err
	}
	summary := Summary{
		ID:      strings.ToLower(rand.Text()[:backupIDLength]),
		TakenAt: s.deps.Now().UTC().Truncate(time.Second),
	}
	err = s.CheckNotRestoring()
	if err == nil {
		err = s.deps.Audit.Record(ctx, actor.NewEvent("backup.create", summary.ID, "", nil, nil))
	}
	if err != nil {
		lock.release(ctx)
		return nil, err
	}
	return func(output io.Writer) error {
		defer lock.release(ctx)
		job := &backupJob{Service: s, lock: lock, file: newFileWriter(output), summary: summary}
		err := job.writeBackup(ctx)
		if err != nil {
			job.file.writeFailure(errors.Join(err, context.Cause(ctx)))
		}
		return err
	}, nil
}

// A backupJob is one backup in progress.
type backupJob struct {
	*Service
	lock        *maintenanceLock
	file        *fileWriter
	summary     Summary
	pasteFilter paste.BackupFilter
}

func (j *backupJob) writeBackup(ctx context.Context) error {
	if err := j.writeMetadata(ctx, headerBlock); err != nil {
		return err
	}
	if err := j.scanRows(ctx, func(rows []shard.Row) error { return j.copyPage(ctx, rows) }); err != nil {
		return err
	}
	for _, key := range append(j.deps.Control.TableKeys(), auditHeadKey) {
		if err := j.copyKey(ctx, key); err != nil {
			return err
		}
	}
	if err := j.lock.renewLease(ctx); err != nil {
		return err
	}
	j.file.flushRows()
	return j.writeMetadata(ctx, trailerBlock)
}

func (j *backupJob) writeMetadata(ctx context.Context, blockType byte) error {
	allocator, err := j.loadRow(ctx, keygen.AllocatorKey, "")
	if err != nil {
		return err
	}
	j.file.writeMetadata(blockType, fileMetadata{Summary: j.summary, AllocatorState: allocator.Value})
	return j.file.err
}

func (j *backupJob) loadRow(ctx context.Context, key, clusteringKey string) (row shard.Row, err error) {
	err = retryWithBackoff(ctx, func() error {
		row, err = j.deps.Store.Get(ctx, key, clusteringKey)
		return err
	})
	return row, err
}

// copyPage writes a block even if it copies no row, so that the client's read does not time out.
func (j *backupJob) copyPage(ctx context.Context, rows []shard.Row) error {
	now := j.deps.Now()
	for _, row := range rows {
		switch classifyKey(row.Key) {
		case kindPlain, kindAuditEvent, kindOverwrite:
			j.file.addRow(row, now)
		case kindPaste:
			if err := j.copyPasteRow(ctx, row, now); err != nil {
				return err
			}
		case kindLocal, kindDerived, kindAfterScan:
		}
	}
	j.file.flushRows()
	return j.file.err
}

func (j *backupJob) copyPasteRow(ctx context.Context, row shard.Row, now time.Time) error {
	isSelected, additionalKeys := j.pasteFilter.SelectRow(row)
	if isSelected {
		j.file.addRow(row, now)
	}
	for _, key := range additionalKeys {
		if err := j.copyKey(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

func (j *backupJob) copyKey(ctx context.Context, key string) error {
	for row, err := range shard.IterateRows(ctx, j.deps.Store, key, shard.Span{Limit: copyBatchSize}) {
		if err == nil && key == blocklistTableKey {
			row, err = j.copyBlocklistHosts(ctx, row)
		}
		if err != nil {
			return err
		}
		j.file.addRow(row, j.deps.Now())
		if j.file.err != nil {
			return j.file.err
		}
	}
	return nil
}

// copyBlocklistHosts copies the rows that a blocklist's table entry refers to, and returns the
// entry. If the entry is replaced meanwhile, those rows may be deleted, so it starts again.
func (j *backupJob) copyBlocklistHosts(ctx context.Context, entry shard.Row) (shard.Row, error) {
	for len(entry.Value) > 0 {
		var blocklist struct {
			UploadID string `json:"upload"`
		}
		if err := json.Unmarshal(entry.Value, &blocklist); err != nil {
			return entry, err
		}
		if err := j.copyKey(ctx, blocklistPrefix+blocklist.UploadID); err != nil {
			return entry, err
		}
		latest, err := j.loadRow(ctx, entry.Key, entry.ClusteringKey)
		if err != nil || latest.Version == entry.Version {
			return entry, err
		}
		entry = latest
	}
	return entry, nil
}
