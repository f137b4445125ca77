package cleanup

import (
	"context"
	"time"

	"terse/shard"
)

// A Rebuilder makes the task rows that a restore inserts in bulk. It does not check
// seals afterwards, so no sweeper may run until the rows are stored.
type Rebuilder struct{ queue *Queue }

// NewRebuilder creates every partition's cursor, because one that was created later
// would start past the rebuilt tasks.
func NewRebuilder(ctx context.Context, store shard.Store, now time.Time) (Rebuilder, error) {
	queue := NewQueue(store, func(string) bool { return true }, func() time.Time { return now })
	for _, p := range queue.partitions {
		if err := p.refreshSeal(ctx); err != nil {
			return Rebuilder{}, err
		}
	}
	return Rebuilder{queue}, nil
}

// BuildRow returns the row of task. taskID must be unique among tasks.
func (r Rebuilder) BuildRow(taskID string, task Task) shard.Row {
	p := r.queue.getPartition(task.Affinity)
	return shard.Row{Key: p.getSlotKey(p.chooseSlot(task.Due)), ClusteringKey: taskID, Value: task.Payload}
}
