package workload

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench/chaos/history"
	"terse/internal/retry"
)

// readBackTimeout is how long one subject may keep returning unknown outcomes.
const readBackTimeout = 3 * time.Minute

// ReadBack records the final state of every subject. Call it after Run has returned.
func (w *Workload) ReadBack(ctx context.Context, cluster Cluster) error {
	return querySubjects(ctx, cluster, w.getSubjects(), func(c Client, s *subject) history.Op {
		if s.isPaste || s.isLimited || s.isExpiring {
			return s.access(ctx, c)
		}
		for range cluster.Nodes { // each node has its own cache
			c = c.OnNextNode()
			if op := s.access(ctx, c); op.IsUnknown() {
				return op
			}
		}
		return c.ReadLink(ctx, s.key)
	})
}

// ReadClickTotals records the click total of every visited link that is certain to exist.
func (w *Workload) ReadClickTotals(ctx context.Context, cluster Cluster) error {
	links := slices.DeleteFunc(slices.Clone(w.getSubjects()), func(s *subject) bool {
		return s.isPaste || s.mayBeAbsent.Load() || !s.mayBeVisited.Load()
	})
	return querySubjects(ctx, cluster, links, func(c Client, s *subject) history.Op {
		return c.readClickTotal(ctx, s.key)
	})
}

// querySubjects repeats query for each subject until its outcome is known.
func querySubjects(
	ctx context.Context, cluster Cluster, subjects []*subject, query func(Client, *subject) history.Op,
) error {
	queryUntilKnown := func(c Client, s *subject) error {
		ctx, cancel := context.WithTimeout(ctx, readBackTimeout)
		defer cancel()
		return retry.Poll(ctx, pollInterval, func() error {
			if op := query(c, s); op.IsUnknown() {
				return fmt.Errorf("read back %s: %v", s.key, op)
			}
			return nil
		})
	}
	var clients errgroup.Group
	clientCount := clientsPerNode * len(cluster.Nodes)
	for id := range clientCount {
		clients.Go(func() error {
			for i := id; i < len(subjects); i += clientCount {
				if err := queryUntilKnown(cluster.NewClient(id), subjects[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return clients.Wait()
}
