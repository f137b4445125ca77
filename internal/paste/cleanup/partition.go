package cleanup

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"terse/internal/batch"
	"terse/internal/wire"
	"terse/shard"
)

const (
	// refreshTimeout bounds a cursor read, which serves several requests and so has no request's context.
	refreshTimeout = 10 * time.Second
	// maxRefreshBatchSize callers share one cursor read. Further callers wait for the next.
	maxRefreshBatchSize = 1024
)

// A cursor records how far a partition has been swept. It advances one slot at a
// time, so no outage skips a slot, and no sweep rereads the tombstones of deleted tasks.
type cursor struct {
	firstUnsealedSlot int64  // no sweeper has started to read this slot or a later one
	nextSlot          int64  // the slot in which the sweep resumes
	nextTaskID        string // the clustering key at which it resumes
	// leaseExpiresAt, in Unix milliseconds, keeps other sweepers from duplicating
	// work. Correctness does not depend on it.
	leaseExpiresAt int64
}

func (c cursor) encode() []byte {
	value := wire.AppendInt(nil, c.firstUnsealedSlot)
	value = wire.AppendInt(value, c.nextSlot)
	value = wire.AppendBytes(value, c.nextTaskID)
	return wire.AppendInt(value, c.leaseExpiresAt)
}

func decodeCursor(value []byte) (cursor, error) {
	fields := wire.NewReader(value)
	c := cursor{
		firstUnsealedSlot: fields.Int(),
		nextSlot:          fields.Int(),
		nextTaskID:        fields.Text(),
		leaseExpiresAt:    fields.Int(),
	}
	return c, fields.Err()
}

func (c cursor) isAheadOf(other cursor) bool {
	return c.nextSlot > other.nextSlot || c.nextSlot == other.nextSlot && c.nextTaskID > other.nextTaskID
}

type partition struct {
	store     shard.Store
	isHealthy func(key string) bool
	now       func() time.Time
	cursorKey string
	// firstUnsealedSlot and nextSlot are from the cursor as this node last read it.
	firstUnsealedSlot, nextSlot atomic.Int64
	// refreshes runs one refreshSeal at a time, so an older seal never overwrites a newer one.
	refreshes *batch.Batcher[struct{}]
}

func newPartition(store shard.Store, isHealthy func(key string) bool, now func() time.Time, index int) *partition {
	p := &partition{store: store, isHealthy: isHealthy, now: now, cursorKey: keyPrefix + strconv.Itoa(index)}
	p.refreshes = batch.New(1, maxRefreshBatchSize, func([]struct{}) error {
		ctx, cancel := context.WithTimeout(context.Background(), refreshTimeout)
		defer cancel()
		return p.refreshSeal(ctx)
	})
	return p
}

func (p *partition) getSlotKey(slot int64) string {
	return p.cursorKey + "/" + strconv.FormatInt(slot, 10)
}

// chooseSlot returns a slot that starts after due and is not known to be sealed.
func (p *partition) chooseSlot(due time.Time) int64 {
	slot := GetSlot(due) + 1
	if firstUnsealed := p.firstUnsealedSlot.Load(); slot < firstUnsealed {
		return firstUnsealed + 1 // firstUnsealed itself may be about to be sealed
	}
	return slot
}

// refreshSeal updates p.firstUnsealedSlot from the cursor, which it creates if there is none.
func (p *partition) refreshSeal(ctx context.Context) error {
	current, err := p.updateCursor(ctx, func(*cursor) bool { return false })
	if err == nil {
		p.firstUnsealedSlot.Store(current.firstUnsealedSlot)
	}
	return err
}

// updateCursor stores the cursor if edit reports a change, or if there was no cursor.
func (p *partition) updateCursor(ctx context.Context, edit func(*cursor) (changed bool)) (cursor, error) {
	var current cursor
	_, err := shard.Update(ctx, p.store, p.cursorKey, "", func(row *shard.Row) (err error) {
		current, err = decodeCursor(row.Value)
		if err != nil {
			return err
		}
		if !row.Exists() {
			current.nextSlot = GetSlot(p.now()) + 1
			current.firstUnsealedSlot = current.nextSlot
		}
		changed := edit(&current)
		if !changed && row.Exists() {
			return shard.ErrUnchanged
		}
		row.Value = current.encode()
		return nil
	})
	if err == nil {
		p.nextSlot.Store(current.nextSlot)
	}
	return current, err
}
