package backup

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"terse/internal/concurrency"
	"terse/shard"
	"terse/shard/control"
)

const (
	// drainPollInterval is how often a node checks whether its work in progress has ended.
	drainPollInterval = 20 * time.Millisecond
	// expiryPollInterval is how often a paused node reads the state, because no message announces a lease's expiry.
	expiryPollInterval = time.Second
	// quiescedRowTTL keeps a node's acknowledgement for longer than the lock's holder waits for it.
	quiescedRowTTL = 2 * quiesceTimeout
)

// ErrRestoring rejects a request to a service that is only partly restored.
var ErrRestoring = errors.New(
	"a backup is being restored into this service; if the restore was interrupted, run it again")

// IsMaintenancePaused reports whether maintenance and resharding are paused.
func (s *Service) IsMaintenancePaused() bool { return s.follower.jobs.closed.Load() }

// BeginMaintenanceJob reports whether a maintenance job may start. If so, the caller must report the job's end.
func (s *Service) BeginMaintenanceJob() bool { return s.follower.jobs.tryAcquire() }

// EndMaintenanceJob reports the end of a maintenance job that was allowed to start.
func (s *Service) EndMaintenanceJob() { s.follower.jobs.release() }

// CheckNotRestoring returns ErrRestoring while requests are blocked, and otherwise nil.
func (s *Service) CheckNotRestoring() error {
	if s.follower.requests.closed.Load() {
		return ErrRestoring
	}
	return nil
}

// ServeRequest runs handleRequest, or returns ErrRestoring while requests are blocked.
func (s *Service) ServeRequest(handleRequest func() error) error {
	if !s.follower.requests.tryAcquire() {
		return ErrRestoring
	}
	defer s.follower.requests.release()
	return handleRequest()
}

// Run acknowledges each lease, and detects its expiry, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	f := s.follower
	acknowledgedID := ""
	for ctx.Err() == nil {
		leaseID := f.getLeaseID()
		var poll <-chan time.Time
		switch {
		case leaseID != "" && leaseID != acknowledgedID:
			if f.tryAcknowledge(ctx, leaseID) {
				acknowledgedID = leaseID
			}
			poll = time.After(drainPollInterval)
		case f.jobs.closed.Load():
			poll = time.After(expiryPollInterval)
		}
		select {
		case <-poll:
			_ = f.Reset(ctx) // if it cannot read the state, the node stays paused
		case <-f.stateChanged:
		case <-ctx.Done():
		}
	}
}

// A lockFollower applies the stored lease and restoreState to one node.
type lockFollower struct {
	deps           *Dependencies
	jobs, requests drainGroup
	stateChanged   chan struct{}

	mu          sync.Mutex // held from reading the state until it is applied
	leaseID     string
	lastRestore restoreState
}

// Apply implements control.Follower. It must not wait for jobs, which may be waiting for the control log.
func (f *lockFollower) Apply(ctx context.Context, _ control.Position, _ []byte) error {
	return f.Reset(ctx)
}

// Reset implements control.Follower.
func (f *lockFollower) Reset(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	currentLease, lastRestore, err := readState(ctx, f.deps.Store)
	if err != nil {
		return err
	}
	if lastRestore.Done && lastRestore != f.lastRestore {
		if err := f.deps.Reload(ctx, lastRestore.BackupID); err != nil {
			return err
		}
	}
	f.leaseID = currentLease.ID
	f.lastRestore = lastRestore
	f.jobs.closed.Store(currentLease.ID != "" || lastRestore.isUnfinished())
	f.requests.closed.Store(currentLease.BlocksRequests || lastRestore.isUnfinished())
	concurrency.TrySignal(f.stateChanged)
	return nil
}

func (f *lockFollower) getLeaseID() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.leaseID
}

// tryAcknowledge tells the lease's holder that this node is quiesced, if it has drained and flushed.
func (f *lockFollower) tryAcknowledge(ctx context.Context, leaseID string) bool {
	if f.jobs.isDraining() || f.requests.isDraining() || f.deps.Flush(ctx) != nil {
		return false
	}
	row := shard.Row{Key: quiescedKey, ClusteringKey: leaseID + f.deps.Control.Name(), TTL: quiescedRowTTL}
	return f.deps.Store.Insert(ctx, row) == nil
}

// A drainGroup counts work in flight, and admits none while it is closed.
//
// tryAcquire increments inFlightCount and then loads closed. The follower stores closed
// and then loads inFlightCount. So either the work is rejected or the follower counts it.
type drainGroup struct {
	closed        atomic.Bool
	inFlightCount atomic.Int64
}

func (g *drainGroup) tryAcquire() bool {
	g.inFlightCount.Add(1)
	if g.closed.Load() {
		g.release()
		return false
	}
	return true
}

func (g *drainGroup) release() { g.inFlightCount.Add(-1) }

func (g *drainGroup) isDraining() bool { return g.closed.Load() && g.inFlightCount.Load() > 0 }
