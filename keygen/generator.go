// Package keygen leases ranges of IDs and turns them into base62 keys.
package keygen

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"terse/internal/concurrency"
	"terse/shard"
)

const (
	// leaseHorizon is how long a node can issue IDs at its current rate without the control shard.
	leaseHorizon = 5 * time.Minute
	// A restart discards the IDs in the pool. With minLeaseSize, the ID space allows a million
	// restarts, and one lease makes one 8-character alias in 200 million unavailable.
	minLeaseSize ID = 1 << 20
	// maxLeaseSize bounds the IDs that a burst leases ahead. It covers leaseHorizon at 220,000 per second.
	maxLeaseSize ID = 1 << 26

	// refillInterval is how often the issue rate is measured and the pool refilled.
	refillInterval = time.Second
	// leaseTimeout bounds one lease, so that a stalled store does not hold leaseLock indefinitely.
	leaseTimeout = 10 * time.Second
	// maxLeaseAttempts applies to Reload: nodes that start together can make each other's transactions time out.
	maxLeaseAttempts = 3
)

// Options are all optional.
type Options struct {
	Log     *slog.Logger
	Metrics prometheus.Registerer
}

// A Generator issues IDs that no other node, and no later run of this node, will
// issue. It takes them from leases, each acquired by one compare-and-swap of the
// allocator state. A lease is held only in memory, and is never used if the outcome
// of its compare-and-swap is unknown.
type Generator struct {
	store        shard.Store
	log          *slog.Logger
	secret       atomic.Pointer[secret]
	leaseLock    *concurrency.Limiter // held while a lease is fetched
	leaseCounter *prometheus.CounterVec

	mu          sync.Mutex
	pool        idPool
	issuedCount ID // since the last refill

	stopRefiller context.CancelFunc
	refiller     sync.WaitGroup
}

// Open loads the cluster's secret, or creates it in a new cluster, and fetches a first lease.
func Open(ctx context.Context, store shard.Store, options Options) (*Generator, error) {
	metrics := promauto.With(options.Metrics)
	g := &Generator{
		store:     store,
		log:       cmp.Or(options.Log, slog.New(slog.DiscardHandler)),
		leaseLock: concurrency.NewLimiter(concurrency.Limits{MaxInFlight: 1}),
		leaseCounter: metrics.NewCounterVec(prometheus.CounterOpts{
			Name: "terse_keygen_leases_total",
			Help: "Attempts to lease a range of IDs.",
		}, []string{"result"}),
	}
	if err := g.Reload(ctx); err != nil {
		return nil, err
	}
	metrics.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "terse_keygen_ids_in_hand",
		Help: "Leased IDs that this node can issue without the control shard.",
	}, func() float64 { return float64(g.countAvailableIDs()) })

	ctx, g.stopRefiller = context.WithCancel(context.WithoutCancel(ctx))
	g.refiller.Go(func() { g.runRefiller(ctx) })
	return g, nil
}

// Close stops the background refill.
func (g *Generator) Close() {
	g.stopRefiller()
	g.refiller.Wait()
}

// FormatKey returns the 8 characters that represent id.
func (g *Generator) FormatKey(id ID) string { return g.secret.Load().formatKey(id) }

// ParseKey inverts FormatKey. One in 200 strings of 8 letters and digits has an ID.
func (g *Generator) ParseKey(key string) (ID, bool) { return g.secret.Load().parseKey(key) }

// AllocateIDs returns count new IDs, consecutive where possible. It skips the blocks for
// which isUsable returns false. isUsable runs under a lock and must be fast; nil accepts
// every block. AllocateIDs calls the store only if the pool has too few IDs.
func (g *Generator) AllocateIDs(ctx context.Context, count int, isUsable func(block uint64) bool) ([]ID, error) {
	for {
		ids, availableCount, err := g.allocateFromPool(count, isUsable)
		if !errors.Is(err, errPoolTooSmall) {
			return ids, err
		}
		if err := g.refillPool(ctx, availableCount+1, ID(count)); err != nil {
			return nil, err
		}
	}
}

// allocateFromPool also returns the size of the pool if it fails.
func (g *Generator) allocateFromPool(count int, isUsable func(uint64) bool) (ids []ID, availableCount ID, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	ids, err = g.pool.allocate(count, isUsable)
	if err != nil {
		return nil, g.pool.size(), err
	}
	g.issuedCount += ID(count)
	return ids, 0, nil
}

// Reload empties the pool, then reads the secret again and fetches a new
// lease. It may run concurrently with the other methods.
func (g *Generator) Reload(ctx context.Context) (err error) {
	if err := g.acquireLeaseLock(ctx); err != nil {
		return err
	}
	defer g.leaseLock.Release()
	g.mu.Lock()
	g.pool = nil
	g.mu.Unlock()
	for range maxLeaseAttempts {
		err = g.leaseIDs(ctx, minLeaseSize)
		if !errors.Is(err, shard.ErrUnavailable) {
			break
		}
	}
	return err
}

func (g *Generator) countAvailableIDs() ID {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pool.size()
}

func (g *Generator) runRefiller(ctx context.Context) {
	ticker := time.NewTicker(refillInterval)
	defer ticker.Stop()
	logLimiter := rate.Sometimes{Interval: time.Minute}
	lastRefill := time.Now()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		g.mu.Lock()
		perSecond := float64(g.issuedCount) / max(time.Since(lastRefill), refillInterval).Seconds()
		g.issuedCount = 0
		lastRefill = time.Now()
		g.mu.Unlock()

		// An idle node leases again when half of a minimum lease is left.
		minAvailable := min(max(ID(perSecond*leaseHorizon.Seconds()), minLeaseSize/2), maxLeaseSize)
		if err := g.refillPool(ctx, minAvailable, minAvailable); err != nil && ctx.Err() == nil {
			logLimiter.Do(func() {
				g.log.Warn("cannot lease more keys", "in_hand", uint64(g.countAvailableIDs()), "error", err)
			})
		}
	}
}

// refillPool leases size IDs, unless the pool has minAvailable by the time that it holds leaseLock.
func (g *Generator) refillPool(ctx context.Context, minAvailable, size ID) error {
	if err := g.acquireLeaseLock(ctx); err != nil {
		return err
	}
	defer g.leaseLock.Release()
	if g.countAvailableIDs() >= minAvailable {
		return nil
	}
	return g.leaseIDs(ctx, max(size, minLeaseSize))
}

func (g *Generator) acquireLeaseLock(ctx context.Context) error {
	// Acquire alone would take a free lock although ctx has ended.
	err := ctx.Err()
	if err == nil {
		err = g.leaseLock.Acquire(ctx)
	}
	if err != nil {
		return fmt.Errorf("waiting for a lease of keys: %w: %w", shard.ErrUnavailable, err)
	}
	return nil
}

func (g *Generator) leaseIDs(ctx context.Context, size ID) error {
	current, ranges, err := g.fetchLease(ctx, size)
	if err != nil {
		g.leaseCounter.WithLabelValues("error").Inc()
		return fmt.Errorf("leasing keys: %w", err)
	}
	g.leaseCounter.WithLabelValues("ok").Inc()

	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.secret.Swap(&current); old != nil && *old != current {
		g.pool = nil // a restore has replaced the allocator state from which these IDs were leased
	}
	g.pool = append(g.pool, ranges...)
	return nil
}

func (g *Generator) fetchLease(ctx context.Context, size ID) (secret, []idRange, error) {
	ctx, cancel := context.WithTimeout(ctx, leaseTimeout)
	defer cancel()
	var initial *allocatorState
	if g.secret.Load() == nil {
		initial = new(allocatorState)
		_, _ = rand.Read(initial.Secret[:]) // never fails
	}
	var lease idRange
	updated, err := updateAllocatorState(ctx, g.store, initial, func(state *allocatorState) (err error) {
		lease, err = state.advance(size)
		return err
	})
	if err != nil {
		return secret{}, nil, err
	}
	ranges, err := excludeReservedIDs(ctx, g.store, lease)
	return updated.Secret, ranges, err
}
