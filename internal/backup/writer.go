package backup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"terse/internal/wire"
	"terse/shard"
)

// A fileWriter retains its first error, and writes nothing after it.
type fileWriter struct {
	output      io.Writer
	encoder     *zstd.Encoder
	checksum    uint32
	rowCount    int64
	pendingRows []byte // the uncompressed content of the next row block
	frame       []byte // a reused buffer for a block as it is written
	err         error
}

func newFileWriter(output io.Writer) *fileWriter {
	w := &fileWriter{output: output, pendingRows: []byte{rowsBlock}}
	w.encoder, _ = zstd.NewWriter(nil, // fails only for invalid options
		zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false))
	_, w.err = fmt.Fprintf(output, "%s%d\n", magic, formatVersion)
	return w
}

// addRow stores row's TTL as the Unix second at which it expires, or 0 for none.
func (w *fileWriter) addRow(row shard.Row, now time.Time) {
	var expiresAt int64
	if row.TTL > 0 {
		expiresAt = now.Add(row.TTL).Unix()
	}
	w.pendingRows = wire.AppendBytes(w.pendingRows, row.Key)
	w.pendingRows = wire.AppendBytes(w.pendingRows, row.ClusteringKey)
	w.pendingRows = wire.AppendBytes(w.pendingRows, row.Value)
	w.pendingRows = wire.AppendInt(w.pendingRows, row.Version)
	w.pendingRows = wire.AppendInt(w.pendingRows, expiresAt)
	w.rowCount++
	if len(w.pendingRows) >= targetBlockSize {
		w.flushRows()
	}
}

func (w *fileWriter) flushRows() {
	w.writeBlock(w.pendingRows)
	w.pendingRows = w.pendingRows[:1] // retains the block type
}

func (w *fileWriter) writeMetadata(blockType byte, metadata fileMetadata) {
	metadata.Rows = w.rowCount
	content, err := json.Marshal(metadata)
	w.err = errors.Join(w.err, err)
	w.writeBlock(append([]byte{blockType}, content...))
}

func (w *fileWriter) writeFailure(cause error) {
	w.writeBlock(append([]byte{failureBlock}, cause.Error()...))
}

func (w *fileWriter) writeBlock(content []byte) {
	if w.err != nil {
		return
	}
	w.frame = append(w.frame[:0], make([]byte, lengthSize)...)
	w.frame = w.encoder.EncodeAll(content, w.frame)
	binary.BigEndian.PutUint32(w.frame, uint32(len(w.frame)-lengthSize))
	w.checksum = crc32.Update(w.checksum, castagnoliTable, w.frame)
	_, w.err = w.output.Write(binary.BigEndian.AppendUint32(w.frame, w.checksum))
}
