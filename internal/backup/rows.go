package backup

import (
	"strings"

	"terse/internal/index"
	"terse/internal/paste"
	"terse/keygen"
	"terse/shard"
)

// A rowKind determines how a backup and a restore treat a row.
//
// A scan reads each row at a different time. An independent row is simply copied.
// Of rows that depend on each other, the derived ones are omitted and rebuilt by the
// restore, and the rest are read in an order that leaves no dangling reference.
type rowKind int

const (
	// kindPlain is links, use counts, idempotency records and clicks. The click rows are
	// consistent because no roll-up runs: totals do not change, and batches are only added.
	kindPlain rowKind = iota
	// kindLocal describes the cluster and its processes, and is not copied.
	kindLocal
	// kindDerived is the link index, key reservations, and the pastes' usage trees and cleanup tasks.
	kindDerived
	// kindPaste is a paste's record or a chunk of its text. See paste.BackupFilter.
	kindPaste
	// kindAuditEvent is copied before the audit head, which must cover its sequence number.
	kindAuditEvent
	// kindAfterScan is read after the scan, so that it covers every row that the scan returned.
	kindAfterScan
	// kindOverwrite, such as the bootstrap record, may exist in any cluster that has
	// started. A restore overwrites it.
	kindOverwrite
)

const (
	auditHeadKey      = shard.ControlPrefix + "audit"
	blocklistPrefix   = shard.ControlPrefix + "blocklist/"
	blocklistTableKey = shard.ControlPrefix + "table/blocklists"
)

// kindsByPrefix is searched in order, and the first match applies.
var kindsByPrefix = []struct {
	prefix string
	kind   rowKind
}{
	{"b/", kindPlain},
	{"a/", kindPlain},
	{"oidc/", kindOverwrite},
	// A restore must not revive a session or an invitation that has ended since the backup.
	{"session/", kindLocal},
	{"invitation/", kindLocal},
	{keygen.AllocatorKey, kindDerived},
	{auditHeadKey + "/", kindAuditEvent},
	{auditHeadKey, kindAfterScan},
	{blocklistPrefix, kindAfterScan},
	{shard.ControlPrefix + "table/", kindAfterScan},
	{stateKey, kindLocal},
	{shard.ControlPrefix + "log", kindLocal},
	{shard.ControlPrefix + "roster", kindLocal},
	{shard.ControlPrefix + "ring", kindLocal},
	{shard.ControlPrefix + "move/", kindLocal},
	{shard.ControlPrefix, kindOverwrite},
}

func classifyKey(key string) rowKind {
	switch {
	case index.IsIndexKey(key) || paste.IsDerivedKey(key):
		return kindDerived
	case paste.IsContentKey(key):
		return kindPaste
	}
	for _, rule := range kindsByPrefix {
		if strings.HasPrefix(key, rule.prefix) {
			return rule.kind
		}
	}
	return kindPlain
}

// isUserData reports whether row makes a cluster non-empty, and so unfit for a restore.
func isUserData(row shard.Row) bool {
	kind := classifyKey(row.Key)
	return kind == kindPlain || kind == kindPaste
}
