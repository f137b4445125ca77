package backup

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"

	"terse/internal/problem"
	"terse/internal/wire"
	"terse/shard"
)

var (
	errNotBackup = problem.New(problem.Invalid, "this is not a Terse backup")
	errTruncated = problem.New(problem.Invalid, "the backup is truncated")
	errCorrupt   = problem.New(problem.Invalid, "the backup is damaged")
)

// Verify reads a backup to its end, and rejects one that is incomplete or corrupt.
func Verify(input io.Reader) (Summary, error) {
	r, err := newFileReader(input)
	for err == nil {
		_, err = r.readRows(time.Time{})
	}
	if !errors.Is(err, io.EOF) {
		return Summary{}, err
	}
	return r.trailer.Summary, nil
}

type fileReader struct {
	input           *bufio.Reader
	decoder         *zstd.Decoder
	checksum        uint32
	frame           []byte // a reused buffer for a block as it is read
	rowCount        int64
	header, trailer fileMetadata
}

// newFileReader reads input through the header.
func newFileReader(input io.Reader) (*fileReader, error) {
	r := &fileReader{input: bufio.NewReader(input)}
	r.decoder, _ = zstd.NewReader(nil, // fails only for invalid options
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*maxBlockSize))
	if err := r.readVersionLine(); err != nil {
		return nil, err
	}
	blockType, content, err := r.readBlock()
	if err != nil {
		return nil, err
	}
	if blockType != headerBlock || json.Unmarshal(content, &r.header) != nil || r.header.ID == "" {
		return nil, errCorrupt
	}
	return r, nil
}

func (r *fileReader) readVersionLine() error {
	line, err := r.input.ReadSlice('\n')
	digits, hasMagic := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), magic)
	version, _ := strconv.Atoi(digits)
	switch {
	case errors.Is(err, io.EOF) && (hasMagic || strings.HasPrefix(magic, string(line))):
		return errTruncated
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull):
		return err
	case !hasMagic || version < formatVersion:
		return errNotBackup
	case version > formatVersion:
		return problem.New(problem.Invalid,
			"the backup has format %d, and this Terse reads format %d: use a newer one", version, formatVersion)
	}
	return nil
}

// readRows returns the rows of the next block that have not expired at now.
// It returns io.EOF once it has verified the whole file.
func (r *fileReader) readRows(now time.Time) (rows []shard.Row, err error) {
	blockType, content, err := r.readBlock()
	switch {
	case err != nil:
		return nil, err
	case blockType == trailerBlock:
		return nil, r.verifyTrailer(content)
	case blockType != rowsBlock:
		return nil, errCorrupt
	}
	fields := wire.NewReader(content)
	for fields.HasMore() {
		row := shard.Row{Key: fields.Text(), ClusteringKey: fields.Text(), Value: fields.Bytes(), Version: fields.Int()}
		expiresAt := fields.Int()
		if fields.Err() != nil || row.Key == "" || !row.Exists() {
			return nil, errCorrupt
		}
		r.rowCount++
		if expiresAt != 0 {
			row.TTL = time.Duration(expiresAt-now.Unix()) * time.Second
		}
		if expiresAt == 0 || row.TTL > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// verifyTrailer returns io.EOF if the trailer has the right row count and nothing follows it.
func (r *fileReader) verifyTrailer(content []byte) error {
	_, err := r.input.ReadByte()
	if err == nil || json.Unmarshal(content, &r.trailer) != nil || r.trailer.Rows != r.rowCount {
		return errCorrupt
	}
	return err
}

func (r *fileReader) readBlock() (blockType byte, content []byte, err error) {
	if err := r.fillFrame(0, lengthSize); err != nil {
		return 0, nil, err
	}
	length := binary.BigEndian.Uint32(r.frame)
	if length > maxBlockSize {
		return 0, nil, errCorrupt
	}
	contentEnd := lengthSize + int(length)
	if err := r.fillFrame(lengthSize, contentEnd+checksumSize); err != nil {
		return 0, nil, err
	}
	r.checksum = crc32.Update(r.checksum, castagnoliTable, r.frame[:contentEnd])
	if r.checksum != binary.BigEndian.Uint32(r.frame[contentEnd:]) {
		return 0, nil, errCorrupt
	}
	content, err = r.decoder.DecodeAll(r.frame[lengthSize:contentEnd], nil)
	if err != nil || len(content) == 0 {
		return 0, nil, errCorrupt
	}
	if content[0] == failureBlock {
		return 0, nil, problem.New(problem.Invalid, "the server could not finish the backup: %s", content[1:])
	}
	return content[0], content[1:], nil
}

// fillFrame resizes r.frame to end bytes, and reads r.frame[start:end].
func (r *fileReader) fillFrame(start, end int) error {
	r.frame = slices.Grow(r.frame[:start], end-start)[:end]
	_, err := io.ReadFull(r.input, r.frame[start:])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errTruncated
	}
	return err
}
