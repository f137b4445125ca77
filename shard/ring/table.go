// Package ring maps keys to partitions and partitions to shards. It does no I/O.
package ring

import (
	"maps"
	"slices"

	"github.com/buraksezer/consistent"
	"github.com/cespare/xxhash/v2"

	"terse/shard"
)

const (
	// PartitionCount is the number of hash partitions. It is part of the stored format.
	PartitionCount = 4096
	// ControlPartition is the partition of the control keys, which are not hashed.
	ControlPartition = PartitionCount

	// With this many virtual nodes a new shard takes close to its ideal share, and the
	// load bound is never so tight that partitions move between existing shards.
	virtualNodesPerShard = 4096
	loadBound            = 1.25
)

// GetPartition returns the partition that key belongs to.
func GetPartition(key string) int {
	if shard.IsControlKey(key) {
		return ControlPartition
	}
	return int(xxhash.Sum64String(key) % PartitionCount)
}

// An Assignment is the shard that holds a partition, and the epoch at which it received it.
type Assignment struct {
	Shard string `json:"shard"`
	Epoch uint64 `json:"since"`
}

// A Table has an Assignment for every partition, including the control partition. It is
// stored rather than computed, so that no change of config or library can reroute a key.
type Table struct {
	Assignments []Assignment `json:"homes"`
	// Slots has an index into Assignments for each partition.
	Slots []uint16 `json:"slots"`
}

// GetAssignment returns the Assignment of partition.
func (t Table) GetAssignment(partition int) Assignment { return t.Assignments[t.Slots[partition]] }

// HasShard reports whether any partition is assigned to the named shard.
func (t Table) HasShard(name string) bool {
	return slices.ContainsFunc(t.Assignments, func(assignment Assignment) bool { return assignment.Shard == name })
}

// CountPartitions returns the partition count of each shard, excluding the control partition.
func (t Table) CountPartitions() map[string]int {
	counts := map[string]int{}
	for partition := range PartitionCount {
		counts[t.GetAssignment(partition).Shard]++
	}
	return counts
}

// ListSourceShards returns the sorted names of the shards that lose a partition in a move to target.
func (t Table) ListSourceShards(target Table) []string {
	sources := map[string]bool{}
	for partition := range PartitionCount + 1 {
		if assignment := t.GetAssignment(partition); assignment != target.GetAssignment(partition) {
			sources[assignment.Shard] = true
		}
	}
	return slices.Sorted(maps.Keys(sources))
}

// Rebalance returns the table for the named shards, whose order does not matter.
// A partition that changes shard is assigned at epoch. The control partition stays
// on its shard if that is in names, and otherwise goes to the name that sorts first.
func (t Table) Rebalance(names []string, epoch uint64) Table {
	members := make([]consistent.Member, len(names))
	for i, name := range names {
		members[i] = hashRingMember(name)
	}
	hashRing := consistent.New(members, consistent.Config{
		Hasher:            hasher{},
		PartitionCount:    PartitionCount,
		ReplicationFactor: virtualNodesPerShard,
		Load:              loadBound,
	})
	var next Table
	assignPartition := func(partition int, name string) {
		assignment := Assignment{Shard: name, Epoch: epoch}
		if t.Slots != nil && t.GetAssignment(partition).Shard == name {
			assignment = t.GetAssignment(partition)
		}
		if !slices.Contains(next.Assignments, assignment) {
			next.Assignments = append(next.Assignments, assignment)
		}
		next.Slots = append(next.Slots, uint16(slices.Index(next.Assignments, assignment)))
	}
	for partition := range PartitionCount {
		assignPartition(partition, hashRing.GetPartitionOwner(partition).String())
	}
	if t.Slots != nil && slices.Contains(names, t.GetAssignment(ControlPartition).Shard) {
		assignPartition(ControlPartition, t.GetAssignment(ControlPartition).Shard)
	} else {
		assignPartition(ControlPartition, slices.Min(names))
	}
	return next
}

func (t Table) isComplete() bool {
	return len(t.Slots) == PartitionCount+1 && int(slices.Max(t.Slots)) < len(t.Assignments)
}

type hashRingMember string

func (m hashRingMember) String() string { return string(m) }

type hasher struct{}

func (hasher) Sum64(data []byte) uint64 { return xxhash.Sum64(data) }
