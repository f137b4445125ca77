package link

import (
	"encoding/binary"
	"strings"

	"terse/internal/link/internal/record"
	"terse/keygen"
	"terse/shard"
)

// A handle is the form of a link's name in the index. It is one of:
//
//	"a" + name                        for an alias
//	"b" + complemented ID + domain    for a generated key
//
// So the handles of one block differ only in the ID's last byte, and sort newest first.
type handle string

const (
	aliasHandlePrefix = "a"
	blockHandlePrefix = "b"
	// handleIDSize is the number of big-endian bytes of the ID.
	handleIDSize = 5
)

func newBlockHandle(id keygen.ID, domain string) handle {
	var encoded [8]byte
	binary.BigEndian.PutUint64(encoded[:], ^uint64(id))
	return handle(blockHandlePrefix + string(encoded[len(encoded)-handleIDSize:]) + domain)
}

func (s *Service) newHandle(name record.Name) handle {
	key, domain := name.Split()
	if id, isGenerated := s.deps.Keys.ParseKey(key); isGenerated {
		return newBlockHandle(id, domain)
	}
	return handle(aliasHandlePrefix + name)
}

// parseRowHandle is the inverse of locateRow.
func parseRowHandle(row shard.Row) (linkHandle handle, isLink bool) {
	if name, isAlias := strings.CutPrefix(row.Key, record.AliasPrefix); isAlias {
		return handle(aliasHandlePrefix + name), true
	}
	id, isInBlock := ParseRowID(row)
	if !isInBlock {
		return "", false
	}
	return newBlockHandle(id, row.ClusteringKey[1:]), true
}

// parseBlock returns the ID and the domain in the handle of a generated key.
func (h handle) parseBlock() (id keygen.ID, domain string, isBlock bool) {
	rest, isBlock := strings.CutPrefix(string(h), blockHandlePrefix)
	if !isBlock {
		return 0, "", false
	}
	for _, b := range []byte(rest[:handleIDSize]) {
		id = id<<8 | keygen.ID(^b)
	}
	return id, rest[handleIDSize:], true
}

func (h handle) getAliasName() record.Name { return record.Name(h[len(aliasHandlePrefix):]) }

func (h handle) getDomain() string {
	if _, domain, isBlock := h.parseBlock(); isBlock {
		return domain
	}
	return h.getAliasName().Domain()
}

func (h handle) locateRow() (key, clusteringKey string) {
	if id, domain, isBlock := h.parseBlock(); isBlock {
		return record.LocateID(id, domain)
	}
	return record.AliasPrefix + string(h.getAliasName()), ""
}

// getName is the inverse of newHandle.
func (s *Service) getName(linkHandle handle) record.Name {
	if id, domain, isBlock := linkHandle.parseBlock(); isBlock {
		return record.NewName(s.deps.Keys.FormatKey(id), domain)
	}
	return linkHandle.getAliasName()
}
