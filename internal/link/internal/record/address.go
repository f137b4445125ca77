package record

import (
	"encoding/binary"

	"terse/keygen"
)

// A link whose key parses as a generated ID is a row of that ID's block, so links
// that are created together take one write to one store key. Any other link has
// a store key of its own.
const (
	AliasPrefix = "a/"
	BlockPrefix = "b/"
)

// Locate returns the address of the row of the link with this name.
func Locate(keys *keygen.Generator, name Name) (key, clusteringKey string) {
	linkKey, domain := name.Split()
	if id, isGenerated := keys.ParseKey(linkKey); isGenerated {
		return LocateID(id, domain)
	}
	return AliasPrefix + string(name), ""
}

// LocateID returns the address of the row of the link with a generated key.
func LocateID(id keygen.ID, domain string) (key, clusteringKey string) {
	return formatBlockKey(id.Block()), string(rune(id.Slot())) + domain
}

// formatBlockKey writes block as 5 big-endian bytes. Keys then sort by age, which
// keeps new links and old ones in separate files of the embedded store.
func formatBlockKey(block uint64) string {
	return string(binary.BigEndian.AppendUint32(append([]byte(BlockPrefix), byte(block>>32)), uint32(block)))
}
