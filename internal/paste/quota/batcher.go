package quota

import (
	"context"
	"slices"
	"time"

	"terse/internal/batch"
	"terse/internal/paste/cleanup"
	"terse/shard"
)

const (
	// flushTimeout bounds a batch, which serves several requests and so has no request's context.
	flushTimeout = 10 * time.Second
	// maxReservationBatchSize bounds how far one node's batch can overfill a page.
	maxReservationBatchSize = EntriesPerPage / 2
	// maxCloseBatchSize keeps a batch of page closes, which run in sequence, within flushTimeout.
	maxCloseBatchSize = 64
)

// An ownerBatcher batches one owner's updates on this node. Concurrent reservations
// share one insert, and the reservations of one page and cleanup slot share a check task.
//
// Each node inserts its entries and then reads those of all nodes, so two nodes
// cannot both reserve the last bytes of a quota.
type ownerBatcher struct {
	tracker      *Tracker
	owner        string
	reservations *batch.Batcher[*Reservation]
	pageCloses   *batch.Batcher[int64]
	// lastCheck is accessed only by reserveBatch, which does not run concurrently.
	lastCheck checkTask
}

// A checkTask covers the entries of one page that were created in one cleanup slot.
type checkTask struct {
	location               cleanup.Location
	pageIndex, createdSlot int64
}

func newOwnerBatcher(tracker *Tracker, owner string) *ownerBatcher {
	b := &ownerBatcher{tracker: tracker, owner: owner}
	b.reservations = batch.New(1, maxReservationBatchSize, b.reserveBatch)
	b.pageCloses = batch.New(1, maxCloseBatchSize, b.closePages)
	return b
}

func (b *ownerBatcher) closePages(indexes []int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	slices.Sort(indexes)
	for _, index := range slices.Compact(indexes) {
		if err := b.tracker.tree.closePage(ctx, Page{b.owner, index}); err != nil {
			return err
		}
	}
	return nil
}

func (b *ownerBatcher) reserveBatch(reservations []*Reservation) error {
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	usage, err := b.prepareCurrentPage(ctx)
	if err != nil {
		return err
	}
	page := Page{b.owner, usage.currentPage}
	now := b.tracker.dependencies.Now()
	var rows []shard.Row
	hasQuota := false
	for _, r := range reservations {
		r.isRejected = r.exceedsQuota(usage.usedBytes + r.getCharge())
		if r.isRejected {
			continue
		}
		r.Page = page
		r.CreatedAt = now.UnixNano()
		r.availableBytes = int64(r.Quota) - usage.usedBytes
		usage.usedBytes += r.getCharge()
		rows = append(rows, r.buildRow(reservedVersion))
		hasQuota = hasQuota || r.Quota > 0
	}
	if len(rows) == 0 {
		return nil
	}
	if err := b.insertEntries(ctx, page, now, rows); err != nil {
		return err
	}
	for _, r := range reservations {
		r.CheckTask = b.lastCheck.location
	}
	if err := b.recomputeIfClosed(ctx, page); err != nil || !hasQuota {
		return err
	}
	return b.rollBackExcess(ctx, page, reservations)
}

// prepareCurrentPage closes a page that is full or was left partly closed, and returns the usage after that.
func (b *ownerBatcher) prepareCurrentPage(ctx context.Context) (ownerUsage, error) {
	usage, err := b.tracker.tree.loadUsage(ctx, b.owner)
	if err != nil || usage.firstOpenPage == usage.currentPage && !usage.isCurrentPageFull {
		return usage, err
	}
	indexes := []int64{usage.firstOpenPage}
	if usage.isCurrentPageFull {
		indexes = append(indexes, usage.currentPage)
	}
	if err := b.pageCloses.Submit(indexes...); err != nil {
		return ownerUsage{}, err
	}
	return b.tracker.tree.loadUsage(ctx, b.owner)
}

// insertEntries inserts rows after enqueueing a check task for them, and enqueues
// another if that task may have run before the insert.
func (b *ownerBatcher) insertEntries(ctx context.Context, page Page, now time.Time, rows []shard.Row) error {
	isCovered := b.lastCheck.pageIndex == page.Index && b.lastCheck.createdSlot == cleanup.GetSlot(now)
	if !isCovered || !b.lastCheck.location.IsLikelyUnsealed() {
		if err := b.enqueueCheck(ctx, page, now); err != nil {
			return err
		}
	}
	b.tracker.dependencies.Failpoint("check enqueued")
	if err := b.tracker.tree.store.Insert(ctx, rows...); err != nil {
		return err
	}
	isUnsealed, err := b.lastCheck.location.CheckUnsealed()
	if isUnsealed || err != nil {
		return err
	}
	return b.enqueueCheck(ctx, page, now)
}

func (b *ownerBatcher) enqueueCheck(ctx context.Context, page Page, now time.Time) error {
	location, err := b.tracker.dependencies.EnqueueCheck(ctx, page, now)
	if err == nil {
		b.lastCheck = checkTask{location: location, pageIndex: page.Index, createdSlot: cleanup.GetSlot(now)}
	}
	return err
}

// recomputeIfClosed must follow every insert into page. See usageTree.closePage.
func (b *ownerBatcher) recomputeIfClosed(ctx context.Context, page Page) error {
	root, err := b.tracker.tree.loadRoot(ctx, b.owner)
	if err != nil || root.currentPage == page.Index {
		return err
	}
	return b.pageCloses.Submit(page.Index)
}

// rollBackExcess rereads the usage, and rejects and releases the newest
// reservations for which another node has concurrently taken the space.
func (b *ownerBatcher) rollBackExcess(ctx context.Context, page Page, reservations []*Reservation) error {
	usedBytes, err := b.tracker.GetUsedBytes(ctx, b.owner)
	if err != nil {
		return err
	}
	var entryKeys []string
	for _, r := range slices.Backward(reservations) {
		if !r.isRejected && r.exceedsQuota(usedBytes) {
			r.isRejected = true
			usedBytes -= r.getCharge()
			entryKeys = append(entryKeys, r.getKey())
		}
	}
	if len(entryKeys) == 0 {
		return nil
	}
	return b.tracker.Release(ctx, page, entryKeys...)
}
