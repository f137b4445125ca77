package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"terse/shard"
	"terse/shard/embedded"
	"terse/shard/ring"
)

// Options configure a Store. All are optional.
type Options struct {
	// DataDir is the node's data directory, as an absolute path. It contains the
	// default shard and the ring file.
	DataDir string
	Log     *slog.Logger
	Metrics prometheus.Registerer
	// FS and CacheSize are passed to each embedded shard.
	FS        embedded.FileSystem
	CacheSize int64
	// Open replaces the real back ends.
	Open Opener
}

// Open joins the cluster that the shards in specs belong to, or bootstraps one
// if they are all new. The stored ring determines routing, and specs are only
// used to find it. Without specs there is one embedded shard in options.DataDir.
func Open(ctx context.Context, specs []shard.Spec, options Options) (*Store, error) {
	s := newStore(specs, options)
	if len(specs) == 0 {
		if options.DataDir == "" {
			return nil, newShardsError("there are no shards and no data directory")
		}
		specs = []shard.Spec{s.getDefaultSpec()}
	}
	if err := Validate(specs); err != nil {
		return nil, err
	}
	discovery := &ringDiscovery{Store: s, probes: s.probeShards(ctx, specs)}
	defer func() { discovery.probes.close() }()
	r, err := discovery.findRing(ctx)
	if err != nil {
		return nil, err
	}
	if err := discovery.validateProbes(r); err != nil {
		return nil, err
	}
	s.logConfigDrift(specs, r)
	s.start(r, discovery.probes)
	return s, nil
}

func (s *Store) getDefaultSpec() shard.Spec {
	return shard.Spec{Name: DefaultShard, Path: filepath.Join(s.options.DataDir, DefaultShard)}
}

// A ringDiscovery holds the shards that Open has probed while looking for the ring.
type ringDiscovery struct {
	*Store
	probes shardProbes
}

// findRing picks a seed, which is any committed ring, and resolves it to the current one. The
// seed comes from the ring file, a configured shard, the default shard, or else a bootstrap.
func (d *ringDiscovery) findRing(ctx context.Context) (*ring.Ring, error) {
	saved, err := d.readRingFile()
	if err != nil {
		return nil, err
	}
	seed := d.probes.findNewestRing()
	if saved != nil && (seed == nil || seed.Cluster != saved.Cluster || seed.Epoch < saved.Epoch) {
		return d.resolveSavedRing(ctx, saved)
	}
	if seed == nil {
		seed, err = d.readDefaultShardRing(ctx)
	}
	if err == nil && seed == nil {
		seed, err = d.bootstrapCluster(ctx)
	}
	if err != nil {
		return nil, err
	}
	return d.resolveRing(ctx, seed)
}

// resolveSavedRing is resolveRing with errors that point the operator to the ring file.
func (d *ringDiscovery) resolveSavedRing(ctx context.Context, saved *ring.Ring) (*ring.Ring, error) {
	r, err := d.resolveRing(ctx, saved)
	if err == nil {
		err = d.validateProbes(r)
	}
	switch {
	case err == nil:
		return r, nil
	case errors.Is(err, embedded.ErrInUse) || errors.Is(err, shard.ErrFull):
		return nil, err
	}
	return nil, fmt.Errorf("%w (%s says that this data directory belongs to cluster %s: "+
		"to leave that cluster, use another data directory)", err, d.getRingFilePath(), saved.Cluster)
}

// readDefaultShardRing returns the ring of a default shard that exists but is not in the config, or nil.
func (d *ringDiscovery) readDefaultShardRing(ctx context.Context) (*ring.Ring, error) {
	spec := d.getDefaultSpec()
	isProbed := slices.ContainsFunc(d.probes, func(probe *shardProbe) bool { return isSameLocation(probe.spec, spec) })
	if d.options.DataDir == "" || isProbed || !embedded.HasPath(d.options.FS, spec.Path) {
		return nil, nil
	}
	probes := d.probeShards(ctx, []shard.Spec{spec})
	defer probes.close()
	return probes[0].metadata.Ring, probes[0].err
}

// resolveRing follows the control shards' metadata from r to the current ring, and opens its shards.
func (d *ringDiscovery) resolveRing(ctx context.Context, r *ring.Ring) (*ring.Ring, error) {
	for {
		controlProbe, err := d.probeControlShard(ctx, r)
		if err != nil {
			return nil, fmt.Errorf("the control shard is needed to start: %w", err)
		}
		stored := controlProbe.metadata.Ring
		switch {
		case stored.Epoch > r.Epoch:
			r = stored
		case r.Bootstrapping:
			if err := d.finishBootstrap(ctx, controlProbe); err != nil {
				return nil, err
			}
		default:
			return r, d.probeMembers(ctx, r)
		}
	}
}

func (d *ringDiscovery) probeControlShard(ctx context.Context, r *ring.Ring) (*shardProbe, error) {
	member, _ := r.FindMember(r.ControlShard())
	probe := d.getOrAddProbe(member)
	if probe.err == nil {
		probe.err = probe.refresh(ctx, d.options.Open, false)
	}
	return probe, probe.checkIsMember(r, member)
}

// getOrAddProbe returns the probe of member's location in the config, or else of its location in the ring.
func (d *ringDiscovery) getOrAddProbe(member ring.Member) *shardProbe {
	if probe := d.probes.findByName(member.Spec.Name); probe != nil {
		return probe
	}
	added := &shardProbe{spec: d.ResolveSpec(member.Spec)}
	for _, other := range d.probes {
		if other.metadata.ID == member.ID { // the config lists member under another name
			added.err = other.metadata.checkNoConflict(other.metadata.Ring, other.spec)
			return added
		}
	}
	d.probes = append(d.probes, added)
	return added
}

// probeMembers probes every member whose metadata has not been read yet. It may
// be missing from the config, or have been initialized since the first probe.
func (d *ringDiscovery) probeMembers(ctx context.Context, r *ring.Ring) error {
	for _, member := range r.Shards {
		probe := d.getOrAddProbe(member)
		if probe.err == nil && probe.metadata.Ring == nil {
			probe.err = probe.refresh(ctx, d.options.Open, false)
		}
	}
	return ctx.Err()
}

// validateProbes rejects a shard whose metadata contradicts r. Only a Cassandra shard may be down.
func (d *ringDiscovery) validateProbes(r *ring.Ring) error {
	for _, probe := range d.probes {
		if err := probe.metadata.checkNoConflict(r, probe.spec); err != nil {
			return err
		}
	}
	for _, probe := range d.probes {
		isCassandraDown := probe.spec.Cassandra != nil && errors.Is(probe.err, shard.ErrUnavailable)
		if !r.NeedsShard(probe.spec.Name) || isCassandraDown {
			continue
		}
		member, _ := r.FindMember(probe.spec.Name)
		if err := probe.checkIsMember(r, member); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) logConfigDrift(specs []shard.Spec, r *ring.Ring) {
	if configured := GetShardNames(specs); !slices.Equal(configured, r.ShardNames()) {
		s.log.Warn("the configured shards differ from the stored ring, which this node follows; "+
			"update the config, or move to it with `terse shards apply`",
			"configured", configured, "stored", r.ShardNames())
	}
}
