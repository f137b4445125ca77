// Package cleanup is a durable queue of delayed tasks on a shard.Store.
//
// The queue has PartitionCount partitions. Each has one store key of tasks per
// time slot, and a cursor row that records how far it has been swept. A task runs
// at least once, so its handler must be idempotent.
//
// A sweeper seals a slot and then reads it. A writer inserts a task and then
// reads the seal. So either the sweeper sees the task, or the writer sees the seal
// and enqueues the task again in a later slot, whatever their delays and clocks.
package cleanup

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"terse/shard"
)

const (
	// PartitionCount spreads tasks over shards. It is part of the stored format.
	PartitionCount = 8
	// SlotDuration is the resolution of due times. It is part of the stored format.
	SlotDuration = time.Minute

	keyPrefix = "pq/"
	// taskIDLength base32 characters hold 80 random bits, so IDs in a slot do not collide.
	taskIDLength = 16
)

// GetSlot returns the number of the slot that contains t.
func GetSlot(t time.Time) int64 { return t.UnixNano() / int64(SlotDuration) }

// GetSlotStart returns the time at which slot starts.
func GetSlotStart(slot int64) time.Time { return time.Unix(0, slot*int64(SlotDuration)) }

// IsQueueKey reports whether a store key holds tasks or a cursor.
func IsQueueKey(key string) bool { return strings.HasPrefix(key, keyPrefix) }

// A Task is work for a Handler.
type Task struct {
	// Affinity modulo PartitionCount is the preferred partition.
	Affinity uint64
	Payload  []byte
	// Due is the earliest time to run the task. It runs in a slot that starts after Due.
	Due time.Time
}

// A Queue is one node's access to the queue. Any number of them may share a store.
type Queue struct {
	now        func() time.Time
	partitions [PartitionCount]*partition
}

// NewQueue returns a Queue. isHealthy reports whether the shard of a store key is available.
func NewQueue(store shard.Store, isHealthy func(key string) bool, now func() time.Time) *Queue {
	q := &Queue{now: now}
	for index := range q.partitions {
		q.partitions[index] = newPartition(store, isHealthy, now, index)
	}
	return q
}

// Enqueue stores task in the first partition, from the preferred one, whose shards
// are healthy. If there is none, it tries the preferred partition.
func (q *Queue) Enqueue(ctx context.Context, task Task) (Location, error) {
	for offset := range uint64(PartitionCount) {
		p := q.getPartition(task.Affinity + offset)
		if p.isHealthy(p.cursorKey) && p.isHealthy(p.getSlotKey(p.chooseSlot(task.Due))) {
			return p.enqueue(ctx, task)
		}
	}
	return q.getPartition(task.Affinity).enqueue(ctx, task)
}

func (q *Queue) getPartition(affinity uint64) *partition {
	return q.partitions[affinity%PartitionCount]
}

func (p *partition) enqueue(ctx context.Context, task Task) (Location, error) {
	for {
		location := Location{partition: p, slot: p.chooseSlot(task.Due)}
		taskID := rand.Text()[:taskIDLength]
		row := shard.Row{Key: p.getSlotKey(location.slot), ClusteringKey: taskID, Value: task.Payload}
		if err := p.store.Insert(ctx, row); err != nil {
			return Location{}, err
		}
		isUnsealed, err := location.CheckUnsealed()
		if isUnsealed || err != nil {
			return location, err
		}
		if err := p.store.Delete(ctx, row.Key, row.ClusteringKey); err != nil {
			return Location{}, err
		}
	}
}

// GetLag returns how long the oldest unswept slot has been due, as this node last saw the cursors.
func (q *Queue) GetLag() time.Duration {
	var lag time.Duration
	for _, p := range q.partitions {
		if nextSlot := p.nextSlot.Load(); nextSlot > 0 {
			lag = max(lag, q.now().Sub(GetSlotStart(nextSlot)))
		}
	}
	return lag
}

// A Location is the partition and slot of an enqueued task.
type Location struct {
	partition *partition
	slot      int64
}

// CheckUnsealed reads the cursor, and reports whether no sweeper can have started
// on the task. If so, its handler will see every write that the caller has completed.
func (l Location) CheckUnsealed() (bool, error) {
	err := l.partition.refreshes.Submit(struct{}{})
	return l.slot >= l.partition.firstUnsealedSlot.Load(), err
}

// IsLikelyUnsealed predicts CheckUnsealed without a store call. It is false for the zero Location.
func (l Location) IsLikelyUnsealed() bool {
	p := l.partition
	return p != nil && l.slot >= p.firstUnsealedSlot.Load() && p.isHealthy(p.cursorKey)
}
