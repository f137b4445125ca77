package control

import (
	"context"
	"fmt"
	"slices"
)

// LivenessProbeTopic has no follower. A node shows that it is alive by
// acknowledging the position of an entry with this topic.
const LivenessProbeTopic = "roll-call"

// evictPreviousInstance removes the rows that earlier processes with this node's
// name left. It fails if such a process responds to a probe, because that process
// would keep serving with no barrier waiting for it.
func (n *Node) evictPreviousInstance(ctx context.Context) error {
	isPrevious := func(member Member) bool {
		return member.instanceKey != n.getInstanceKey() && (member.Name == n.options.Name || n.options.IsSingleNode())
	}
	members, err := n.ListMembers(ctx)
	if err != nil || !slices.ContainsFunc(members, isPrevious) {
		return err
	}
	if n.options.IsSingleNode() {
		_, err = n.evictMembers(ctx, isPrevious)
		return err
	}
	probePosition, err := n.probeMembers(ctx)
	if err != nil {
		return err
	}
	members, err = n.ListMembers(ctx)
	if err != nil {
		return err
	}
	isRunning := func(member Member) bool { return isPrevious(member) && member.Position >= probePosition }
	if slices.ContainsFunc(members, isRunning) {
		return fmt.Errorf("a node named %q is running already: give each node a node_name of its own", n.options.Name)
	}
	// Two processes that start together do not respond to each other's probes. Each one:
	//
	//  1. checks that its own row exists;
	//  2. deletes the other's row;
	//  3. checks its own row again.
	//
	// Whichever finishes step 2 last has already been deleted, so at most one passes step 3.
	if err := n.checkRegistered(ctx); err != nil {
		return err
	}
	_, err = n.evictMembers(ctx, func(member Member) bool { return isPrevious(member) && n.canReplace(member) })
	if err != nil {
		return err
	}
	return n.checkRegistered(ctx)
}

// canReplace reports whether an unresponsive member with this node's name is known not to serve.
// One on another endpoint may be paused or partitioned, so barriers must keep waiting for it.
func (n *Node) canReplace(member Member) bool {
	if member.endpoint == "" || member.endpoint == n.options.Endpoint {
		return true
	}
	n.options.Log.Warn("an unresponsive process has this node's name, "+
		"and edits respond with 202 until its lease ends; if it is dead, run terse shards forget",
		"name", member.Name, "endpoint", member.endpoint)
	return false
}

// probeMembers publishes a liveness probe, waits for the members to apply it, and returns
// its position. It leaves this node's position unchanged and calls no follower, because
// a follower may write under the node's name.
func (n *Node) probeMembers(ctx context.Context) (Position, error) {
	head, err := n.findHead(ctx)
	if err != nil {
		return 0, err
	}
	replayStart := n.position.Swap(int64(head))
	n.isProbing = true
	defer func() {
		n.isProbing = false
		n.position.Store(replayStart)
	}()
	position, err := n.Publish(ctx, LivenessProbeTopic, nil)
	if err == nil {
		n.AwaitBarrier(ctx, position)
	}
	return position, err
}

// checkRegistered returns an error if another process has evicted this one during Start.
func (n *Node) checkRegistered(ctx context.Context) error {
	row, err := n.store.Get(ctx, membershipKey, n.getInstanceKey())
	if err != nil || row.Exists() {
		return err
	}
	return fmt.Errorf("another process is starting as node %q: give each node a node_name of its own", n.options.Name)
}
