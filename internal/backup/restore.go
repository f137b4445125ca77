package backup

import (
	"cmp"
	"context"
	"io"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/paste"
	"terse/internal/problem"
	"terse/keygen"
	"terse/shard"
	"terse/shard/control"
)

// maxParallelUseWrites lets the compare-and-swaps of use records share the store's disk syncs.
const maxParallelUseWrites = 128

const emptyTargetAdvice = "Restore into one with a new data directory or new keyspaces"

var errNotEmpty = problem.New(problem.Conflict,
	"this service is not empty: it has links or pastes, or has had. %s", emptyTargetAdvice)

// RestoreOptions are the operator's choices for a restore.
type RestoreOptions struct {
	// OneTimePastes restores burn pastes, although they may have been read since the backup.
	OneTimePastes bool
	// OneTimeLinks leaves unused links with maxClicks 1 open, although they may have been used since the backup.
	OneTimeLinks bool
}

// A RestoreResult describes a finished restore.
type RestoreResult struct {
	Summary
	OmittedOneTimePastes int64 `json:"omittedOneTimePastes"`
	UsedUpOneTimeLinks   int64 `json:"usedUpOneTimeLinks"`
}

// Restore loads a backup into a cluster that has no link or paste, or resumes an
// interrupted restore of the same backup. The nodes reject requests from its first
// write to its last, and every write is idempotent.
//
// Restore detects corruption only when it reads that far, so call Verify first.
func (s *Service) Restore(
	ctx context.Context, actor auth.Principal, input io.Reader, options RestoreOptions,
) (RestoreResult, control.Outcome, error) {
	if err := actor.RequireAdmin("restore a backup"); err != nil {
		return RestoreResult{}, control.Outcome{}, err
	}
	file, err := newFileReader(input)
	if err != nil {
		return RestoreResult{}, control.Outcome{}, err
	}
	// Check before locking too, so that a mistaken restore never blocks a service that is in use.
	if err := s.checkTarget(ctx, file.header.ID, options); err != nil {
		return RestoreResult{}, control.Outcome{}, err
	}
	lock, ctx, err := s.acquireLock(ctx, true)
	if err != nil {
		return RestoreResult{}, control.Outcome{}, err
	}
	job := &restoreJob{
		Service:      s,
		lock:         lock,
		file:         file,
		options:      options,
		oneTimeLinks: s.deps.NewOneTimeTracker(),
		eventVersion: time.Now().Unix(),
	}
	err = job.restoreBackup(ctx, actor)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return job.buildResult(), lock.release(ctx), err
}

// checkTarget rejects a cluster that is neither empty nor left by an interrupted run of the same restore.
func (s *Service) checkTarget(ctx context.Context, backupID string, options RestoreOptions) error {
	_, last, err := readState(ctx, s.deps.Store)
	switch {
	case err != nil:
		return err
	case last.BackupID == backupID && last.Done:
		return problem.New(problem.Conflict, "this service is not empty: this backup has already been restored into it")
	case last.BackupID == backupID && last != newRestoreState(backupID, options):
		return problem.New(problem.Conflict,
			"the interrupted restore had oneTimePastes=%[1]t and oneTimeLinks=%[2]t: "+
				"run it again with the same values (--one-time-pastes=%[1]t --one-time-links=%[2]t)",
			!last.OmitsOneTimePastes, !last.UsesUpOneTimeLinks)
	case last.BackupID == backupID:
		return nil
	case last.BackupID != "":
		return problem.New(problem.Conflict,
			"this service is not empty: it holds all or part of another backup, %s. %s",
			last.BackupID, emptyTargetAdvice)
	}
	return s.scanRows(ctx, func(rows []shard.Row) error {
		if slices.ContainsFunc(rows, isUserData) {
			return errNotEmpty
		}
		return nil
	})
}

// A restoreJob is one restore in progress.
type restoreJob struct {
	*Service
	lock            *maintenanceLock
	file            *fileReader
	options         RestoreOptions
	pasteIndexer    *paste.RestoreIndexer
	oneTimeFilter   paste.OneTimeFilter
	oneTimeLinks    *link.OneTimeTracker
	usedUpLinkCount int64
	// firstUnleasedID is the first ID that the source cluster had not leased when the backup began.
	firstUnleasedID keygen.ID
	// eventVersion makes restored audit events override this cluster's events with the same sequence number.
	eventVersion int64
}

func (j *restoreJob) buildResult() RestoreResult {
	return RestoreResult{
		Summary:              j.file.trailer.Summary,
		OmittedOneTimePastes: j.oneTimeFilter.OmittedCount,
		UsedUpOneTimeLinks:   j.usedUpLinkCount,
	}
}

func (j *restoreJob) restoreBackup(ctx context.Context, actor auth.Principal) error {
	if err := j.prepareTarget(ctx); err != nil {
		return err
	}
	if err := j.loadRows(ctx); err != nil {
		return err
	}
	if err := j.markOneTimeLinksUsed(ctx); err != nil {
		return err
	}
	for rows := range slices.Chunk(j.pasteIndexer.BuildUsageRows(), pageRowCount) {
		if err := j.insertRows(ctx, rows); err != nil {
			return err
		}
	}
	if _, err := keygen.AdvanceAllocator(ctx, j.deps.Store, j.file.trailer.AllocatorState); err != nil {
		return err
	}
	event := actor.NewEvent("backup.restore", j.file.trailer.ID, "", nil, j.buildResult())
	if err := j.deps.Audit.Record(ctx, event); err != nil {
		return err
	}
	return j.writeState(ctx, true)
}

// prepareTarget blocks requests until the restore is done, even if the lease expires,
// and gives this node the backup's key permutation secret, which indexing needs.
func (j *restoreJob) prepareTarget(ctx context.Context) (err error) {
	if err := j.checkTarget(ctx, j.file.header.ID, j.options); err != nil {
		return err
	}
	if err := j.writeState(ctx, false); err != nil {
		return err
	}
	j.firstUnleasedID, err = keygen.AdvanceAllocator(ctx, j.deps.Store, j.file.header.AllocatorState)
	if err != nil {
		return err
	}
	if err := j.deps.Keys.Reload(ctx); err != nil {
		return err
	}
	j.pasteIndexer, err = paste.NewRestoreIndexer(ctx, j.deps.Store, j.deps.Now())
	return err
}

func (j *restoreJob) writeState(ctx context.Context, done bool) error {
	state := newRestoreState(j.file.header.ID, j.options)
	state.Done = done
	value, err := json.Marshal(state)
	if err != nil {
		return err
	}
	if err := j.lock.renewLease(ctx); err != nil {
		return err
	}
	return j.overwriteRow(ctx, shard.Row{Key: stateKey, ClusteringKey: restoreClusteringKey, Value: value})
}

// markOneTimeLinksUsed runs after loadRows, so that no restored use record overwrites its writes.
func (j *restoreJob) markOneTimeLinksUsed(ctx context.Context) error {
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(maxParallelUseWrites)
	for _, subject := range j.oneTimeLinks.ListUnused() {
		if writeCtx.Err() != nil {
			break
		}
		j.usedUpLinkCount++
		writes.Go(func() error {
			return retryWithBackoff(writeCtx, func() error { return j.oneTimeLinks.MarkUsed(writeCtx, subject) })
		})
	}
	return cmp.Or(writes.Wait(), context.Cause(ctx))
}
