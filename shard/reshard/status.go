package reshard

import (
	"cmp"
	"context"
	"math"
	"time"

	"terse/shard/cluster"
	"terse/shard/control"
	"terse/shard/ring"
)

// Status is the cluster as one node sees it.
type Status struct {
	Cluster string           `json:"cluster"`
	Epoch   uint64           `json:"epoch"`
	Shards  []ShardStatus    `json:"shards"`
	Move    *Progress        `json:"move,omitzero"`
	Nodes   []control.Member `json:"nodes"`
	// Problem is the error from reading the control shard. If it is set, the other
	// fields are this node's last known state.
	Problem string `json:"problem,omitempty"`
}

// ShardStatus describes one shard.
type ShardStatus struct {
	Name       string  `json:"name"`
	Location   string  `json:"location"`
	Control    bool    `json:"control"`
	Partitions int     `json:"partitions"`
	Share      float64 `json:"share"`
	// Target is the partition count after the move. Without a move it equals Partitions.
	Target    int     `json:"target"`
	Up        bool    `json:"up"`
	LatencyMs float64 `json:"latencyMs"`
	Problem   string  `json:"problem,omitempty"`
}

// Progress describes the move in progress.
type Progress struct {
	Phase   ring.Phase `json:"phase"`
	Started time.Time  `json:"started"`
	// WorkerNode is the name of the worker node.
	WorkerNode string `json:"mover"`
	// Rows is the number of rows that this phase has processed, out of about Total.
	// Total is 0 until the Announce phase has counted them.
	Rows  int64 `json:"rows"`
	Total int64 `json:"total"`
	// Rate is the recent throughput in rows per second, and Limit is the rate limit (0 for none).
	Rate  int `json:"rate"`
	Limit int `json:"limit"`
	// SecondsLeft covers this phase and the later ones. It is 0 if unknown.
	SecondsLeft int64 `json:"secondsLeft"`
	// WaitReason is the reason that the move is blocked, if it is.
	WaitReason  string `json:"waiting,omitempty"`
	Cancellable bool   `json:"cancellable"`
}

// GetStatus reports on the shards, the move and the nodes. It works during outages too.
func (rs *Resharder) GetStatus(ctx context.Context) Status {
	_, ringErr := rs.store.RefreshRing(ctx)
	r := rs.store.Ring()
	status := Status{Cluster: r.Cluster, Epoch: r.Epoch, Shards: rs.listShardStatuses(r)}
	var membersErr, moveErr error
	status.Nodes, membersErr = rs.node.ListMembers(ctx)
	if r.Move != nil {
		status.Move, moveErr = rs.getProgress(ctx, r)
	}
	if err := cmp.Or(ringErr, membersErr, moveErr); err != nil {
		status.Problem = err.Error()
	}
	return status
}

func (rs *Resharder) listShardStatuses(r *ring.Ring) (shards []ShardStatus) {
	counts := r.Table.CountPartitions()
	targets := counts
	if r.Move != nil {
		targets = r.Move.Target.CountPartitions()
	}
	for _, name := range r.ShardNames() {
		member, _ := r.FindMember(name)
		health := rs.store.GetHealth(name)
		status := ShardStatus{
			Name:       name,
			Location:   cluster.DescribeLocation(rs.store.ResolveSpec(member.Spec)),
			Control:    name == r.ControlShard(),
			Partitions: counts[name],
			Share:      float64(counts[name]) / ring.PartitionCount,
			Target:     targets[name],
			Up:         health.Err == nil,
			LatencyMs:  float64(health.Latency.Microseconds()) / 1000,
		}
		if health.Err != nil {
			status.Problem = health.Err.Error()
		}
		shards = append(shards, status)
	}
	return shards
}

// remainingScanCounts is the number of scans of the sources that follow each phase's own.
var remainingScanCounts = map[ring.Phase]int64{ring.Copy: 2, ring.Verify: 1}

func (rs *Resharder) getProgress(ctx context.Context, r *ring.Ring) (*Progress, error) {
	c, checkpointErr := rs.loadCheckpoint(ctx, r)
	limit, rateErr := rs.loadRate(ctx, r)
	c = c.forPhase(r.Move.Phase)
	report := &Progress{
		Phase:       r.Move.Phase,
		Started:     r.Move.Started,
		WorkerNode:  c.WorkerNode,
		Rows:        c.ProcessedRows,
		Rate:        int(c.RowsPerSecond),
		Limit:       limit,
		WaitReason:  c.WaitReason,
		Cancellable: rs.isCancellable(r),
	}
	if c.Phase != ring.Announce {
		report.Total = max(c.TotalRows, c.ProcessedRows)
		remainingRows := report.Total*(1+remainingScanCounts[c.Phase]) - c.ProcessedRows
		if c.RowsPerSecond >= 1 && c.WaitReason == "" {
			report.SecondsLeft = int64(math.Ceil(float64(remainingRows) / c.RowsPerSecond))
		}
	}
	return report, cmp.Or(checkpointErr, rateErr)
}
