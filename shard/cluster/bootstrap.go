package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"terse/shard/ring"
)

// idLength is the length of a cluster or shard ID: 16 base32 characters are 80 random bits.
const idLength = 16

func newID() string { return strings.ToLower(rand.Text()[:idLength]) }

// bootstrapCluster proposes a first ring and returns the one that was committed.
// A bootstrap has three steps, and any node can resume it after the first:
//
//  1. Write the ring, with Bootstrapping set, to the shard whose name sorts first.
//     This CompareAndSwap is the commit point, so concurrent nodes agree on one ring.
//  2. Write the metadata of the other shards (finishBootstrap).
//  3. Commit the next ring, with Bootstrapping cleared (finishBootstrap).
func (d *ringDiscovery) bootstrapCluster(ctx context.Context) (*ring.Ring, error) {
	for _, probe := range d.probes {
		if probe.err != nil {
			return nil, fmt.Errorf("no reachable shard belongs to a cluster, and creating one needs every shard: %w",
				probe.err)
		}
	}
	if err := d.probes.createBackends(ctx, d.options.Open); err != nil {
		return nil, err
	}
	if committed := d.probes.findNewestRing(); committed != nil {
		return committed, nil
	}
	r := &ring.Ring{Cluster: newID(), Epoch: 1, Bootstrapping: true}
	for _, probe := range d.probes {
		r.Shards = append(r.Shards, ring.Member{ID: newID(), Spec: d.toStoredSpec(probe.spec)})
	}
	r.Table = ring.Table{}.Rebalance(r.ShardNames(), r.Epoch)
	member, _ := r.FindMember(r.ControlShard())
	controlProbe := d.probes.findByName(r.ControlShard())
	if err := controlProbe.initializeMetadata(ctx, d.options.Open, member, r); err != nil {
		return nil, err
	}
	if controlProbe.metadata.Ring.Cluster == r.Cluster {
		d.log.Info("bootstrapped a cluster", "cluster", r.Cluster, "shards", r.ShardNames())
	}
	return controlProbe.metadata.Ring, nil
}

func (d *ringDiscovery) finishBootstrap(ctx context.Context, controlProbe *shardProbe) error {
	r := controlProbe.metadata.Ring
	for _, member := range r.Shards {
		probe := d.getOrAddProbe(member)
		if probe.err == nil {
			probe.err = probe.initializeMetadata(ctx, d.options.Open, member, r)
		}
		if err := probe.checkIsMember(r, member); err != nil {
			return err
		}
	}
	if !controlProbe.metadata.Ring.Bootstrapping {
		return nil // another node has finished it
	}
	metadata := controlProbe.metadata
	metadata.Ring = r.WithNextEpoch()
	metadata.Ring.Bootstrapping = false
	return controlProbe.writeMetadata(ctx, d.options.Open, metadata)
}
