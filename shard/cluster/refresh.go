package cluster

import (
	"context"
	"fmt"
	"time"

	"terse/shard"
	"terse/shard/ring"
)

const (
	// refreshInterval bounds how long a node misses a ring that was committed but never published.
	refreshInterval = time.Second
	// blockedRefreshInterval applies in the Prepare phase, where it adds to the latency of writes.
	blockedRefreshInterval = 5 * time.Millisecond

	// The Prepare phase times out after initialPrepareTimeout. The timeout doubles
	// after every attemptsPerDoubling failed attempts, so that a move with a distant
	// control shard can succeed. No blocked write fails, because
	//
	//	initialPrepareTimeout << maxDoublings < callTimeout
	initialPrepareTimeout = 350 * time.Millisecond
	attemptsPerDoubling   = 3
	maxDoublings          = 3
)

// RefreshRing reads the ring from the control shard, installs it, and returns it.
func (s *Store) RefreshRing(ctx context.Context) (*ring.Ring, error) {
	for {
		v := s.view.Load()
		metadata, err := readMetadata(ctx, v.conns[v.ring.ControlShard()])
		switch {
		case s.view.Load() != v:
			continue // the control shard may have changed during the read
		case err != nil:
			return nil, err
		case metadata.Ring == nil || metadata.Ring.Cluster != v.ring.Cluster:
			return nil, fmt.Errorf("%w: control shard %q has no ring of cluster %s",
				shard.ErrUnavailable, v.ring.ControlShard(), v.ring.Cluster)
		case metadata.Ring.Epoch <= v.ring.Epoch:
			return v.ring, nil
		}
		s.installRing(metadata.Ring, nil)
		// A new control shard may have a still later ring. The view is unchanged only if the store is closed.
		if metadata.Ring.ControlShard() == v.ring.ControlShard() || s.view.Load() == v {
			return metadata.Ring, nil
		}
	}
}

// refreshPeriodically polls the ring and keeps the ring file current. It also
// aborts a Prepare phase that has timed out, so that writes are unblocked even if
// the resharding worker has crashed.
func (s *Store) refreshPeriodically(ctx context.Context, savedRing *ring.Ring) {
	saveRing := func() {
		if r := s.Ring(); r != savedRing {
			s.writeRingFile(r)
			savedRing = r
		}
	}
	defer saveRing()
	for {
		v := s.view.Load()
		interval := blockedRefreshInterval
		if !v.blocksWrites {
			interval = refreshInterval
			saveRing()
		}
		select {
		case <-s.viewChanges:
			continue
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		// Errors here come from the control shard, and its health check logs them.
		if v.blocksWrites && time.Since(v.createdAt) > getPrepareTimeout(v.ring) {
			_ = s.CommitRing(ctx, v.ring.WithPhase(ring.Announce))
		}
		_, _ = s.RefreshRing(ctx)
		s.releaseDrainedViews()
	}
}

func getPrepareTimeout(r *ring.Ring) time.Duration {
	failedAttempts := (r.Epoch - r.Move.ID) / 2 // each used one epoch for Prepare and one for Announce
	return initialPrepareTimeout << min(failedAttempts/attemptsPerDoubling, maxDoublings)
}
