package reshard

import (
	"context"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"

	"terse/shard"
	"terse/shard/ring"
)

const (
	checkpointClusteringKey = "progress"
	rateClusteringKey       = "rate"
)

// getMoveKey returns the key of the move's rows. It includes the cluster ID, so
// that a restored backup cannot supply the cursors of another cluster's move.
func getMoveKey(r *ring.Ring) string {
	return fmt.Sprintf("%smove/%s/%d", shard.ControlPrefix, r.Cluster, r.Move.ID)
}

// A checkpoint is the stored progress of a phase. Losing it only repeats work.
type checkpoint struct {
	Phase         ring.Phase           `json:"phase"`
	WorkerNode    string               `json:"mover"`
	WaitReason    string               `json:"waiting,omitempty"`
	Sources       map[string]scanState `json:"sources,omitempty"`
	ProcessedRows int64                `json:"done"`
	TotalRows     int64                `json:"total"`
	RowsPerSecond float64              `json:"speed"`

	rowVersion int64
}

// A scanState is the progress of one source shard. Every row before Cursor has been processed.
type scanState struct {
	Cursor   []byte `json:"cursor,omitempty"`
	Finished bool   `json:"finished,omitzero"`
}

// forPhase returns c if it belongs to phase, and otherwise the initial checkpoint of phase.
func (c checkpoint) forPhase(phase ring.Phase) checkpoint {
	if phase == ring.Prepare {
		phase = ring.Announce // so that an aborted Prepare does not repeat the count
	}
	if c.Phase == phase {
		return c
	}
	if c.Phase == ring.Announce {
		c.TotalRows = c.ProcessedRows
	}
	return checkpoint{Phase: phase, WorkerNode: c.WorkerNode, TotalRows: c.TotalRows, rowVersion: c.rowVersion}
}

func (rs *Resharder) loadCheckpoint(ctx context.Context, r *ring.Ring) (c checkpoint, err error) {
	row, err := rs.store.Get(ctx, getMoveKey(r), checkpointClusteringKey)
	if err == nil && row.Exists() {
		err = json.Unmarshal(row.Value, &c)
	}
	c.rowVersion = row.Version
	return c, err
}

func (rs *Resharder) storeCheckpoint(ctx context.Context, r *ring.Ring, c checkpoint) error {
	value, err := json.Marshal(c)
	if err != nil {
		return err
	}
	rs.latestCheckpoint.Store(&c)
	return rs.store.CompareAndSwap(ctx, shard.Row{
		Key:           getMoveKey(r),
		ClusteringKey: checkpointClusteringKey,
		Value:         value,
		Version:       c.rowVersion,
	})
}

func (rs *Resharder) loadRate(ctx context.Context, r *ring.Ring) (int, error) {
	row, err := rs.store.Get(ctx, getMoveKey(r), rateClusteringKey)
	if err != nil || !row.Exists() {
		return DefaultRate, err
	}
	return strconv.Atoi(string(row.Value))
}

// storeRate does nothing if rate is nil.
func (rs *Resharder) storeRate(ctx context.Context, r *ring.Ring, rate *int) error {
	if rate == nil {
		return nil
	}
	_, err := shard.Update(ctx, rs.store, getMoveKey(r), rateClusteringKey, func(row *shard.Row) error {
		row.Value = strconv.AppendInt(nil, int64(*rate), 10)
		return nil
	})
	return err
}
