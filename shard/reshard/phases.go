package reshard

import (
	"context"
	"errors"

	"terse/shard"
	"terse/shard/ring"
)

// removingControlShard names the operation in requireSingleNode's error.
const removingControlShard = "removing the control shard"

var (
	errPaused         = errors.New("a backup is running")
	errPrepareTimeout = errors.New("the prepare phase timed out before every node acknowledged it; retrying")
)

// runPhase does the work of r's phase, and commits the next ring.
func (s *workerSession) runPhase(ctx context.Context, r *ring.Ring) error {
	s.updateCheckpoint(func(c *checkpoint) { *c = c.forPhase(r.Move.Phase) })
	switch r.Move.Phase {
	case ring.Announce:
		return s.runAnnounce(ctx, r)
	case ring.Prepare:
		return s.runPrepare(ctx, r)
	case ring.Copy:
		return s.scanAndCommit(ctx, r, s.copyRows, r.WithPhase(ring.Verify))
	case ring.Verify:
		return s.runVerify(ctx, r)
	default:
		return s.runClear(ctx, r)
	}
}

// runAnnounce counts the rows. It enters Prepare, which blocks writes, only if
// every node has just acknowledged the ring and can reach every shard.
func (s *workerSession) runAnnounce(ctx context.Context, r *ring.Ring) error {
	if err := s.scanSources(ctx, r, nil); err != nil {
		return err
	}
	if err := s.store.BroadcastRing(ctx, r); err != nil {
		return err
	}
	if r.IsMovingControl() {
		if err := s.requireSingleNode(ctx, removingControlShard); err != nil {
			return err
		}
	}
	next := r.WithPhase(ring.Prepare)
	if err := s.commitUnlessPaused(ctx, next); err != nil {
		return err
	}
	return s.runPrepare(ctx, next)
}

// runPrepare ensures that no partition is written on two shards at once:
//
//  1. Each node installs r, and blocks new writes to the moving partitions.
//  2. It waits for its writes under earlier rings, and acknowledges r.
//  3. The worker commits Copy, which sends the blocked writes to the targets.
//
// If step 3 is late or the worker crashes, any node commits Announce instead. Both
// commits are a compare-and-swap on r, so only one succeeds.
func (s *workerSession) runPrepare(ctx context.Context, r *ring.Ring) error {
	if err := s.awaitWritesBlocked(ctx, r); err != nil {
		_ = s.store.CommitRing(ctx, r.WithPhase(ring.Announce)) // on failure, the nodes' timeout does it
		return err
	}
	err := s.store.CommitRing(ctx, r.WithPhase(ring.Copy))
	if errors.Is(err, shard.ErrConflict) {
		return errPrepareTimeout
	}
	if err == nil {
		s.logPhase(ring.Copy)
	}
	return err
}

// awaitWritesBlocked cannot use a barrier when the control partition moves, because
// writes to the log are then blocked too. A single node needs no barrier, and a
// node that starts later reads the phase from the ring.
func (s *workerSession) awaitWritesBlocked(ctx context.Context, r *ring.Ring) error {
	if !r.IsMovingControl() {
		return s.store.BroadcastRing(ctx, r)
	}
	if err := s.store.DrainWrites(ctx); err != nil {
		return err
	}
	return s.requireSingleNode(ctx, removingControlShard)
}

// runVerify checks the copies and commits Move.Verified. It enters Clear only after
// every node has stopped reading the sources, because deletes then stop going there.
func (s *workerSession) runVerify(ctx context.Context, r *ring.Ring) error {
	if !r.Move.Verified {
		next := r.WithNextEpoch()
		next.Move.Verified = true
		return s.scanAndCommit(ctx, r, s.verifyRows, next)
	}
	if err := s.store.BroadcastRing(ctx, r); err != nil {
		return err
	}
	return s.commitUnlessPaused(ctx, r.WithPhase(ring.Clear))
}

// runClear deletes the moved rows, after every node routes by r and every shard has a copy of r.
func (s *workerSession) runClear(ctx context.Context, r *ring.Ring) error {
	if err := s.store.BroadcastRing(ctx, r); err != nil {
		return err
	}
	for _, name := range r.ShardNames() {
		if err := s.store.WriteRingCopy(ctx, name, r); err != nil {
			return err
		}
	}
	if err := s.scanSources(ctx, r, s.deleteRows); err != nil {
		return err
	}
	if s.isPaused() {
		return errPaused
	}
	return s.endMove(ctx, r)
}

func (s *workerSession) scanAndCommit(ctx context.Context, r *ring.Ring, handle pageHandler, next *ring.Ring) error {
	if err := s.scanSources(ctx, r, handle); err != nil {
		return err
	}
	return s.commitUnlessPaused(ctx, next)
}

func (s *workerSession) commitUnlessPaused(ctx context.Context, next *ring.Ring) error {
	if s.isPaused() {
		return errPaused
	}
	err := s.store.CommitRing(ctx, next)
	if err == nil && next.Move.Phase != s.getCheckpoint().Phase {
		s.logPhase(next.Move.Phase)
	}
	return err
}

func (s *workerSession) logPhase(phase ring.Phase) {
	s.log.Info("the move enters a phase", "phase", phase)
}

// endMove commits a ring without the move and without the shards that have no partition.
func (rs *Resharder) endMove(ctx context.Context, r *ring.Ring) error {
	final := r.WithoutMove()
	if err := rs.store.CommitRing(ctx, final); err != nil {
		return err
	}
	rs.log.Info("the move has ended", "phase", r.Move.Phase, "shards", final.ShardNames())
	// The rest is best effort, since nodes also poll the ring.
	broadcastErr := rs.store.BroadcastRing(ctx, final)
	deleteErr := rs.store.Delete(ctx, getMoveKey(r), checkpointClusteringKey, rateClusteringKey)
	if err := errors.Join(broadcastErr, deleteErr); err != nil {
		rs.log.Debug("cannot clean up after the move", "error", err)
	}
	return nil
}
