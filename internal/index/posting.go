package index

import (
	"crypto/sha256"
	"encoding/binary"

	"terse/internal/wire"
)

// A Term identifies one ordered list, such as the links of one owner with one tag.
type Term uint64

// NewTerm returns the Term for a sequence of words. The hash is cryptographic, so
// that a user cannot choose words that collide with another user's list.
func NewTerm(words ...string) Term {
	const typicalSize = 128 // keeps the buffer on the stack
	encoded := make([]byte, 0, typicalSize)
	for _, word := range words {
		encoded = wire.AppendBytes(encoded, word)
	}
	sum := sha256.Sum256(encoded)
	return Term(binary.BigEndian.Uint64(sum[:]))
}

// A SortKey is a position in a list. Lists are ordered by ascending Rank, and then
// by Name, shortest first. The zero SortKey precedes all others.
type SortKey struct {
	Rank uint64
	Name string
}

// An Entry is a member of a list. RecordVersion distinguishes the times that one
// record joined the list: an Entry that was deleted must never be added again.
type Entry struct {
	SortKey
	RecordVersion int64
}

// A Posting is one Entry in each of several lists.
type Posting struct {
	Entry
	Terms []Term
}

// An index key is a Term followed by an Entry, encoded so that byte order is list
// order. In journals and runs it comes with a bit that marks a deletion.
const (
	termSize = 8
	rankSize = 8
)

func (t Term) keyPrefix() []byte { return binary.BigEndian.AppendUint64(nil, uint64(t)) }

func (k SortKey) appendTo(dst []byte) []byte {
	return wire.AppendBytes(binary.BigEndian.AppendUint64(dst, k.Rank), k.Name)
}

func (e Entry) appendTo(dst []byte) []byte {
	return wire.AppendInt(e.SortKey.appendTo(dst), e.RecordVersion)
}

func decodeEntry(key []byte) (Entry, error) {
	if len(key) < termSize+rankSize {
		return Entry{}, wire.ErrCorrupt
	}
	fields := wire.NewReader(key[termSize+rankSize:])
	sortKey := SortKey{Rank: binary.BigEndian.Uint64(key[termSize:]), Name: fields.Text()}
	return Entry{SortKey: sortKey, RecordVersion: fields.Int()}, fields.Err()
}

// appendUpperBound extends prefix to a key that sorts after every key with that prefix.
func appendUpperBound(prefix []byte) []byte {
	// No encoded Rank or RecordVersion sorts this high.
	return append(prefix, "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff"...)
}

// A change is the addition or deletion of a Posting, as a journal stores it.
type change struct {
	entry, terms []byte
	isDelete     bool
}

// encodeChanges appends the value of a journal row to dst.
func encodeChanges(dst []byte, postings []Posting, isDelete bool) []byte {
	var entry []byte
	for _, posting := range postings {
		entry = posting.appendTo(entry[:0])
		dst = wire.AppendInt(dst, encodeBit(isDelete))
		dst = wire.AppendBytes(dst, entry)
		dst = wire.AppendInt(dst, len(posting.Terms)*termSize)
		for _, term := range posting.Terms {
			dst = binary.BigEndian.AppendUint64(dst, uint64(term))
		}
	}
	return dst
}

// forEachChange calls visit for each term of each change in a journal row. The changes alias value.
func forEachChange(value []byte, visit func(Term, change)) error {
	fields := wire.NewReader(value)
	for fields.HasMore() {
		c := change{isDelete: fields.Int() == 1, entry: fields.Bytes(), terms: fields.Bytes()}
		if len(c.entry) < rankSize || len(c.terms)%termSize != 0 {
			return wire.ErrCorrupt
		}
		for offset := 0; offset < len(c.terms); offset += termSize {
			visit(Term(binary.BigEndian.Uint64(c.terms[offset:])), c)
		}
	}
	return fields.Err()
}

func encodeBit(isSet bool) int {
	if isSet {
		return 1
	}
	return 0
}
