package ring_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"terse/shard/ring"
)

// The partition hash is part of the stored format. The assignment of partitions is
// not, but if it changes, every cluster's next move copies far more than necessary.
func TestPartitioningMatchesGoldenValues(t *testing.T) {
	table := ring.Table{}.Rebalance([]string{"a", "b", "c"}, 1)
	var owners string
	for partition := range ring.PartitionCount {
		owners += table.GetAssignment(partition).Shard
	}
	got := fmt.Sprintf("%d %d %d %v %x %q",
		ring.GetPartition("a"), ring.GetPartition("terse"), ring.GetPartition("!log"),
		table.CountPartitions(), xxhash.Sum64String(owners), ring.Assignment{Epoch: 300}.Prefix())
	const expected = `3675 3772 4096 map[a:1363 b:1397 c:1336] 528cff4017f7dafe "\xac\x02"`
	if got != expected {
		t.Fatalf("got %s, expected %s", got, expected)
	}
}

func TestRebalanceMovesOnlyAddedShardsShare(t *testing.T) {
	for _, format := range []string{"%d", "shard-%d", "terse_%02d", "eu-west-%d"} {
		names := []string{fmt.Sprintf(format, 0)}
		table := ring.Table{}.Rebalance(names, 1)
		for epoch := uint64(2); epoch <= 6; epoch++ {
			added := fmt.Sprintf(format, epoch)
			names = append(names, added)
			next := table.Rebalance(names, epoch)
			movedCount := 0
			for partition := range ring.PartitionCount + 1 {
				if assignment := next.GetAssignment(partition); assignment != table.GetAssignment(partition) {
					movedCount++
					if assignment != (ring.Assignment{Shard: added, Epoch: epoch}) ||
						partition == ring.ControlPartition {
						t.Fatalf("adding %s assigned partition %d to %v", added, partition, assignment)
					}
				}
			}
			if share := float64(movedCount*len(names)) / ring.PartitionCount; share < 0.85 || share > 1.15 {
				t.Errorf("adding %s moved %.2f times the ideal share", added, share)
			}
			table = next
		}
	}
}

func TestRebalanceIgnoresNameOrder(t *testing.T) {
	one := ring.Table{}.Rebalance([]string{"a", "b", "c"}, 1)
	other := ring.Table{}.Rebalance([]string{"c", "a", "b"}, 1)
	if !slices.Equal(one.Assignments, other.Assignments) || !slices.Equal(one.Slots, other.Slots) {
		t.Fatal("Rebalance returned different tables for two orders of the same names")
	}
}

func TestReassignedPartitionGetsNewPrefix(t *testing.T) {
	two := ring.Table{}.Rebalance([]string{"a", "b"}, 1)
	three := two.Rebalance([]string{"a", "b", "c"}, 2)
	restored := three.Rebalance([]string{"a", "b"}, 300)
	rapid.Check(t, func(t *rapid.T) {
		key := string(rapid.SliceOfN(rapid.Byte(), 1, 20).Draw(t, "key"))
		partition := ring.GetPartition(key)
		first, last := two.GetAssignment(partition), restored.GetAssignment(partition)
		if got, _, ok := restored.ParseOwnedKey(last.Shard, last.Prefix()+key); !ok || got != key {
			t.Fatalf("ParseOwnedKey = %q, %t; expected %q, true", got, ok, key)
		}
		_, _, stillOwned := restored.ParseOwnedKey(first.Shard, first.Prefix()+key)
		if isUnmoved := three.GetAssignment(partition) == first; stillOwned != isUnmoved || first.Shard != last.Shard {
			t.Fatalf("assignments %v, %v, %v: the first stored key is owned = %t",
				first, three.GetAssignment(partition), last, stillOwned)
		}
	})
}

func FuzzValidRingIsRoutable(f *testing.F) {
	valid := &ring.Ring{Shards: make([]ring.Member, 1), Table: ring.Table{}.Rebalance([]string{"a"}, 1)}
	valid.Shards[0].Spec.Name = "a"
	seed, _ := json.Marshal(valid)
	f.Add(seed)
	f.Add([]byte(`{"table":{"homes":[],"slots":[1]},"move":{"phase":"copy"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r *ring.Ring
		if json.Unmarshal(data, &r) != nil || r.Validate() != nil {
			return
		}
		r.IsMovingControl()
		for name := range r.Table.CountPartitions() {
			if _, ok := r.FindMember(name); !ok {
				t.Fatalf("shard %q is not a member", name)
			}
		}
	})
}
