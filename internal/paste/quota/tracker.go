package quota

import (
	"context"
	"time"

	"github.com/maypok86/otter/v2"

	"terse/internal/localcache"
	"terse/internal/paste/cleanup"
	"terse/internal/problem"
	"terse/internal/units"
	"terse/internal/wire"
	"terse/shard"
)

const (
	// MinCharge is the least that a paste counts against a quota: about the size of its rows without the text.
	MinCharge = 256
	// maxOwnerBatchers bounds memory. Evicting a batcher costs its owner one more check task.
	maxOwnerBatchers = 10_000

	// Among inserts of one entry the highest row version wins, so Resize overrides Reserve.
	reservedVersion = 1
	resizedVersion  = 2
)

// Dependencies are the inputs of NewTracker.
type Dependencies struct {
	Store shard.Store
	// EnqueueCheck enqueues a task that checks page's entries from the cleanup slot
	// of createdAt, and releases those whose create did not finish.
	EnqueueCheck func(ctx context.Context, page Page, createdAt time.Time) (cleanup.Location, error)
	Now          func() time.Time
	// Failpoint is called between commit steps, for tests to crash or pause there.
	Failpoint func(name string)
}

// A Tracker is one node's access to the usage trees. Any number of them may share a store.
type Tracker struct {
	dependencies Dependencies
	tree         usageTree
	batchers     localcache.Cache[string, *ownerBatcher]
}

// NewTracker returns a Tracker.
func NewTracker(dependencies Dependencies) *Tracker {
	return &Tracker{
		dependencies: dependencies,
		tree:         usageTree{dependencies.Store},
		batchers:     otter.Must(&otter.Options[string, *ownerBatcher]{MaximumSize: maxOwnerBatchers}),
	}
}

// An Entry is one paste in a usage tree.
type Entry struct {
	Page      Page
	CreatedAt int64 // Unix nanoseconds
	PasteID   string
	Size      int64
}

func (e *Entry) getKey() string { return EncodeEntryKey(e.CreatedAt, e.PasteID) }

func (e *Entry) getCharge() int64 { return max(e.Size, MinCharge) }

func (e *Entry) buildRow(version int64) shard.Row {
	return shard.Row{
		Key:           e.Page.getKey(),
		ClusteringKey: e.getKey(),
		Value:         wire.AppendInt(nil, e.getCharge()),
		Version:       version,
	}
}

// A Reservation requests space for one paste. The caller sets Page.Owner, PasteID,
// Size and Quota. Reserve sets the other fields.
type Reservation struct {
	Entry
	// Quota is the owner's limit, or 0 for none.
	Quota units.Size
	// CheckTask is the location of the task that will check the entry.
	CheckTask cleanup.Location

	isRejected     bool
	availableBytes int64 // Quota minus the usage before this reservation
}

// CheckSize rejects a size that did not fit the quota when r was reserved. It makes
// no store call, so an upload can stop early. Resize makes the final decision.
func (r *Reservation) CheckSize(size int64) error {
	if r.Quota > 0 && size > r.availableBytes {
		return r.newQuotaError()
	}
	return nil
}

func (r *Reservation) exceedsQuota(usedBytes int64) bool {
	return r.Quota > 0 && usedBytes > int64(r.Quota)
}

func (r *Reservation) newQuotaError() error {
	return problem.New(problem.Forbidden,
		"this paste would take its owner past their %s of paste storage: "+
			"delete some, or ask an admin to raise the owner's limit", r.Quota)
}

// Reserve inserts r's entry, or returns a Forbidden problem if it exceeds r.Quota.
// If the caller then crashes, the task at r.CheckTask releases the entry.
func (t *Tracker) Reserve(r *Reservation) error {
	if err := t.getBatcher(r.Page.Owner).reservations.Submit(r); err != nil {
		return err
	}
	if r.isRejected {
		return r.newQuotaError()
	}
	return nil
}

// Resize replaces the estimated size of a reserved entry. It may be called once.
// If size exceeds the quota it returns a Forbidden problem, and the entry remains.
func (t *Tracker) Resize(ctx context.Context, r *Reservation, size int64) error {
	r.Size = size
	if err := t.tree.store.Insert(ctx, r.buildRow(resizedVersion)); err != nil {
		return err
	}
	if err := t.getBatcher(r.Page.Owner).recomputeIfClosed(ctx, r.Page); err != nil {
		return err
	}
	if r.Quota <= 0 {
		return nil
	}
	usedBytes, err := t.GetUsedBytes(ctx, r.Page.Owner)
	if err == nil && r.exceedsQuota(usedBytes) {
		return r.newQuotaError()
	}
	return err
}

// Release deletes entries from page, and updates the owner's totals.
func (t *Tracker) Release(ctx context.Context, page Page, entryKeys ...string) error {
	if err := t.tree.store.Delete(ctx, page.getKey(), entryKeys...); err != nil {
		return err
	}
	return t.getBatcher(page.Owner).pageCloses.Submit(page.Index)
}

// GetUsedBytes returns the bytes that count against owner's quota.
func (t *Tracker) GetUsedBytes(ctx context.Context, owner string) (int64, error) {
	usage, err := t.tree.loadUsage(ctx, owner)
	return usage.usedBytes, err
}

func (t *Tracker) getBatcher(owner string) *ownerBatcher {
	batcher, _ := t.batchers.ComputeIfAbsent(owner, func() (*ownerBatcher, bool) {
		return newOwnerBatcher(t, owner), false
	})
	return batcher
}
