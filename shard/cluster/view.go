package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"terse/internal/concurrency"
	"terse/internal/retry"
	"terse/shard"
	"terse/shard/ring"
)

// drainPollInterval is short because writes may be blocked until the drain ends.
const drainPollInterval = time.Millisecond

// A view is a Ring precomputed for the request path, which takes no lock.
type view struct {
	ring         *ring.Ring
	conns        map[string]*conn
	routes       [ring.PartitionCount + 1]route
	blocksWrites bool // writes to moving partitions wait for the next view
	isEmbedded   bool
	createdAt    time.Time
	replaced     chan struct{} // closed when the next view is installed
	retiredConns []*conn       // in this view and not in the next

	writeCount atomic.Int64 // writes in flight
}

func newView(r *ring.Ring, conns map[string]*conn) *view {
	v := &view{
		ring:         r,
		conns:        conns,
		blocksWrites: r.Phase() == ring.Prepare,
		createdAt:    time.Now(),
		replaced:     make(chan struct{}),
	}
	v.isEmbedded = slices.ContainsFunc(r.Shards, func(member ring.Member) bool {
		return member.Spec.Cassandra == nil && r.NeedsShard(member.Spec.Name)
	})
	placements := map[ring.Assignment]*placement{}
	getPlacement := func(assignment ring.Assignment) *placement {
		if placements[assignment] == nil {
			placements[assignment] = &placement{conn: conns[assignment.Shard], prefix: assignment.Prefix()}
		}
		return placements[assignment]
	}
	for partition := range v.routes {
		current := r.Table.GetAssignment(partition)
		v.routes[partition].target = getPlacement(current)
		if r.HasDualPlacement() && r.Move.Target.GetAssignment(partition) != current {
			v.routes[partition] = route{
				target:     getPlacement(r.Move.Target.GetAssignment(partition)),
				source:     getPlacement(current),
				isVerified: r.Move.Verified,
			}
		}
	}
	return v
}

func (v *view) getRoute(key string) route { return v.routes[ring.GetPartition(key)] }

func (v *view) isWriteBlocked(rows []shard.Row) bool {
	return v.blocksWrites && slices.ContainsFunc(rows, func(row shard.Row) bool {
		return v.getRoute(row.Key).source != nil
	})
}

// installRing makes r the current ring if r.Epoch > Ring().Epoch. r must have been
// committed. New members use the back ends in probes, or else connect in the background.
func (s *Store) installRing(r *ring.Ring, probes shardProbes) {
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	old := s.view.Load()
	if s.isClosed || old != nil && old.ring.Epoch >= r.Epoch {
		return
	}
	conns := map[string]*conn{}
	for _, member := range r.Shards {
		name := member.Spec.Name
		if old != nil && old.conns[name] != nil && old.conns[name].member.ID == member.ID {
			conns[name] = old.conns[name]
			continue
		}
		probe := probes.findByName(name)
		if probe == nil {
			probe = &shardProbe{spec: s.ResolveSpec(member.Spec)}
		}
		conns[name] = s.newConn(r, member, probe)
	}
	s.view.Store(newView(r, conns))
	if old == nil {
		return
	}
	for name, c := range old.conns {
		if conns[name] != c {
			old.retiredConns = append(old.retiredConns, c)
		}
	}
	s.drainingViews = append(s.drainingViews, old)
	close(old.replaced)
	concurrency.TrySignal(s.viewChanges)
}

// DrainWrites waits until no write uses an earlier ring than the current one,
// and closes the shards that have left the ring.
func (s *Store) DrainWrites(ctx context.Context) error {
	for !s.releaseDrainedViews() {
		if retry.Sleep(ctx, drainPollInterval) != nil {
			return fmt.Errorf("%w: waiting for writes under an earlier ring: %w", shard.ErrUnavailable, ctx.Err())
		}
	}
	return nil
}

// releaseDrainedViews drops the oldest drainingViews with writeCount == 0, and reports whether none remains.
func (s *Store) releaseDrainedViews() bool {
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	for len(s.drainingViews) > 0 && s.drainingViews[0].writeCount.Load() == 0 {
		for _, c := range s.drainingViews[0].retiredConns {
			if err := c.Close(); err != nil {
				s.log.Warn("cannot close a retired shard", "shard", c.spec.Name, "error", err)
			}
		}
		s.drainingViews = slices.Delete(s.drainingViews, 0, 1)
	}
	return len(s.drainingViews) == 0
}
