package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"terse/internal/concurrency"
	"terse/shard"
	"terse/shard/ring"
)

// The limits of each of a shard's limiters. They keep a slow shard from taking all
// of a node's goroutines and memory. A call beyond them fails with errOverloaded.
const (
	maxInFlight  = 512
	maxQueued    = 4096
	maxQueueWait = time.Second
)

// callTimeout bounds one call to a back end.
const callTimeout = 5 * time.Second

var (
	errOverloaded = fmt.Errorf("%w: limit of %d calls in flight reached, and the queue is full or timed out",
		shard.ErrUnavailable, maxInFlight)
	errConnecting = errors.New("not connected yet")
	errClosed     = errors.New("closed")
)

// A conn is this node's connection to one shard: a shard.Backend that limits
// concurrency and acts as a circuit breaker, failing calls while the shard is down.
//
// Only the health check (health.go) marks the shard as down or up. So one failed
// call does not disable a shard, and a shard that comes back empty is not used.
type conn struct {
	store   *Store
	member  ring.Member
	spec    shard.Spec // resolved for this node
	metrics [len(operationLabels)]operationMetrics

	readLimiter    *concurrency.Limiter
	writeLimiter   *concurrency.Limiter
	controlLimiter *concurrency.Limiter
	backend        shard.Backend // set before healthErr is first cleared

	healthErr     atomic.Pointer[error] // nil while the shard is up
	latency       atomic.Int64          // of the last successful metadata read
	checkRequests chan struct{}
	stopMonitor   context.CancelFunc
	monitor       sync.WaitGroup
}

// newConn takes ownership of probe.backend, if it is set, and starts the health monitor.
func (s *Store) newConn(r *ring.Ring, member ring.Member, probe *shardProbe) *conn {
	limits := concurrency.Limits{MaxInFlight: maxInFlight, MaxQueued: maxQueued, MaxWait: maxQueueWait}
	ctx, cancel := context.WithCancel(context.Background())
	c := &conn{
		store:          s,
		member:         member,
		spec:           probe.spec,
		metrics:        s.metrics.getOperationMetrics(member.Spec.Name),
		readLimiter:    concurrency.NewLimiter(limits),
		writeLimiter:   concurrency.NewLimiter(limits),
		controlLimiter: concurrency.NewLimiter(limits),
		backend:        probe.backend,
		checkRequests:  make(chan struct{}, 1),
		stopMonitor:    cancel,
	}
	probe.backend = nil
	if probe.err != nil {
		c.recordHealth(probe.err)
	} else if probe.metadata.ID != member.ID {
		c.markDown(errConnecting)
	}
	c.monitor.Go(func() { c.monitorHealth(ctx, r) })
	return c
}

// GetBackend returns the named shard. Its keys are stored keys, which include the assignment's prefix.
func (s *Store) GetBackend(name string) shard.Backend { return s.getConn(name) }

// getConn returns a conn that fails every call if name is not in the current ring.
func (s *Store) getConn(name string) *conn {
	if c, ok := s.view.Load().conns[name]; ok {
		return c
	}
	removed := &conn{spec: shard.Spec{Name: name}, metrics: s.metrics.getOperationMetrics(name), stopMonitor: func() {}}
	removed.markDown(errors.New("not a member of the ring"))
	return removed
}

// runCall runs call within limiter and callTimeout, and records its metrics.
func (c *conn) runCall(
	ctx context.Context, op operation, limiter *concurrency.Limiter, call func(context.Context) error,
) error {
	metrics := &c.metrics[op]
	if err := c.getHealthError(); err != nil {
		metrics.errors.Inc()
		return err
	}
	if err := limiter.Acquire(ctx); err != nil {
		metrics.errors.Inc()
		if errors.Is(err, concurrency.ErrOverloaded) {
			return fmt.Errorf("shard %q: %w", c.spec.Name, errOverloaded)
		}
		return fmt.Errorf("shard %q: %w: %w", c.spec.Name, shard.ErrUnavailable, err)
	}
	defer limiter.Release()
	startTime := time.Now()
	ctx, cancel := context.WithDeadline(ctx, startTime.Add(callTimeout))
	defer cancel()
	err := call(ctx)
	metrics.seconds.Observe(time.Since(startTime).Seconds())
	if err == nil || errors.Is(err, shard.ErrConflict) {
		return err
	}
	metrics.errors.Inc()
	concurrency.TrySignal(c.checkRequests)
	return fmt.Errorf("shard %q: %w", c.spec.Name, err)
}

// selectLimiter gives the control log, the membership table and the ring a
// separate limiter, so that an overload of other calls cannot delay them.
func (c *conn) selectLimiter(storedKey string, dataLimiter *concurrency.Limiter) *concurrency.Limiter {
	_, key := ring.SplitKey(storedKey)
	if storedKey == metadataKey || shard.IsControlKey(key) {
		return c.controlLimiter
	}
	return dataLimiter
}

func (c *conn) Get(ctx context.Context, key, clusteringKey string) (row shard.Row, err error) {
	err = c.runCall(ctx, opGet, c.selectLimiter(key, c.readLimiter), func(ctx context.Context) (err error) {
		row, err = c.backend.Get(ctx, key, clusteringKey)
		return err
	})
	return row, err
}

func (c *conn) Range(ctx context.Context, key string, span shard.Span) (rows []shard.Row, err error) {
	err = c.runCall(ctx, opRange, c.selectLimiter(key, c.readLimiter), func(ctx context.Context) (err error) {
		rows, err = c.backend.Range(ctx, key, span)
		return err
	})
	return rows, err
}

func (c *conn) Scan(ctx context.Context, cursor []byte, limit int) (rows []shard.Row, next []byte, err error) {
	err = c.runCall(ctx, opScan, c.readLimiter, func(ctx context.Context) (err error) {
		rows, next, err = c.backend.Scan(ctx, cursor, limit)
		return err
	})
	return rows, next, err
}

func (c *conn) Insert(ctx context.Context, rows ...shard.Row) error {
	limiter := c.writeLimiter
	if len(rows) == 1 {
		limiter = c.selectLimiter(rows[0].Key, limiter)
	}
	return c.runCall(ctx, opInsert, limiter, func(ctx context.Context) error { return c.backend.Insert(ctx, rows...) })
}

func (c *conn) CompareAndSwap(ctx context.Context, row shard.Row) error {
	return c.runCall(ctx, opCompareAndSwap, c.selectLimiter(row.Key, c.writeLimiter), func(ctx context.Context) error {
		return c.backend.CompareAndSwap(ctx, row)
	})
}

func (c *conn) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	return c.runCall(ctx, opDelete, c.selectLimiter(key, c.writeLimiter), func(ctx context.Context) error {
		return c.backend.Delete(ctx, key, clusteringKeys...)
	})
}

func (c *conn) Close() error {
	c.stopMonitor()
	c.monitor.Wait()
	if errors.Is(c.getHealthError(), errClosed) {
		return nil
	}
	c.markDown(errClosed)
	if c.backend == nil {
		return nil
	}
	return c.backend.Close()
}
