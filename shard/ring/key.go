package ring

import "encoding/binary"

// Prefix returns the prefix of a partition's keys on its shard. It encodes the
// epoch of the assignment, so that a partition that moves back to a shard is not
// hidden by the tombstones left there. Epoch 0 is reserved for shard metadata.
func (a Assignment) Prefix() string { return string(binary.AppendUvarint(nil, a.Epoch)) }

// SplitKey splits a stored key into the epoch of its prefix and the caller's key.
func SplitKey(storedKey string) (epoch uint64, key string) {
	epoch, prefixLength := binary.Uvarint([]byte(storedKey[:min(len(storedKey), binary.MaxVarintLen64)]))
	return epoch, storedKey[max(prefixLength, 0):]
}

// ParseOwnedKey returns the caller's key and the partition of storedKey. ok
// reports whether t assigns that partition to shardName at storedKey's epoch.
func (t Table) ParseOwnedKey(shardName, storedKey string) (key string, partition int, ok bool) {
	epoch, key := SplitKey(storedKey)
	partition = GetPartition(key)
	return key, partition, t.GetAssignment(partition) == Assignment{Shard: shardName, Epoch: epoch}
}
