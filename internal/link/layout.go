package link

import (
	"strings"

	"terse/internal/link/internal/record"
	"terse/internal/wire"
	"terse/keygen"
	"terse/shard"
	"terse/shard/cache"
)

// A Layout tells the cache and the click counter where links are stored.
type Layout struct{ Keys *keygen.Generator }

// LocateRow returns the address of the link with this name or click subject.
func (l Layout) LocateRow(subject string) (key, clusteringKey string) {
	name, _ := record.ParseSubject(subject)
	return record.Locate(l.Keys, name)
}

// ExtractValue implements cache.Source. Only the record's header is cached.
func (Layout) ExtractValue(value []byte) cache.Value {
	fields := wire.NewReader(value)
	header := record.ReadHeader(&fields)
	return cache.Value{
		Bytes:     value[:len(value)-len(fields.Rest())],
		IsPrivate: header.Flags.HasAny(record.Protected),
		ExpiresAt: record.ToTime(header.ExpiresAt),
	}
}

// AppendName appends the name of a link, as Peek takes it. domain is empty for the default domain.
func AppendName[K ~string | ~[]byte](dst []byte, key K, domain string) []byte {
	dst = append(dst, key...)
	if domain != "" {
		dst = append(dst, record.DomainSeparator...)
		dst = append(dst, domain...)
	}
	return dst
}

// ParseRowID returns the ID of the link in row, if row is in a block of generated keys.
func ParseRowID(row shard.Row) (keygen.ID, bool) {
	blockBytes, isBlock := strings.CutPrefix(row.Key, record.BlockPrefix)
	if !isBlock || row.ClusteringKey == "" {
		return 0, false
	}
	var block keygen.ID
	for _, b := range []byte(blockBytes) {
		block = block<<8 | keygen.ID(b)
	}
	return block*keygen.BlockSize + keygen.ID(row.ClusteringKey[0]), true
}
