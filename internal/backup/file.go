package backup

import (
	"hash/crc32"
	"time"

	"terse/shard"
)

// A file is the line "terse backup 1" followed by blocks: a header, any number of row
// blocks, and a trailer. A block is a length, that many bytes of zstd, and the CRC-32C
// of the lengths and contents of all blocks so far. So content is verified before it is
// used, and a missing, repeated or reordered block is detected.
const (
	magic         = "terse backup "
	formatVersion = 1

	lengthSize   = 4
	checksumSize = 4
	// targetBlockSize is the uncompressed size at which the writer ends a row block.
	targetBlockSize = 1 << 20
	// maxBlockSize bounds the reader's memory. It fits a full block, one more row and
	// the overhead of compression, so a larger length means corruption.
	maxBlockSize = 2*targetBlockSize + shard.MaxValueSize
)

// The block types. The type is the first byte of a block's uncompressed content.
const (
	headerBlock  = 'h'
	rowsBlock    = 'r'
	trailerBlock = 'e'
	failureBlock = 'f' // the error that aborted the backup
)

var castagnoliTable = crc32.MakeTable(crc32.Castagnoli)

// A Summary describes a backup.
type Summary struct {
	ID      string    `json:"id"`
	TakenAt time.Time `json:"takenAt"`
	Rows    int64     `json:"rows"`
}

// fileMetadata is the content of the header and of the trailer.
type fileMetadata struct {
	Summary
	// AllocatorState is the value of keygen's allocator row when the block was written.
	AllocatorState []byte `json:"ledger"`
}
