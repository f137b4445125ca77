package reshard

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"terse/internal/retry"
	"terse/shard"
	"terse/shard/ring"
)

const (
	// The worker stores its checkpoint every heartbeatInterval. Another node takes
	// over when it has seen no new checkpoint for takeoverTimeout, by its own clock.
	heartbeatInterval = 250 * time.Millisecond
	takeoverTimeout   = 3 * time.Second
	// A worker that makes no progress for stepDownTimeout stops for stepDownDuration,
	// which lets another node take over, because the fault may be local.
	stepDownTimeout  = 30 * time.Second
	stepDownDuration = takeoverTimeout + 2*heartbeatInterval

	// A phase that failed is retried with exponential backoff between these delays.
	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = 2 * time.Second

	// rateSmoothingSamples averages the reported rate over about 4 seconds of heartbeats.
	rateSmoothingSamples = 16
)

// A checkpointObservation records when this node first saw a version of the checkpoint.
type checkpointObservation struct {
	rowVersion int64
	observedAt time.Time
}

// A workerSession is one node's term as the worker of a move.
type workerSession struct {
	*Resharder
	moveRing *ring.Ring // any ring of the move
	throttle throttle

	mu         sync.Mutex
	checkpoint checkpoint
}

// tryStartSession makes this node the worker. It returns nil if another worker is active or the store fails.
func (rs *Resharder) tryStartSession(
	ctx context.Context, r *ring.Ring, observed *checkpointObservation,
) *workerSession {
	c, err := rs.loadCheckpoint(ctx, r)
	if err != nil {
		rs.log.Debug("cannot read the progress of the move", "error", err)
		return nil
	}
	rs.latestCheckpoint.Store(new(c))
	if c.rowVersion != observed.rowVersion {
		*observed = checkpointObservation{rowVersion: c.rowVersion, observedAt: time.Now()}
	}
	hasOtherWorker := c.WorkerNode != "" && c.WorkerNode != rs.node.Name()
	if hasOtherWorker && time.Since(observed.observedAt) < takeoverTimeout {
		return nil
	}
	c.WorkerNode = rs.node.Name()
	s := &workerSession{Resharder: rs, moveRing: r, checkpoint: c}
	s.throttle.setRate(DefaultRate)
	if s.sendHeartbeat(ctx) != nil {
		return nil
	}
	return s
}

// run works until the move ends, another node takes over, or this node steps down.
func (s *workerSession) run(ctx context.Context) {
	sessionCtx, cancel := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	heartbeats.Go(func() {
		defer cancel()
		s.runHeartbeats(sessionCtx)
	})
	shouldStepDown := s.runPhases(sessionCtx)
	cancel()
	heartbeats.Wait()
	if shouldStepDown {
		_ = retry.Sleep(ctx, stepDownDuration) // the caller checks ctx
	}
}

func (s *workerSession) runPhases(ctx context.Context) (shouldStepDown bool) {
	backoff := retry.Backoff{Initial: minRetryDelay, Max: maxRetryDelay}
	retryCount := 0
	lastProgressAt := time.Now()
	for {
		rowsBefore := s.getCheckpoint().ProcessedRows
		r, err := s.store.RefreshRing(ctx)
		if err == nil {
			if !s.isSameMove(r) {
				return false
			}
			err = s.runPhase(ctx, r)
		}
		if ctx.Err() != nil {
			return false
		}
		s.setWaitReason(err)
		if err == nil || s.getCheckpoint().ProcessedRows != rowsBefore {
			retryCount = 0
			lastProgressAt = time.Now()
			continue
		}
		if time.Since(lastProgressAt) > stepDownTimeout {
			return true
		}
		if backoff.Sleep(ctx, retryCount) != nil {
			return false
		}
		retryCount++
	}
}

func (s *workerSession) isSameMove(r *ring.Ring) bool {
	return r.Move != nil && r.Move.ID == s.moveRing.Move.ID
}

// setWaitReason reports err as the reason that the move is blocked. nil clears the reason.
func (s *workerSession) setWaitReason(err error) {
	var reason string
	if err != nil {
		reason = strings.ToValidUTF8(err.Error(), "?")
	}
	s.updateCheckpoint(func(c *checkpoint) {
		if reason != "" && reason != c.WaitReason {
			s.log.Info("the move waits", "phase", c.Phase, "reason", reason)
		}
		c.WaitReason = reason
	})
}

// runHeartbeats returns when ctx ends or a heartbeat conflicts. It ignores other
// errors, because copying can continue during an outage of the control shard.
func (s *workerSession) runHeartbeats(ctx context.Context) {
	for {
		previous := s.getCheckpoint()
		startTime := time.Now()
		if retry.Sleep(ctx, heartbeatInterval) != nil {
			return
		}
		s.updateCheckpoint(func(c *checkpoint) {
			if c.Phase == previous.Phase {
				sample := float64(c.ProcessedRows-previous.ProcessedRows) / time.Since(startTime).Seconds()
				c.RowsPerSecond = updateMovingAverage(c.RowsPerSecond, sample)
			}
		})
		if errors.Is(s.sendHeartbeat(ctx), shard.ErrConflict) {
			return
		}
	}
}

func updateMovingAverage(average, sample float64) float64 {
	if average == 0 {
		return sample
	}
	return average + (sample-average)/rateSmoothingSamples
}

// sendHeartbeat stores the checkpoint, which prevents a takeover, and reloads the rate
// limit. It returns shard.ErrConflict if another node has taken over or ended the move.
func (s *workerSession) sendHeartbeat(ctx context.Context) error {
	if !s.isSameMove(s.store.Ring()) {
		if s.getCheckpoint().Phase == ring.Clear {
			return nil // this session ended the move, and is still broadcasting the final ring
		}
		return shard.ErrConflict
	}
	if err := s.storeCheckpoint(ctx, s.moveRing, s.getCheckpoint()); err != nil {
		return err
	}
	s.updateCheckpoint(func(c *checkpoint) { c.rowVersion++ })
	rate, err := s.loadRate(ctx, s.moveRing)
	if err == nil {
		s.throttle.setRate(rate)
	}
	return err
}

func (s *workerSession) updateCheckpoint(modify func(*checkpoint)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	modify(&s.checkpoint)
}

// getCheckpoint returns a copy of the checkpoint.
func (s *workerSession) getCheckpoint() checkpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.checkpoint
	c.Sources = maps.Clone(c.Sources)
	return c
}
