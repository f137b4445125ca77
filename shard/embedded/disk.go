package embedded

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/dustin/go-humanize"

	"terse/shard"
)

const (
	// The memtable is a 64th of the free space at Open, within these bounds.
	freeBytesPerMemTable = 64
	minMemTableSize      = 256 << 10
	maxMemTableSize      = 8 << 20
	// minFreeBytesToOpen leaves room to replay the write-ahead log and start a new one.
	minFreeBytesToOpen = 2 * minMemTableSize

	// No write load consumes ampleFreeBytes within ampleSpaceCacheTTL, so such a reading is reused.
	ampleFreeBytes     = 4 << 30
	ampleSpaceCacheTTL = 50 * time.Millisecond
	// compactionRetryDelay prevents a busy loop: Pebble retries a failed compaction immediately.
	compactionRetryDelay = time.Second
)

// A guardedFS keeps Pebble from running out of space, because Pebble cannot recover from
// a failed write to its write-ahead log or manifest. As free space shrinks, ordinary writes
// stop first, then compactions, and last the essential writes: control rows and deletes.
// Each threshold is a multiple of the memtable size, which is small on a disk with little space.
type guardedFS struct {
	vfs.FS
	dir              string
	memTableSize     int64
	reservedBytes    atomic.Int64 // size of the batches that are being committed
	ampleSpaceSeenAt atomic.Pointer[time.Time]
}

// A minFreeSpace is the free space, in memtables, that a write must leave.
type minFreeSpace int64

const (
	minFreeForWrite          minFreeSpace = 12
	minFreeForCompaction     minFreeSpace = 4
	minFreeForEssentialWrite minFreeSpace = 3
)

func newGuardedFS(fs vfs.FS, dir string) *guardedFS {
	d := &guardedFS{FS: fs, dir: dir}
	d.memTableSize = min(max(d.getFreeBytes()/freeBytesPerMemTable, minMemTableSize), maxMemTableSize)
	return d
}

// getFreeBytes returns math.MaxInt64 for a file system that does not report usage, such as one in memory.
func (d *guardedFS) getFreeBytes() int64 {
	usage, err := d.GetDiskUsage(d.dir)
	if err != nil {
		return math.MaxInt64
	}
	return int64(min(usage.AvailBytes, math.MaxInt64))
}

// getCachedFreeBytes avoids a system call for most writes while the disk has ampleFreeBytes.
func (d *guardedFS) getCachedFreeBytes() int64 {
	if seenAt := d.ampleSpaceSeenAt.Load(); seenAt != nil && time.Since(*seenAt) < ampleSpaceCacheTTL {
		return ampleFreeBytes
	}
	freeBytes := d.getFreeBytes()
	if freeBytes >= ampleFreeBytes {
		d.ampleSpaceSeenAt.Store(new(time.Now()))
	}
	return freeBytes
}

// reserveSpace reserves size bytes until releaseSpace. It returns shard.ErrFull if less than minFree would remain.
func (d *guardedFS) reserveSpace(size int, minFree minFreeSpace) error {
	freeBytes := d.getCachedFreeBytes()
	minFreeBytes := int64(minFree) * d.memTableSize
	// Each byte is written twice: to the write-ahead log, and then to an SSTable.
	if freeBytes-2*d.reservedBytes.Add(int64(size)) >= minFreeBytes {
		return nil
	}
	d.releaseSpace(size)
	return fmt.Errorf("%w: %s has %s free and keeps %s in reserve; writes resume when more space is free",
		shard.ErrFull, d.dir, humanize.IBytes(uint64(freeBytes)), humanize.IBytes(uint64(minFreeBytes)))
}

func (d *guardedFS) releaseSpace(size int) { d.reservedBytes.Add(-int64(size)) }

// Create applies minFreeForCompaction to the output of compactions and blob file rewrites.
func (d *guardedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	isCompaction := strings.Contains(string(category), "compaction") || strings.Contains(string(category), "rewrite")
	if err != nil || !isCompaction {
		return file, err
	}
	return &compactionFile{File: file, disk: d}, nil
}

type compactionFile struct {
	vfs.File
	disk           *guardedFS
	uncheckedBytes int64 // bytes that may be written before the next free space check
}

func (f *compactionFile) Write(p []byte) (int, error) {
	f.uncheckedBytes -= int64(len(p))
	if f.uncheckedBytes < 0 {
		if err := f.disk.reserveSpace(len(p), minFreeForCompaction); err != nil {
			time.Sleep(compactionRetryDelay)
			return 0, err
		}
		f.disk.releaseSpace(len(p))
		f.uncheckedBytes = f.disk.memTableSize / 4
	}
	return f.File.Write(p)
}
