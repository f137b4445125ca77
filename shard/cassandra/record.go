package cassandra

import (
	"math"
	"time"

	"terse/shard"
)

// maxTTLExpiry is the latest expiry, in Unix seconds, that is stored as a TTL. By default
// Cassandra rejects one after January 2038; the margin of a day allows for clock skew.
// A row that expires later has no TTL, and its expiry time is in the column "expires".
const maxTTLExpiry = math.MaxInt32 - 24*60*60

// encodeTTL returns Cassandra's TTL and the column "expires" for a row. Cassandra counts
// from the start of the current second, so one extra second keeps a row from expiring early.
func encodeTTL(ttl time.Duration, now func() time.Time) (ttlSeconds int, expires int64) {
	if ttl == 0 {
		return 0, 0
	}
	roundedUp := int64((max(ttl, 1)-1)/time.Second) + 1
	padded := roundedUp + 1
	if expiry := now().Unix() + padded; expiry > maxTTLExpiry {
		return 0, expiry
	}
	return int(padded), 0
}

// A record is a row as Cassandra returns it.
type record struct {
	clusteringKey    string
	value            []byte
	version, expires int64
	ttl              int
}

// getScanTargets returns pointers to r's fields, in the order of the selected columns.
func (r *record) getScanTargets() []any {
	return []any{&r.clusteringKey, &r.value, &r.version, &r.ttl, &r.expires}
}

// isExpired checks only the column "expires": Cassandra itself hides a row whose TTL has passed.
func (r *record) isExpired(now func() time.Time) bool {
	return r.expires != 0 && r.expires <= now().Unix()
}

// toRow reverses encodeTTL, and reports whether the row exists.
func (r *record) toRow(key string, now func() time.Time) (shard.Row, bool) {
	row := shard.Row{Key: key, ClusteringKey: r.clusteringKey, Value: r.value, Version: r.version}
	padded := int64(r.ttl)
	if r.expires != 0 {
		padded = r.expires - now().Unix()
	}
	if padded > 0 {
		row.TTL = time.Duration(min(max(padded-1, 1), int64(math.MaxInt64/time.Second))) * time.Second
	}
	return row, row.Exists() && !r.isExpired(now)
}
