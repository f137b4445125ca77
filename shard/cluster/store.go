// Package cluster is the Store that distributes keys over any number of shards.
//
// A call (store.go) uses the current view of the ring (view.go) to find its
// partition's route (route.go), and reaches each shard through a conn (conn.go).
// open.go and bootstrap.go find or create the ring at start, refresh.go and
// broadcast.go keep it current, and proposal.go and commit.go let a move change it.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/shard"
	"terse/shard/control"
	"terse/shard/ring"
)

// maxCallsPerInsert keeps one large Insert from taking all of a shard's maxInFlight slots.
const maxCallsPerInsert = maxInFlight / 8

var errWriteBlocked = fmt.Errorf("%w: writes to the key's partition are blocked by a move", shard.ErrUnavailable)

// Store is a shard.Backend over all the shards of a cluster.
//
// A node acknowledges a ring only when writeCount == 0 in every earlier view, so
// after a barrier no write uses an earlier ring. Reads are not counted. A read
// is retried if the view was replaced while it ran.
type Store struct {
	options   Options
	log       *slog.Logger
	metrics   *metrics
	passwords map[string]string // inline Cassandra passwords by shard name

	view atomic.Pointer[view]
	node atomic.Pointer[control.Node] // nil before Join

	viewMu        sync.Mutex // serializes changes of view, and guards the next two fields
	drainingViews []*view    // replaced views that may have writes in flight, oldest first
	isClosed      bool
	viewChanges   chan struct{}

	unacknowledgedMessage atomic.Pointer[ringMessage]

	stopRefresher context.CancelFunc
	refresher     sync.WaitGroup
}

var _ shard.Backend = (*Store)(nil)

func newStore(specs []shard.Spec, options Options) *Store {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Open == nil {
		options.Open = options.openBackend
	}
	s := &Store{
		options:     options,
		log:         options.Log,
		passwords:   map[string]string{},
		viewChanges: make(chan struct{}, 1),
	}
	s.metrics = newMetrics(s)
	for _, spec := range specs {
		if spec.Cassandra != nil {
			s.passwords[spec.Name] = spec.Cassandra.Password
		}
	}
	return s
}

func (s *Store) start(r *ring.Ring, probes shardProbes) {
	s.installRing(r, probes)
	s.writeRingFile(r)
	if s.options.Metrics != nil {
		s.options.Metrics.MustRegister(s.metrics)
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.stopRefresher = cancel
	s.refresher.Go(func() { s.refreshPeriodically(ctx, r) })
}

// Close closes every shard.
func (s *Store) Close() error {
	s.stopRefresher()
	s.refresher.Wait()
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	s.isClosed = true
	var errs []error
	for _, v := range append(s.drainingViews, s.view.Load()) {
		for _, c := range v.conns {
			errs = append(errs, c.Close())
		}
	}
	return errors.Join(errs...)
}

// ID identifies the cluster.
func (s *Store) ID() string { return s.Ring().Cluster }

// Ring returns the ring that this node routes by.
func (s *Store) Ring() *ring.Ring { return s.view.Load().ring }

// IsEmbedded reports whether any shard in use is a local directory, so that no other node can exist.
func (s *Store) IsEmbedded() bool { return s.view.Load().isEmbedded }

func (s *Store) hasValidLease() bool {
	node := s.node.Load()
	return node == nil || node.HasValidLease(time.Now())
}

// canAccess exempts control keys from the lease, because a node needs them to renew it.
func (s *Store) canAccess(key string) bool { return shard.IsControlKey(key) || s.hasValidLease() }

// Get implements shard.Store.
func (s *Store) Get(ctx context.Context, key, clusteringKey string) (shard.Row, error) {
	return runRead(s, key, func(r route) (shard.Row, error) { return r.getRow(ctx, key, clusteringKey) })
}

// Range implements shard.Store.
func (s *Store) Range(ctx context.Context, key string, span shard.Span) ([]shard.Row, error) {
	return runRead(s, key, func(r route) ([]shard.Row, error) { return r.listRows(ctx, key, span) })
}

// runRead calls read until the view is unchanged and the lease is still valid when it returns.
func runRead[T any](s *Store, key string, read func(route) (T, error)) (T, error) {
	var zero T
	for s.canAccess(key) {
		v := s.view.Load()
		result, err := read(v.getRoute(key))
		if !s.canAccess(key) || s.view.Load() != v {
			continue
		}
		if err != nil {
			return zero, err
		}
		return result, nil
	}
	return zero, control.ErrLeaseExpired
}

// CompareAndSwap implements shard.Store.
func (s *Store) CompareAndSwap(ctx context.Context, row shard.Row) error {
	return s.runWrite(ctx, []shard.Row{row}, func(v *view) error {
		return v.getRoute(row.Key).compareAndSwap(ctx, row)
	})
}

// Delete implements shard.Store.
func (s *Store) Delete(ctx context.Context, key string, clusteringKeys ...string) error {
	return s.runWrite(ctx, []shard.Row{{Key: key}}, func(v *view) error {
		return v.getRoute(key).deleteRows(ctx, key, clusteringKeys)
	})
}

// Insert implements shard.Store. It writes to the shards in parallel.
func (s *Store) Insert(ctx context.Context, rows ...shard.Row) error {
	if len(rows) == 0 {
		return nil
	}
	return s.runWrite(ctx, rows, func(v *view) error { return v.insertRows(ctx, rows) })
}

func (v *view) insertRows(ctx context.Context, rows []shard.Row) error {
	batches := map[*conn][]shard.Row{}
	var calls errgroup.Group
	calls.SetLimit(maxCallsPerInsert)
	for group := range shard.GroupByKey(rows) {
		r := v.getRoute(group[0].Key)
		batch := batches[r.target.conn]
		if batch == nil {
			batch = make([]shard.Row, 0, len(rows)/len(v.conns)+1)
		}
		storedKey := r.target.prefix + group[0].Key
		for _, row := range group {
			if r.needsMigration(row) {
				calls.Go(func() error { return r.migrateRow(ctx, row) })
			}
			batch = append(batch, row)
			batch[len(batch)-1].Key = storedKey
		}
		batches[r.target.conn] = batch
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	for c, batch := range batches {
		if len(batches) == 1 {
			return c.Insert(ctx, batch...)
		}
		calls.Go(func() error { return c.Insert(ctx, batch...) })
	}
	return calls.Wait()
}

// runWrite calls write with a view in which the keys of rows are writable.
func (s *Store) runWrite(ctx context.Context, rows []shard.Row, write func(*view) error) error {
	needsLease := slices.ContainsFunc(rows, func(row shard.Row) bool { return !shard.IsControlKey(row.Key) })
	v, err := s.beginWrite(ctx, rows)
	if err != nil {
		return err
	}
	defer v.writeCount.Add(-1)
	if needsLease && !s.hasValidLease() {
		return control.ErrLeaseExpired
	}
	err = write(v)
	// Barriers stop waiting for a node whose lease has expired, so the partition may have moved meanwhile.
	if needsLease && !s.hasValidLease() {
		return control.ErrLeaseExpired
	}
	return err
}

// beginWrite returns the current view with its writeCount incremented. It waits
// while the view blocks writes to any of rows.
//
//	writer                       installRing, then DrainWrites
//	1. v.writeCount.Add(1)       a. s.view.Store(next)
//	2. s.view.Load() == v?       b. v.writeCount.Load() == 0?
//
// If step 2 precedes step a, step b sees the write. Otherwise the writer retries with next.
func (s *Store) beginWrite(ctx context.Context, rows []shard.Row) (*view, error) {
	for {
		v := s.view.Load()
		if v.isWriteBlocked(rows) {
			select {
			case <-v.replaced:
				continue
			case <-time.After(time.Until(v.createdAt.Add(callTimeout))):
			case <-ctx.Done():
			}
			return nil, errWriteBlocked
		}
		v.writeCount.Add(1)
		if s.view.Load() == v {
			return v, nil
		}
		v.writeCount.Add(-1)
	}
}
