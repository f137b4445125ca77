package cluster

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"terse/shard"
	"terse/shard/ring"
)

// metadataKey has the prefix of epoch 0, which no partition uses.
const metadataKey = "\x00stamp"

// shardMetadata is the row that identifies a shard. On the control shard, Ring is
// authoritative. On any other shard it is a committed but possibly outdated ring,
// from which the current one can be found. So a retired shard forwards to the cluster.
type shardMetadata struct {
	ID   string     `json:"id"`
	Name string     `json:"name"`
	Ring *ring.Ring `json:"ring"`

	rowVersion int64
}

// readMetadata returns the zero value if the shard has no metadata.
func readMetadata(ctx context.Context, backend shard.Store) (shardMetadata, error) {
	row, err := backend.Get(ctx, metadataKey, "")
	if err != nil || !row.Exists() {
		return shardMetadata{}, err
	}
	metadata, err := decodeMetadata(row.Value)
	metadata.rowVersion = row.Version
	return metadata, err
}

func decodeMetadata(data []byte) (shardMetadata, error) {
	var metadata shardMetadata
	err := json.Unmarshal(data, &metadata)
	if err == nil {
		err = metadata.Ring.Validate()
	}
	if err != nil {
		return shardMetadata{}, fmt.Errorf("the cluster metadata is damaged or from a later version: %w", err)
	}
	return metadata, nil
}

// write stores m if the row is still at m.rowVersion.
func (m shardMetadata) write(ctx context.Context, backend shard.Store) error {
	value, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return backend.CompareAndSwap(ctx, shard.Row{Key: metadataKey, Value: value, Version: m.rowVersion})
}

// checkIsMember returns an error unless m, which was read at spec, identifies member of r.
func (m shardMetadata) checkIsMember(r *ring.Ring, member ring.Member, spec shard.Spec) error {
	if m.Ring == nil {
		return newShardsError("%s is missing or empty, but the cluster stores data there: "+
			"correct its location or restore it", describeShard(spec))
	}
	if m.ID == member.ID {
		return nil
	}
	if err := m.checkNoConflict(r, spec); err != nil {
		return err
	}
	return newShardsError("%s was retired from this cluster, and is not the shard that now has its name",
		describeShard(spec))
}

// checkNoConflict returns an error if m, which was read at spec, belongs to
// another cluster than r, or to a member of r with a name other than spec.Name.
func (m shardMetadata) checkNoConflict(r *ring.Ring, spec shard.Spec) error {
	if m.Ring == nil {
		return nil
	}
	if m.Ring.Cluster != r.Cluster {
		return newShardsError("%s belongs to another cluster (%s, not %s)",
			describeShard(spec), m.Ring.Cluster, r.Cluster)
	}
	if member, ok := r.FindMemberByID(m.ID); ok && member.Spec.Name != spec.Name {
		return newShardsError("%s holds this cluster's shard %q: a shard cannot be renamed or have two names",
			describeShard(spec), member.Spec.Name)
	}
	return nil
}
