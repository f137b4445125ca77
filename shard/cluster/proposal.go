package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"terse/shard"
	"terse/shard/embedded"
	"terse/shard/ring"
)

// A Proposal is a list of shards that has been validated against the ring.
// It holds connections until it is closed.
type Proposal struct {
	From *ring.Ring
	// Target is the partition table for the list.
	Target ring.Table
	// Specs is the list, resolved for this node.
	Specs []shard.Spec
	// Updated names the existing shards whose connection settings change.
	Updated []string

	store *Store
	added shardProbes
}

// ProposeShards checks that each of specs is reachable and writable, and is either
// the member of from with the same name, or unused. It changes nothing.
func (s *Store) ProposeShards(ctx context.Context, from *ring.Ring, specs []shard.Spec) (*Proposal, error) {
	// DrainWrites closes an embedded shard that has just been retired, which releases its lock.
	if err := cmp.Or(Validate(specs), s.DrainWrites(ctx)); err != nil {
		return nil, err
	}
	p := &Proposal{From: from, Target: from.Table, store: s}
	for _, spec := range specs {
		if err := p.addSpec(ctx, spec); err != nil {
			p.Close()
			return nil, newShardsError("%v", err)
		}
	}
	for _, name := range from.ShardNames() {
		if err := checkWritable(ctx, s.getConn(name)); err != nil {
			p.Close()
			return nil, newShardsError("a move needs every current shard: %v", err)
		}
	}
	if names := GetShardNames(specs); !slices.Equal(names, from.ShardNames()) {
		p.Target = from.Table.Rebalance(names, from.Epoch+1)
	}
	return p, nil
}

// addSpec appends spec to p.Specs, and validates it if it is new or has changed.
func (p *Proposal) addSpec(ctx context.Context, spec shard.Spec) error {
	s := p.store
	if spec.Path != "" && !filepath.IsAbs(spec.Path) {
		return fmt.Errorf("%s: the path must be absolute", describeShard(spec))
	}
	spec = s.ResolveSpec(s.toStoredSpec(spec))
	p.Specs = append(p.Specs, spec)
	member, isMember := p.From.FindMember(spec.Name)
	if isMember && encodeSpec(member.Spec) == encodeSpec(s.toStoredSpec(spec)) {
		return nil
	}
	if isMember {
		p.Updated = append(p.Updated, spec.Name)
	}
	// A directory that is open cannot be opened again to read its metadata.
	for _, other := range p.From.Shards {
		if spec.Path != "" && isSameLocation(s.getConn(other.Spec.Name).spec, spec) {
			return shardMetadata{ID: other.ID, Ring: p.From}.checkNoConflict(p.From, spec)
		}
	}
	if lacksPassword(spec) {
		return fmt.Errorf("%s: an inline password is not sent to running nodes; use password_file", describeShard(spec))
	}
	probes := s.probeShards(ctx, []shard.Spec{spec})
	if isMember {
		defer probes.close()
		return p.checkUpdatedShard(probes[0], member)
	}
	p.added = append(p.added, probes[0])
	return p.checkAddedShard(ctx, probes[0])
}

func encodeSpec(spec shard.Spec) string {
	data, _ := json.Marshal(spec, json.Deterministic(true))
	return string(data)
}

func lacksPassword(spec shard.Spec) bool {
	settings := spec.Cassandra
	return settings != nil && settings.Username != "" && settings.Password == "" && settings.PasswordFile == ""
}

// checkUpdatedShard checks that new connection settings reach the back end that is
// in use. A copy of that back end has the same metadata, but another identity.
func (p *Proposal) checkUpdatedShard(probe *shardProbe, member ring.Member) error {
	c := p.store.getConn(probe.spec.Name)
	if probe.err == nil && probe.metadata.Ring == nil {
		return fmt.Errorf("%s is missing or empty; the cluster has that shard in %s",
			describeShard(probe.spec), DescribeLocation(c.spec))
	}
	if err := cmp.Or(probe.checkIsMember(p.From, member), c.getHealthError()); err != nil {
		return err
	}
	if probe.spec.Cassandra == nil || getIdentity(probe.backend) != getIdentity(c.backend) {
		return fmt.Errorf("%s is a copy of the shard in use, which is in %s",
			describeShard(probe.spec), DescribeLocation(c.spec))
	}
	return nil
}

// checkAddedShard checks that a new shard is unused and writable.
func (p *Proposal) checkAddedShard(ctx context.Context, probe *shardProbe) error {
	if err := cmp.Or(probe.err, probe.metadata.checkNoConflict(p.From, probe.spec)); err != nil {
		return err
	}
	switch {
	case probe.backend != nil:
		return probe.wrapError(checkWritable(ctx, probe.backend))
	case probe.spec.Cassandra != nil:
		return nil // the hosts are reachable, and any further check would have to create the keyspace
	default:
		return probe.wrapError(embedded.CheckWritable(p.store.options.FS, probe.spec.Path))
	}
}

// checkWritable exercises the write path with a CompareAndSwap that always conflicts.
func checkWritable(ctx context.Context, backend shard.Store) error {
	err := backend.CompareAndSwap(ctx, shard.Row{Key: metadataKey, ClusteringKey: "trial", Version: math.MaxInt32})
	if errors.Is(err, shard.ErrConflict) {
		return nil
	}
	return err
}

// MovesPartitions reports whether any partition would be reassigned.
func (p *Proposal) MovesPartitions() bool { return len(p.From.Table.ListSourceShards(p.Target)) > 0 }

// Begin creates and initializes the new shards, and commits the ring that announces
// the move. It returns shard.ErrConflict if the current ring is no longer p.From.
func (p *Proposal) Begin(ctx context.Context) (*ring.Ring, error) {
	s := p.store
	if err := p.added.createBackends(ctx, s.options.Open); err != nil {
		return nil, newShardsError("%v", err)
	}
	next := p.From.WithNextEpoch()
	for _, spec := range p.Specs {
		i := slices.IndexFunc(next.Shards, func(member ring.Member) bool { return member.Spec.Name == spec.Name })
		if i >= 0 {
			next.Shards[i].Spec = s.toStoredSpec(spec)
		}
	}
	for _, probe := range p.added {
		member := ring.Member{ID: newID(), Spec: s.toStoredSpec(probe.spec)}
		if err := probe.initializeMetadata(ctx, s.options.Open, member, p.From); err != nil {
			return nil, err
		}
		if err := probe.metadata.checkNoConflict(next, probe.spec); err != nil {
			return nil, err
		}
		// A back end keeps its first ID, so that a concurrent proposal's metadata is never overwritten.
		member.ID = probe.metadata.ID
		next.Shards = append(next.Shards, member)
	}
	if p.MovesPartitions() {
		next.Move = &ring.Move{
			ID:      next.Epoch,
			Phase:   ring.Announce,
			Target:  p.Target,
			Sources: p.From.Table.ListSourceShards(p.Target),
			Started: time.Now().UTC().Truncate(time.Second),
		}
	}
	return next, s.commitRing(ctx, next, p.added)
}

// Close closes the connections that Begin has not passed to the store.
func (p *Proposal) Close() { p.added.close() }
