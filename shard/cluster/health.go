package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"terse/internal/retry"
	"terse/shard"
	"terse/shard/ring"
)

const (
	// healthCheckInterval is the additional delay between checks while nothing fails.
	healthCheckInterval = time.Second
	// minHealthCheckInterval is the delay between checks while calls or checks fail.
	minHealthCheckInterval = 100 * time.Millisecond
	// reconnectInterval replaces minHealthCheckInterval until the back end is open, since opening costs more.
	reconnectInterval = 500 * time.Millisecond
	// healthCheckTimeout is how long a metadata read may take before the shard is marked as down.
	healthCheckTimeout = 3 * time.Second
)

// Health is the state of a shard as this node sees it.
type Health struct {
	// Err is the reason that the shard is down, or nil.
	Err error
	// Latency is the duration of the last health check that got a response.
	Latency time.Duration
}

// GetHealth returns the state of the named shard.
func (s *Store) GetHealth(name string) Health {
	c := s.getConn(name)
	return Health{Err: c.getHealthError(), Latency: time.Duration(c.latency.Load())}
}

// IsHealthy reports whether the shards that key needs are up.
func (s *Store) IsHealthy(key string) bool {
	r := s.view.Load().getRoute(key)
	return r.target.conn.getHealthError() == nil && (r.source == nil || r.source.conn.getHealthError() == nil)
}

func (c *conn) monitorHealth(ctx context.Context, r *ring.Ring) {
	for {
		err := c.checkHealth(ctx, r)
		if ctx.Err() != nil {
			return
		}
		c.recordHealth(err)
		delay := minHealthCheckInterval
		if c.backend == nil {
			delay = reconnectInterval
		}
		if retry.Sleep(ctx, delay) != nil {
			return
		}
		if err == nil {
			select {
			case <-time.After(healthCheckInterval):
			case <-c.checkRequests:
			case <-ctx.Done():
			}
		}
	}
}

// checkHealth opens the back end if necessary, and checks that its metadata identifies it as c.member.
func (c *conn) checkHealth(ctx context.Context, r *ring.Ring) error {
	if c.backend == nil {
		backend, err := c.store.options.Open(ctx, c.spec, false)
		if err != nil {
			return err
		}
		c.backend = backend
	}
	ctx, cancel := context.WithTimeout(ctx, healthCheckTimeout)
	defer cancel()
	startTime := time.Now()
	metadata, err := readMetadata(ctx, c.backend)
	if err != nil {
		return err
	}
	c.latency.Store(int64(time.Since(startTime)))
	return metadata.checkIsMember(r, c.member, c.spec)
}

// recordHealth stores the result of a health check, and logs a change of state.
func (c *conn) recordHealth(err error) {
	previousErr := c.getHealthError()
	if err == nil {
		c.healthErr.Store(nil)
		if previousErr != nil {
			c.store.log.Info("a shard is up", "shard", c.spec.Name)
		}
		return
	}
	if previousErr == nil || errors.Is(previousErr, errConnecting) {
		c.store.log.Error("a shard is down", "shard", c.spec.Name, "error", err)
	}
	// Keep only the text, so that callers treat a validation error as an outage and not as their bad input.
	c.markDown(errors.New(err.Error()))
}

func (c *conn) markDown(cause error) {
	c.healthErr.Store(new(fmt.Errorf("%w: shard %q: %w", shard.ErrUnavailable, c.spec.Name, cause)))
}

// getHealthError returns the reason that the shard is down, or nil.
func (c *conn) getHealthError() error {
	if err := c.healthErr.Load(); err != nil {
		return *err
	}
	return nil
}
