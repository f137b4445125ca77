package cassandra

import (
	"context"
	"errors"
	"sync/atomic"

	"terse/internal/concurrency"
	"terse/shard"
)

// partitionLocks serializes this node's lightweight transactions on each partition,
// because concurrent ones preempt each other's Paxos rounds.
//
// A compare-and-swap that is applied or conflicts leaves its row at a version
// other than the expected one. A caller that was already waiting when that
// transaction started, and expects the same version, has therefore conflicted at
// that instant, and needs no transaction of its own.
type partitionLocks struct {
	byKey *concurrency.Keyed[*partitionLock]
}

type partitionLock struct {
	mutex        *concurrency.Limiter
	startedCount atomic.Int64       // transactions started
	lastDecided  decidedTransaction // guarded by mutex
}

// A decidedTransaction is a compare-and-swap that was applied or conflicted.
type decidedTransaction struct {
	sequence        int64 // partitionLock.startedCount after it started
	clusteringKey   string
	expectedVersion int64
}

func newPartitionLocks() partitionLocks {
	return partitionLocks{byKey: concurrency.NewKeyed(func(string) *partitionLock {
		return &partitionLock{mutex: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1})}
	})}
}

// runTransaction calls transact under the lock of row's partition, unless by then
// it is certain to conflict.
func (l partitionLocks) runTransaction(ctx context.Context, row shard.Row, transact func() error) error {
	lock := l.byKey.Retain(row.Key)
	defer l.byKey.Release(row.Key)
	startedBeforeWait := lock.startedCount.Load()
	if err := lock.mutex.Acquire(ctx); err != nil {
		return wrapUnavailable(err)
	}
	defer lock.mutex.Release()

	last := lock.lastDecided
	hasSameCondition := last.clusteringKey == row.ClusteringKey && last.expectedVersion == row.Version
	if hasSameCondition && last.sequence > startedBeforeWait {
		return shard.ErrConflict
	}
	sequence := lock.startedCount.Add(1)
	err := transact()
	if err == nil || errors.Is(err, shard.ErrConflict) {
		lock.lastDecided = decidedTransaction{
			sequence:        sequence,
			clusteringKey:   row.ClusteringKey,
			expectedVersion: row.Version,
		}
	}
	return err
}
