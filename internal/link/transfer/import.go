package transfer

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"terse/internal/auth"
	"terse/internal/link"
	"terse/internal/link/internal/record"
	"terse/internal/problem"
	"terse/shard"
	"terse/shard/control"
)

const (
	// importWorkerCount is how many swaps of a batch run concurrently, and so share the store's syncs.
	importWorkerCount = 128
	// maxRandomGeneration makes a collision of two random generations negligible.
	maxRandomGeneration = 1 << 31
)

// An ImportMode selects what Import does with its entries.
type ImportMode struct {
	// Update lets an entry change an existing link of the same owner.
	Update bool `json:"update,omitzero"`
	// DryRun returns the results without writing anything.
	DryRun bool `json:"dryRun,omitzero"`
	// Verify only checks that a visit would get the response that each entry specifies.
	Verify bool `json:"verify,omitzero"`
}

func (m ImportMode) isReadOnly() bool { return m.DryRun || m.Verify }

// An importBatch is the state of one call of Import.
//
// No progress is stored: each entry is compared with its stored record, and click
// totals are set instead of added, so any batch can be repeated. A new link costs
// one compare-and-swap on an absent row, and no read.
type importBatch struct {
	*Service
	principal auth.Principal
	mode      ImportMode
	now       time.Time
	// passwordCheckMu limits the batch to one slot of the hashing queue, which visitors share.
	passwordCheckMu sync.Mutex
	// limitedIdentities are those of the batch's keyless entries with a click limit.
	limitedIdentities map[keylessIdentity]bool
}

// An importItem is the state of one entry.
type importItem struct {
	// Named is the link that the entry creates if its key is free.
	record.Named
	domain         string
	entry          *Entry
	result         *ImportResult
	updatePosition control.Position // of the cache invalidation, if the link was updated
	identity       keylessIdentity  // set only for a keyless entry
}

func (item *importItem) isDone() bool { return item.result.Status != "" || item.result.Err != nil }

// newKeyConflict returns the error "the key K <predicate>".
func (item *importItem) newKeyConflict(predicate string) error {
	return problem.New(problem.Conflict, "the key %q %s", item.Name.Key(), predicate).WithField("key")
}

// Import stores links that were created elsewhere, and returns one result for each
// entry, in order. It never replaces another link.
func (s *Service) Import(
	ctx context.Context, principal auth.Principal, entries []Entry, mode ImportMode,
) ([]ImportResult, error) {
	b := &importBatch{
		Service:           s,
		principal:         principal,
		mode:              mode,
		now:               s.deps.Now().Truncate(time.Millisecond),
		limitedIdentities: map[keylessIdentity]bool{},
	}
	if err := b.admitEntries(ctx, len(entries)); err != nil {
		return nil, err
	}
	results := make([]ImportResult, len(entries))
	items := make([]importItem, len(entries))
	for i := range items {
		items[i].entry = &entries[i]
		items[i].result = &results[i]
		results[i].Err = b.prepareItem(ctx, &items[i])
	}
	if err := b.insertItems(ctx, b.selectNewItems(ctx, items)); err != nil {
		return nil, err
	}
	return results, b.awaitUpdates(ctx, items)
}

func (b *importBatch) admitEntries(ctx context.Context, entryCount int) error {
	switch {
	case entryCount > link.MaxBatchSize:
		return link.ErrBatchTooLarge
	case b.mode.Verify && (b.mode.Update || b.mode.DryRun):
		return problem.NewFieldError("verify", "verify cannot be combined with update or dryRun")
	case b.mode.isReadOnly():
		return b.principal.RequireUser("import links")
	}
	return b.deps.Owners.AdmitLinks(ctx, b.principal, entryCount)
}

// selectNewItems returns the items to insert, and completes all others.
func (b *importBatch) selectNewItems(ctx context.Context, items []importItem) []*importItem {
	var newItems, itemsToRead []*importItem
	for i := range items {
		item := &items[i]
		switch {
		case item.isDone():
		case b.needsRead(item):
			itemsToRead = append(itemsToRead, item)
		default:
			newItems = append(newItems, item)
		}
	}
	if len(newItems) > 0 && b.isProbableRerun(ctx, newItems[0]) {
		itemsToRead = append(itemsToRead, newItems...)
		newItems = nil
	}
	processItems(ctx, itemsToRead, b.compareWithStore)
	for _, item := range itemsToRead {
		if !item.isDone() {
			newItems = append(newItems, item)
		}
	}
	return newItems
}

// processItems calls process for each item and stores its error. It uses a worker pool,
// because a new goroutine for each item would have to grow its stack.
func processItems(ctx context.Context, items []*importItem, process func(context.Context, *importItem) error) {
	var claimedCount atomic.Int64
	var workers sync.WaitGroup
	for range min(len(items), importWorkerCount) {
		workers.Go(func() {
			for {
				index := int(claimedCount.Add(1)) - 1
				if index >= len(items) {
					return
				}
				items[index].result.Err = process(ctx, items[index])
			}
		})
	}
	workers.Wait()
}

// needsRead reports whether anything besides the insert depends on the link being new.
func (b *importBatch) needsRead(item *importItem) bool {
	if b.mode.isReadOnly() || b.mode.Update || item.Name == "" || item.entry.getUseCount() > 0 {
		return true
	}
	_, isGeneratable := b.deps.Keys.ParseKey(item.Name.Key())
	return isGeneratable
}

// isProbableRerun samples one item to detect a repeated batch. Reads then cost less
// than failed transactions, and leave no unused postings in the index.
func (b *importBatch) isProbableRerun(ctx context.Context, sample *importItem) bool {
	row, err := b.records.GetRow(ctx, sample.Name)
	return err == nil && row.Exists()
}

// compareWithStore completes item, unless it is new and must be inserted.
func (b *importBatch) compareWithStore(ctx context.Context, item *importItem) (err error) {
	if item.Name == "" {
		if err := b.assignKey(ctx, item); err != nil {
			return err
		}
	}
	var row shard.Row
	if item.Name != "" {
		row, err = b.records.GetRow(ctx, item.Name)
		if err != nil {
			return err
		}
	}
	switch {
	case b.mode.Verify:
		return b.verifyItem(ctx, item, row)
	case row.Exists():
		return b.reconcileItem(ctx, item, row)
	case b.mode.DryRun:
		item.result.Status = Created
		return nil
	}
	return b.prepareInsert(ctx, item)
}

// prepareInsert makes the writes that must precede the record: the key's reservation and the use count.
func (b *importBatch) prepareInsert(ctx context.Context, item *importItem) error {
	if item.entry.Key != "" {
		isReserved, err := b.records.ReserveKey(ctx, item.Name)
		if err != nil {
			return err
		}
		if !isReserved {
			return item.newKeyConflict("is one that this service generates itself, and may already have been issued")
		}
	}
	useCount := item.entry.getUseCount()
	if useCount > 0 {
		// With a random generation, the use count cannot apply to another link that takes the key first.
		item.Generation = 1 + rand.Int64N(maxRandomGeneration)
	}
	return b.records.RaiseUseCount(ctx, item.FormatSubject(item.Name), useCount, b.deps.Now())
}

func (b *importBatch) insertItems(ctx context.Context, items []*importItem) error {
	links := make([]*record.Named, len(items))
	for i, item := range items {
		links[i] = &item.Named
	}
	if err := b.links.IndexNewRecords(links); err != nil {
		return err
	}
	processItems(ctx, items, b.insertItem)
	return nil
}

func (b *importBatch) insertItem(ctx context.Context, item *importItem) error {
	err := b.records.InsertIfAbsent(ctx, item.Name, &item.Record)
	if errors.Is(err, shard.ErrConflict) {
		row, err := b.records.GetRow(ctx, item.Name)
		if err != nil {
			return err
		}
		return b.reconcileItem(ctx, item, row)
	}
	if err != nil {
		return err
	}
	return b.completeItem(ctx, item, &item.Record, Created)
}

// completeItem sets the result of an item whose link is stored.
func (b *importBatch) completeItem(
	ctx context.Context, item *importItem, stored *record.Record, status ImportStatus,
) error {
	if item.entry.Key == "" {
		if err := b.describeKeyless(ctx, item, stored); err != nil {
			return err
		}
	}
	item.result.Status = status
	return nil
}

// awaitUpdates awaits one barrier for the whole batch. It does so even if no link changed,
// because an earlier attempt may have made the changes and failed before its barrier.
func (b *importBatch) awaitUpdates(ctx context.Context, items []importItem) error {
	if !b.mode.Update || b.mode.isReadOnly() {
		return nil
	}
	if err := b.deps.Control.Sync(ctx); err != nil {
		return err
	}
	position := b.deps.Control.Position()
	for i := range items {
		position = max(position, items[i].updatePosition)
	}
	outcome := b.deps.Control.AwaitBarrier(ctx, position)
	if outcome.IsConfirmed() {
		return nil
	}
	for i := range items {
		if result := items[i].result; result.Status == Updated || result.Status == Unchanged {
			result.StaleUntil = outcome.StaleUntil
		}
	}
	return nil
}
