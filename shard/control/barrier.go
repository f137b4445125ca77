package control

import (
	"context"
	"slices"
	"time"
)

const (
	// barrierTimeout is how long a barrier waits for a node that was responsive until now.
	barrierTimeout = time.Second
	// The interval between reads of the membership table grows by half each time,
	// so that a fast acknowledgement is seen quickly and a slow one costs few reads.
	minBarrierPollInterval = time.Millisecond
	maxBarrierPollInterval = 50 * time.Millisecond
)

// An Outcome is the result of a barrier. The zero Outcome means that every node acknowledged it.
type Outcome struct {
	// UnacknowledgedNodes is empty if the membership table could not be read.
	UnacknowledgedNodes []string
	// StaleUntil is the latest time at which any node may still serve the old state.
	StaleUntil time.Time
}

// IsConfirmed reports whether every node acknowledged the barrier.
func (o Outcome) IsConfirmed() bool { return o.StaleUntil.IsZero() }

// Merge returns the combined outcome of two barriers.
func (o Outcome) Merge(other Outcome) Outcome {
	names := slices.Concat(o.UnacknowledgedNodes, other.UnacknowledgedNodes)
	slices.Sort(names)
	if other.StaleUntil.After(o.StaleUntil) {
		o.StaleUntil = other.StaleUntil
	}
	return Outcome{UnacknowledgedNodes: slices.Compact(names), StaleUntil: o.StaleUntil}
}

// AwaitBarrier waits until member.Position >= position for every member, or for
// barrierTimeout. It does not wait for a member that timed out at an earlier
// barrier and has not written its row since.
func (n *Node) AwaitBarrier(ctx context.Context, position Position) Outcome {
	deadline := time.Now().Add(barrierTimeout)
	interval := minBarrierPollInterval
	for {
		lagging, err := n.listLaggingMembers(ctx, position)
		isTimedOut := ctx.Err() != nil || time.Now().After(deadline)
		switch {
		case err != nil && isTimedOut:
			// Any member may have just renewed its lease.
			return Outcome{StaleUntil: time.Now().UTC().Add(n.options.Lease + time.Second).Truncate(time.Second)}
		case err == nil && (isTimedOut || !slices.ContainsFunc(lagging, n.shouldWaitFor)):
			return n.recordTimeouts(lagging)
		}
		time.Sleep(interval)
		interval = min(interval*3/2, maxBarrierPollInterval)
	}
}

// listLaggingMembers returns the members that have not applied the log up to position.
func (n *Node) listLaggingMembers(ctx context.Context, position Position) ([]Member, error) {
	members, err := n.ListMembers(ctx)
	if err != nil {
		return nil, err
	}
	n.pruneTimeouts(members)
	return slices.DeleteFunc(members, func(member Member) bool {
		isSelf := member.instanceKey == n.getInstanceKey()
		return member.Position >= position || isSelf && n.Position() >= position
	}), nil
}

func (n *Node) shouldWaitFor(member Member) bool {
	timedOutVersion, _ := n.timedOutVersions.Load(member.instanceKey)
	return timedOutVersion != member.rowVersion
}

// pruneTimeouts removes the recorded timeouts of processes that are no longer among members.
func (n *Node) pruneTimeouts(members []Member) {
	for instanceKey := range n.timedOutVersions.Range {
		if !slices.ContainsFunc(members, func(member Member) bool { return member.instanceKey == instanceKey }) {
			n.timedOutVersions.Delete(instanceKey)
		}
	}
}

func (n *Node) recordTimeouts(members []Member) Outcome {
	var outcome Outcome
	for _, member := range members {
		n.timedOutVersions.Store(member.instanceKey, member.rowVersion)
		outcome = outcome.Merge(Outcome{UnacknowledgedNodes: []string{member.Name}, StaleUntil: member.LeaseExpiresAt})
	}
	return outcome
}
