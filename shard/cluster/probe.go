package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"terse/shard"
	"terse/shard/ring"
)

// A shardProbe is the result of opening the location in spec and reading its metadata.
type shardProbe struct {
	spec     shard.Spec
	backend  shard.Backend // nil if the location is absent or unreachable
	metadata shardMetadata
	err      error
}

type shardProbes []*shardProbe

// probeShards probes specs concurrently, and creates nothing.
func (s *Store) probeShards(ctx context.Context, specs []shard.Spec) shardProbes {
	probes := make(shardProbes, len(specs))
	var group sync.WaitGroup
	for i, spec := range specs {
		probes[i] = &shardProbe{spec: spec}
		group.Go(func() { probes[i].err = probes[i].refresh(ctx, s.options.Open, false) })
	}
	group.Wait()
	return probes
}

// refresh opens the back end if necessary, and reads its metadata again.
func (p *shardProbe) refresh(ctx context.Context, open Opener, create bool) (err error) {
	if p.backend == nil {
		backend, err := open(ctx, p.spec, create)
		if errors.Is(err, ErrAbsent) && !create {
			return nil
		}
		if err != nil {
			return p.wrapError(err)
		}
		p.backend = backend
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	p.metadata, err = readMetadata(ctx, p.backend)
	return p.wrapError(err)
}

// initializeMetadata creates the shard and writes its metadata, unless it has some already.
func (p *shardProbe) initializeMetadata(ctx context.Context, open Opener, member ring.Member, r *ring.Ring) error {
	err := p.refresh(ctx, open, true)
	if err != nil || p.metadata.Ring != nil {
		return err
	}
	return p.writeMetadata(ctx, open, shardMetadata{ID: member.ID, Name: member.Spec.Name, Ring: r})
}

// writeMetadata tries to store metadata. Afterwards p.metadata is the stored
// value, which is another node's if that node wrote first.
func (p *shardProbe) writeMetadata(ctx context.Context, open Opener, metadata shardMetadata) error {
	if err := metadata.write(ctx, p.backend); err != nil && !errors.Is(err, shard.ErrConflict) {
		return p.wrapError(err)
	}
	return p.refresh(ctx, open, true)
}

// checkIsMember returns an error if the probe failed or found a shard other than member.
func (p *shardProbe) checkIsMember(r *ring.Ring, member ring.Member) error {
	return cmp.Or(p.err, p.metadata.checkIsMember(r, member, p.spec))
}

func (p *shardProbe) wrapError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", describeShard(p.spec), err)
}

func (probes shardProbes) findByName(name string) *shardProbe {
	for _, probe := range probes {
		if probe.spec.Name == name {
			return probe
		}
	}
	return nil
}

// findNewestRing returns the ring with the highest epoch in the first cluster found, or nil.
func (probes shardProbes) findNewestRing() (newest *ring.Ring) {
	for _, probe := range probes {
		r := probe.metadata.Ring
		if r != nil && (newest == nil || r.Cluster == newest.Cluster && r.Epoch > newest.Epoch) {
			newest = r
		}
	}
	return newest
}

// createBackends creates the absent back ends, and rejects two specs that resolve to the same one.
func (probes shardProbes) createBackends(ctx context.Context, open Opener) error {
	specsByIdentity := map[string]shard.Spec{}
	for _, probe := range probes {
		if err := probe.refresh(ctx, open, true); err != nil {
			return err
		}
		identity := getIdentity(probe.backend)
		if other, isDuplicate := specsByIdentity[identity]; isDuplicate && identity != "" {
			return newDuplicateLocationError(other, probe.spec)
		}
		specsByIdentity[identity] = probe.spec
	}
	return nil
}

// getIdentity returns "" for an embedded shard, whose lock file prevents opening it twice.
func getIdentity(backend shard.Backend) string {
	if identified, ok := backend.(interface{ Identity() string }); ok {
		return identified.Identity()
	}
	return ""
}

// close closes the back ends that no conn owns.
func (probes shardProbes) close() {
	for _, probe := range probes {
		if probe.backend != nil {
			_ = probe.backend.Close() // every write is already synced
			probe.backend = nil
		}
	}
}
