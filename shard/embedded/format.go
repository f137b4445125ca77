package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Format 1 has two kinds of Pebble entry, records and expiry entries:
//
//	'r' uvarint(len(key)) key clusteringKey  ->  kind uvarint(version) uvarint(deadline) value
//	'd' uint64(sweepTime) address            ->  empty
//
// A record's Pebble key is called its address. An expiry entry tells the sweeper
// to examine the record at sweepTime. Times are Unix milliseconds.
const (
	formatVersion = 1
	formatFile    = "TERSE"
	formatLine    = "terse shard format %d\n"

	rowPrefix        = 'r'
	expiryPrefix     = 'd'
	expiryHeaderSize = 1 + 8
)

// checkFormat writes formatFile in a new directory, and rejects a directory from a later release.
// The version is in a plain file, so that Pebble never opens a format that it may not support.
func checkFormat(fs vfs.FS, dir string) error {
	path := fs.PathJoin(dir, formatFile)
	file, err := fs.Open(path)
	if errors.Is(err, os.ErrNotExist) {
		return writeFormatFile(fs, path)
	} else if err != nil {
		return err
	}
	var stored int
	_, err = fmt.Fscanf(file, formatLine, &stored)
	if err := errors.Join(err, file.Close()); err != nil {
		return fmt.Errorf("the file %s has no valid format version: %w", formatFile, err)
	}
	if stored > formatVersion {
		return fmt.Errorf("a newer Terse wrote it in format %d, and this one reads format %d: upgrade Terse",
			stored, formatVersion)
	}
	return nil
}

func writeFormatFile(fs vfs.FS, path string) error {
	tempPath := path + ".new"
	file, err := fs.Create(tempPath, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, fmt.Sprintf(formatLine, formatVersion))
	if err := errors.Join(err, syncAndClose(file, nil)); err != nil {
		return err
	}
	return fs.Rename(tempPath, path) // Pebble syncs the directory as it opens
}

func encodeAddress(key, clusteringKey string) []byte {
	return appendAddress(make([]byte, 0, 1+binary.MaxVarintLen16+len(key)+len(clusteringKey)), key, clusteringKey)
}

func appendAddress(b []byte, key, clusteringKey string) []byte {
	b = binary.AppendUvarint(append(b, rowPrefix), uint64(len(key)))
	return append(append(b, key...), clusteringKey...)
}

func splitAddress(address []byte) (key, clusteringKey string, err error) {
	length, n := binary.Uvarint(address[1:])
	if n <= 0 || length > uint64(len(address)-1-n) {
		return "", "", errCorrupt
	}
	keys := string(address[1+n:])
	return keys[:length], keys[length:], nil
}

// encodeKeyUpperBound returns the first address after all of key's rows.
func encodeKeyUpperBound(key string) []byte {
	end := encodeAddress(key, "")
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return end
}

func encodeExpiryKey(sweepTime int64, address []byte) []byte {
	return append(binary.BigEndian.AppendUint64([]byte{expiryPrefix}, uint64(sweepTime)), address...)
}
