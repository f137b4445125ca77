package cluster

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"terse/internal/retry"
	"terse/shard"
	"terse/shard/control"
	"terse/shard/ring"
)

const (
	// ringTopic messages contain the epoch of a committed ring.
	ringTopic = "ring"

	// connectFailuresKey has a row for each node that cannot reach a shard of an
	// announced move. The row's version is the position of the announcement. Its
	// value is the error, or is empty during the node's first connection attempt.
	connectFailuresKey = shard.ControlPrefix + "ring.complaints"
	// connectFailureTTL only has to outlast the barrier after which the rows are read.
	connectFailureTTL = time.Minute
	// reannounceInterval applies while a node is still connecting.
	reannounceInterval = 200 * time.Millisecond
)

// Join makes the store follow the ring through node's log, and reject calls for
// non-control keys while node has no valid lease. Call it before node.Start.
func (s *Store) Join(node *control.Node) {
	node.Follow(ringTopic, &ringFollower{store: s, node: node, initialRing: s.Ring()})
	s.node.Store(node)
}

// A ringFollower is the receiving side of BroadcastRing.
type ringFollower struct {
	store       *Store
	node        *control.Node
	initialRing *ring.Ring // nil after the first successful Reset
}

func (f *ringFollower) Reset(ctx context.Context) error {
	r, err := f.store.RefreshRing(ctx)
	if err != nil {
		return err
	}
	// The control partition moves only while the cluster has one node, and that
	// node may have checked the membership table before this one registered.
	if f.initialRing != nil && hasControlMoveStarted(f.initialRing, r) {
		return errors.New("the control records began to move while this node started: start it again")
	}
	f.initialRing = nil
	return f.store.DrainWrites(ctx)
}

func hasControlMoveStarted(before, after *ring.Ring) bool {
	if before.HasDualPlacement() {
		return false
	}
	return after.HasDualPlacement() && after.IsMovingControl() || after.ControlShard() != before.ControlShard()
}

func (f *ringFollower) Apply(ctx context.Context, position control.Position, body []byte) error {
	epoch, _ := binary.Uvarint(body)
	if epoch > f.store.Ring().Epoch {
		if _, err := f.store.RefreshRing(ctx); err != nil {
			return err
		}
	}
	r := f.store.Ring()
	if err := f.store.DrainWrites(ctx); err != nil {
		return err
	}
	if r.Epoch != epoch || r.Phase() != ring.Announce {
		return nil
	}
	return f.reportConnectFailure(ctx, r, position)
}

// reportConnectFailure writes this node's row under connectFailuresKey if any shard of r is down.
func (f *ringFollower) reportConnectFailure(ctx context.Context, r *ring.Ring, position control.Position) error {
	for _, name := range r.ShardNames() {
		err := f.store.getConn(name).getHealthError()
		if err == nil {
			continue
		}
		failure := shard.Row{
			Key:           connectFailuresKey,
			ClusteringKey: f.node.Name(),
			Version:       int64(position),
			TTL:           connectFailureTTL,
		}
		if !errors.Is(err, errConnecting) {
			failure.Value = []byte(err.Error())
		}
		return f.store.Insert(ctx, failure)
	}
	return nil
}

// A ringMessage identifies a published ringTopic message.
type ringMessage struct {
	epoch    uint64
	position control.Position
}

// BroadcastRing returns nil once every node routes by r or a later ring, and has
// no write in flight under an earlier one. If r is in the Announce phase, every
// node must also have reached every shard. The error names the nodes that have not.
func (s *Store) BroadcastRing(ctx context.Context, r *ring.Ring) error {
	node := s.node.Load()
	message := s.unacknowledgedMessage.Swap(nil)
	isReused := message != nil && message.epoch == r.Epoch
	if !isReused {
		position, err := node.Publish(ctx, ringTopic, binary.AppendUvarint(nil, r.Epoch))
		if err != nil {
			return err
		}
		message = &ringMessage{epoch: r.Epoch, position: position}
	}
	if outcome := node.AwaitBarrier(ctx, message.position); !outcome.IsConfirmed() {
		s.unacknowledgedMessage.Store(message) // retries reuse it, so that a long wait does not fill the log
		return newBarrierError(outcome, message.position)
	}
	if r.Phase() != ring.Announce {
		return nil
	}
	if isReused {
		return s.BroadcastRing(ctx, r) // the failures reported for that message may have expired
	}
	failures, err := s.Range(ctx, connectFailuresKey, shard.Span{})
	failures = slices.DeleteFunc(failures, func(row shard.Row) bool { return row.Version < int64(message.position) })
	if len(failures) == 0 {
		return err
	}
	for _, failure := range failures {
		if len(failure.Value) > 0 {
			return fmt.Errorf("node %s cannot reach a shard: %s", failure.ClusteringKey, failure.Value)
		}
	}
	_ = retry.Sleep(ctx, reannounceInterval) // Publish fails if ctx has ended
	return s.BroadcastRing(ctx, r)
}

func newBarrierError(outcome control.Outcome, position control.Position) error {
	if len(outcome.UnacknowledgedNodes) == 0 {
		return errors.New("the membership table cannot be read")
	}
	return fmt.Errorf("node %s did not acknowledge control log position %d: "+
		"start it, wait until its lease ends, or, if it is dead, run `terse shards forget`",
		strings.Join(outcome.UnacknowledgedNodes, ", "), position)
}
