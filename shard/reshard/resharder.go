// Package reshard moves a serving cluster from one list of shards to another.
//
// plan.go starts and cancels a move, worker.go elects the node that works on it,
// phases.go is the protocol, scan.go and rows.go transfer the rows, and status.go
// reports progress. Package cluster routes reads and writes during a move.
package reshard

import (
	"cmp"
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"terse/shard/cluster"
	"terse/shard/control"
	"terse/shard/ring"
)

// DefaultRate is the rate limit, in rows per second, of a move that was started without one.
const DefaultRate = 10_000

// Options configure a Resharder. All are optional.
type Options struct {
	// IsPaused keeps a move from starting or changing phase while it returns true.
	// It is called on whichever node is the worker.
	IsPaused func() bool
	Log      *slog.Logger
	Metrics  prometheus.Registerer
}

// A Resharder starts moves and works on them. Every node has one.
//
// The phase is stored in the ring, which changes by compare-and-swap, and all work
// within a phase is idempotent. So any node can take over at any time, and two
// concurrent workers only duplicate work.
type Resharder struct {
	store            *cluster.Store
	node             *control.Node
	isPaused         func() bool
	log              *slog.Logger
	processedRows    *prometheus.CounterVec
	wakeups          chan struct{}
	latestCheckpoint atomic.Pointer[checkpoint] // read by the metrics
}

// New returns the Resharder of a store that has joined node.
func New(store *cluster.Store, node *control.Node, options Options) *Resharder {
	rs := &Resharder{
		store:    store,
		node:     node,
		isPaused: options.IsPaused,
		log:      cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		wakeups:  make(chan struct{}, 1),
	}
	if rs.isPaused == nil {
		rs.isPaused = func() bool { return false }
	}
	rs.latestCheckpoint.Store(&checkpoint{})
	rs.registerMetrics(promauto.With(options.Metrics))
	return rs
}

func (rs *Resharder) registerMetrics(metrics promauto.Factory) {
	addGauge := func(name, help string, labels prometheus.Labels, getValue func() float64) {
		metrics.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, getValue)
	}
	rs.processedRows = metrics.NewCounterVec(prometheus.CounterOpts{
		Name: "terse_move_rows_total",
		Help: "Rows that this node has counted, copied, verified or cleared.",
	}, []string{"phase"})
	for _, phase := range ring.Phases {
		rs.processedRows.WithLabelValues(string(phase))
		addGauge("terse_move_phase", "Whether a move is in this phase.", prometheus.Labels{"phase": string(phase)},
			func() float64 { return boolToFloat(rs.store.Ring().Phase() == phase) })
	}
	addGauge("terse_move_phase_rows", "Rows that the current phase has processed.", nil,
		func() float64 { return float64(rs.latestCheckpoint.Load().ProcessedRows) })
	addGauge("terse_move_estimated_rows", "Estimated rows to process in each phase of the current move.", nil,
		func() float64 { return float64(rs.latestCheckpoint.Load().TotalRows) })
	addGauge("terse_move_waiting", "Whether the current move is blocked.", nil,
		func() float64 { return boolToFloat(rs.latestCheckpoint.Load().WaitReason != "") })
}

func boolToFloat(value bool) float64 {
	if value {
		return 1
	}
	return 0
}

// Run works on any move that has no other worker, until ctx ends.
// Every node calls it after its control.Node has started.
func (rs *Resharder) Run(ctx context.Context) {
	var observed checkpointObservation
	for ctx.Err() == nil {
		r := rs.store.Ring()
		if r.Move == nil {
			rs.latestCheckpoint.Store(&checkpoint{})
		} else if session := rs.tryStartSession(ctx, r, &observed); session != nil {
			session.run(ctx)
		}
		select {
		case <-rs.wakeups:
		case <-time.After(heartbeatInterval):
		case <-ctx.Done():
		}
	}
}
