package control

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"terse/internal/wire"
	"terse/shard"
)

// Each process has its own row in the membership table, with the clustering key
// name + "\x00" + a random ID. Only that process writes the row, by Inserts of
// increasing versions, so heartbeats need no transaction and never contend.
const (
	membershipKey     = shard.ControlPrefix + "roster"
	heartbeatInterval = 10 * time.Second
	// minHeartbeatsPerLease shortens heartbeatInterval for a short lease.
	minHeartbeatsPerLease = 4
	// unresponsiveAfter tolerates one missed heartbeat.
	unresponsiveAfter = 2 * heartbeatInterval
	// ownEntryReportDelay batches the reports of a node's own entries, for which
	// other nodes rarely wait.
	ownEntryReportDelay = 250 * time.Millisecond
	// leaseRoundingMargin covers the rounding to seconds of a row's TTL and of a lease's end.
	leaseRoundingMargin = 2 * time.Second
)

// ErrNoSuchNode means that the membership table has no node of the given name.
var ErrNoSuchNode = errors.New("the cluster has no such node")

// A positionReport is what this process last wrote to its row.
type positionReport struct {
	rowVersion int64
	position   Position
	sentAt     time.Time
}

// A Member is a row of the membership table.
type Member struct {
	Name     string   `json:"name"`
	Position Position `json:"position"`
	// LastSeen is when the row was last written, derived from its TTL and thus from the store's clock.
	LastSeen time.Time `json:"lastSeen"`
	// Unresponsive means that the node has missed heartbeats.
	Unresponsive bool `json:"silent"`
	// LeaseExpiresAt is when the node stops serving unless it sends another heartbeat.
	LeaseExpiresAt time.Time `json:"leaseEnds"`

	instanceKey string
	rowVersion  int64
	// endpoint is empty while the process is starting, and in a row that an older release wrote.
	endpoint string
}

// ListMembers returns the membership table, ordered by name.
func (n *Node) ListMembers(ctx context.Context) ([]Member, error) {
	rows, err := n.store.Range(ctx, membershipKey, shard.Span{})
	if err != nil {
		return nil, err
	}
	now := time.Now().UTC()
	members := make([]Member, len(rows))
	for i, row := range rows {
		name, _, _ := strings.Cut(row.ClusteringKey, "\x00")
		fields := wire.NewReader(row.Value)
		position := Position(fields.Int())
		lease := time.Duration(fields.Int())
		age := max(0, getMemberTTL(lease)-row.TTL)
		members[i] = Member{
			Name:           name,
			Position:       position,
			LastSeen:       now.Add(-age).Truncate(time.Second),
			Unresponsive:   age > unresponsiveAfter,
			LeaseExpiresAt: now.Add(lease - age + leaseRoundingMargin).Truncate(time.Second),
			instanceKey:    row.ClusteringKey,
			rowVersion:     row.Version,
			endpoint:       fields.Text(),
		}
	}
	return members, nil
}

// getMemberTTL returns a TTL that exceeds lease by a margin for clock skew between the store's hosts.
func getMemberTTL(lease time.Duration) time.Duration { return lease + lease/10 + time.Second }

// RemoveMember removes a dead node, so that barriers no longer wait for it. A node
// that is in fact alive registers again with its next heartbeat. A process of
// that name with Position >= probePosition is alive, and is not removed.
func (n *Node) RemoveMember(ctx context.Context, name string, probePosition Position) error {
	isDead := func(member Member) bool { return member.Name == name && member.Position < probePosition }
	found, err := n.evictMembers(ctx, isDead)
	if err == nil && !found {
		return ErrNoSuchNode
	}
	return err
}

func (n *Node) evictMembers(ctx context.Context, isDead func(Member) bool) (found bool, err error) {
	members, err := n.ListMembers(ctx)
	if err != nil {
		return false, err
	}
	var instanceKeys []string
	for _, member := range members {
		if isDead(member) {
			instanceKeys = append(instanceKeys, member.instanceKey)
		}
	}
	if len(instanceKeys) == 0 {
		return false, nil
	}
	return true, n.store.Delete(ctx, membershipKey, instanceKeys...)
}

// registerNode adds a row with a new instance key, because a deleted address cannot be reused.
func (n *Node) registerNode(ctx context.Context) error {
	n.lastReport = positionReport{}
	n.instanceKey.Store(new(n.options.Name + "\x00" + rand.Text()))
	return n.reportPosition(ctx)
}

func (n *Node) getInstanceKey() string { return *n.instanceKey.Load() }

// sendHeartbeat keeps the node in the membership table for another lease.
func (n *Node) sendHeartbeat(ctx context.Context) error {
	if err := n.reportPosition(ctx); err != nil {
		return err
	}
	row, err := n.store.Get(ctx, membershipKey, n.getInstanceKey())
	if err != nil || row.Exists() {
		return err
	}
	n.options.Log.Warn("this node was removed from the membership table while running, registering again; "+
		"node names must be unique", "name", n.options.Name)
	return n.registerNode(ctx)
}

func (n *Node) reportPosition(ctx context.Context) error {
	position := n.Position()
	value := wire.AppendInt(nil, position)
	value = wire.AppendInt(value, n.options.Lease)
	value = wire.AppendBytes(value, n.endpoint)
	n.lastReport.rowVersion++
	err := n.store.Insert(ctx, shard.Row{
		Key:           membershipKey,
		ClusteringKey: n.getInstanceKey(),
		Value:         value,
		Version:       n.lastReport.rowVersion,
		TTL:           getMemberTTL(n.options.Lease),
	})
	if err != nil {
		return err
	}
	n.lastReport.position = position
	n.lastReport.sentAt = time.Now()
	return nil
}
