package reindex

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"terse/internal/problem"
	"terse/internal/wire"
)

// A checkpoint is the state of a rebuild between two pages.
type checkpoint struct {
	id         string
	counts     Counts
	scanCursor []byte
}

// encodeCursor appends a checksum that covers clusterID. A truncated cursor, or one
// from another cluster, could otherwise skip rows without an error.
func (c checkpoint) encodeCursor(clusterID string) string {
	payload := wire.AppendBytes(nil, c.id)
	payload = wire.AppendInt(payload, c.counts.RowCount)
	payload = wire.AppendInt(payload, c.counts.LinkCount)
	payload = wire.AppendBytes(payload, c.scanCursor)
	return base64.RawURLEncoding.EncodeToString(append(payload, computeChecksum(payload, clusterID)...))
}

func decodeCursor(cursor, clusterID string) (checkpoint, error) {
	data, err := base64.RawURLEncoding.DecodeString(cursor)
	payloadSize := max(0, len(data)-crc32.Size)
	payload := data[:payloadSize]
	checksum := data[payloadSize:]
	fields := wire.NewStrictReader(payload)
	decoded := checkpoint{
		id:         fields.Text(),
		counts:     Counts{RowCount: fields.Int(), LinkCount: fields.Int()},
		scanCursor: fields.Bytes(),
	}
	if err != nil || fields.Err() != nil || !bytes.Equal(checksum, computeChecksum(payload, clusterID)) {
		return checkpoint{}, problem.NewFieldError("cursor",
			`cursor must be the "next" of an index rebuild of this service`)
	}
	return decoded, nil
}

func computeChecksum(payload []byte, clusterID string) []byte {
	checksum := crc32.Update(crc32.ChecksumIEEE([]byte(clusterID)), crc32.IEEETable, payload)
	return binary.BigEndian.AppendUint32(nil, checksum)
}
