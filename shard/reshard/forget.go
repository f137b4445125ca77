package reshard

import (
	"context"
	"fmt"
	"slices"

	"terse/internal/problem"
	"terse/shard"
	"terse/shard/control"
)

// ForgetNode removes a dead node from the membership table. It rejects a node that
// responds to a probe, which would keep serving with no barrier waiting for it.
func (rs *Resharder) ForgetNode(ctx context.Context, name string) error {
	members, err := rs.node.ListMembers(ctx)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(members, func(member control.Member) bool { return member.Name == name }) {
		return problem.New(problem.NotFound,
			"the cluster has no node %.200q; `terse shards status` lists the nodes", name)
	}
	probePosition, err := rs.node.Publish(ctx, control.LivenessProbeTopic, nil)
	if err != nil {
		return err
	}
	outcome := rs.node.AwaitBarrier(ctx, probePosition)
	if !outcome.IsConfirmed() && len(outcome.UnacknowledgedNodes) == 0 {
		return fmt.Errorf("%w: the membership table cannot be read", shard.ErrUnavailable)
	}
	if !slices.Contains(outcome.UnacknowledgedNodes, name) {
		return problem.New(problem.Conflict,
			"node %s has just responded, so it is not dead; a node that is stopped leaves the cluster by itself", name)
	}
	return rs.node.RemoveMember(ctx, name, probePosition)
}
