package paste

import (
	"strings"

	"terse/internal/paste/cleanup"
	"terse/internal/paste/quota"
	"terse/shard"
)

// A scan is not a snapshot, and a usage tree changes with every paste of its owner.
// So a backup copies only a paste's record and then its chunks, which were complete
// before the record became live, and a restore rebuilds the usage trees and cleanup
// tasks from the records. No sweeper may run during a backup or a restore.

// IsContentKey reports whether a store key holds a paste's record or chunks.
func IsContentKey(key string) bool { return strings.HasPrefix(key, recordPrefix) }

// IsDerivedKey reports whether a store key holds rows that a RestoreIndexer rebuilds.
func IsDerivedKey(key string) bool { return quota.IsUsageKey(key) || cleanup.IsQueueKey(key) }

func isRecordRow(row shard.Row) bool { return IsContentKey(row.Key) && row.ClusteringKey == "" }

func decodeRecordRow(row shard.Row) (record, error) {
	return decodeRecord(strings.TrimPrefix(row.Key, recordPrefix), row.Value)
}

// A BackupFilter selects the paste rows for a backup. It relies on the order of a
// scan, in which a record directly precedes the chunks that share its key.
type BackupFilter struct {
	liveKey string // the key of the last live or corrupt record
}

// SelectRow reports whether to copy row, and returns additional keys to copy in full.
// It omits uploads in progress and the chunks of tombstones. A corrupt record is
// copied unchanged, with the chunks that share its key.
func (f *BackupFilter) SelectRow(row shard.Row) (isSelected bool, additionalKeys []string) {
	if !isRecordRow(row) {
		return row.Key == f.liveKey, nil
	}
	r, err := decodeRecordRow(row)
	if err == nil && r.state != stateLive {
		return r.isTombstone(), nil
	}
	f.liveKey = row.Key
	if err != nil {
		return true, nil
	}
	for index := int64(chunksPerKey); index < countChunks(r.size); index += chunksPerKey {
		additionalKeys = append(additionalKeys, chunkID{r.id, index}.getKey())
	}
	return true, additionalKeys
}
