package cluster

import (
	"context"
	"errors"
	"fmt"

	"terse/shard"
	"terse/shard/ring"
)

// CommitRing stores next on the control shard and installs it. next.Epoch must be
// Ring().Epoch+1. It returns shard.ErrConflict if another ring was committed first.
func (s *Store) CommitRing(ctx context.Context, next *ring.Ring) error {
	return s.commitRing(ctx, next, nil)
}

func (s *Store) commitRing(ctx context.Context, next *ring.Ring, probes shardProbes) error {
	v := s.view.Load()
	controlConn := v.conns[v.ring.ControlShard()]
	metadata, err := readMetadata(ctx, controlConn)
	if err != nil {
		return err
	}
	// metadata.Ring.Epoch < v.ring.Epoch is valid, just after the control partition has moved to this shard.
	if v.ring.Epoch+1 != next.Epoch || metadata.Ring == nil || metadata.Ring.Epoch >= next.Epoch {
		return shard.ErrConflict
	}
	metadata.Ring = next
	if err := metadata.write(ctx, controlConn); err != nil {
		return err
	}
	s.installRing(next, probes)
	return nil
}

// WriteRingCopy stores r in the named shard's metadata, so that a node whose
// config lists only that shard can find the cluster.
func (s *Store) WriteRingCopy(ctx context.Context, name string, r *ring.Ring) error {
	member, _ := r.FindMember(name)
	for {
		metadata, err := readMetadata(ctx, s.getConn(name))
		if err != nil {
			return err
		}
		if metadata.ID != member.ID {
			return fmt.Errorf("%w: the metadata of shard %q has ID %q, expected %q",
				shard.ErrUnavailable, name, metadata.ID, member.ID)
		}
		if metadata.Ring.Epoch >= r.Epoch {
			return nil
		}
		metadata.Name = name
		metadata.Ring = r
		if err := metadata.write(ctx, s.getConn(name)); !errors.Is(err, shard.ErrConflict) {
			return err
		}
	}
}
