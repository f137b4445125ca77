package embedded

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/ring"
)

var smallDisk = flag.String("small-disk", "",
	"a small file system, such as a tmpfs, to fill instead of a simulated one")

func TestFullDiskRejectsWritesAndServesReads(t *testing.T) {
	fs := vfs.NewMem()
	setFree := func(bytes uint64) { fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: bytes, TotalBytes: 1 << 40}) }
	setFree(8 << 20)
	s := openStore(t, "/shard", Options{FS: fs})
	ctx := t.Context()
	testutil.RequireNoError(t, s.Insert(ctx,
		shard.Row{Key: "k", ClusteringKey: "kept"}, shard.Row{Key: "k", ClusteringKey: "deleted"}))

	setFree(2 << 20)
	for _, err := range []error{s.Insert(ctx, shard.Row{Key: "k"}), s.CompareAndSwap(ctx, shard.Row{Key: "k"})} {
		if !errors.Is(err, shard.ErrFull) || !strings.Contains(err.Error(), "/shard has 2.0 MiB free") {
			t.Errorf("a write with 2 MiB free returned %v, expected ErrFull", err)
		}
	}
	controlKey := ring.Assignment{Epoch: 1}.Prefix() + shard.ControlPrefix + "heartbeat"
	testutil.RequireNoError(t, s.CompareAndSwap(ctx, shard.Row{Key: controlKey}))
	testutil.RequireNoError(t, s.Delete(ctx, "k", "deleted"))

	setFree(0)
	if err := s.Delete(ctx, "k", "kept"); !errors.Is(err, shard.ErrFull) {
		t.Errorf("Delete with 0 bytes free returned %v, expected ErrFull", err)
	}
	if rows, err := s.Range(ctx, "k", shard.Span{}); err != nil || len(rows) != 1 {
		t.Errorf("Range = %v, %v; expected 1 row", rows, err)
	}
	if _, err := Open("/other", Options{FS: fs}); !errors.Is(err, shard.ErrFull) {
		t.Errorf("Open with 0 bytes free returned %v, expected ErrFull", err)
	}
	setFree(8 << 20)
	testutil.RequireNoError(t, s.CompareAndSwap(ctx, shard.Row{Key: "k"}))
}

func newRandomBytes(seed, size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16)}).Read(value)
	return value
}

// A quotaFS is an in-memory file system whose free space shrinks as its files grow.
type quotaFS struct {
	vfs.FS
	t *testing.T
}

func (q quotaFS) GetDiskUsage(dir string) (vfs.DiskUsage, error) {
	free := int64(12 << 20)
	names, err := q.List(dir)
	for _, name := range names {
		if info, err := q.Stat(q.PathJoin(dir, name)); err == nil {
			free -= info.Size()
		}
	}
	if free < 0 {
		q.t.Errorf("the files exceed the quota by %d bytes", -free)
	}
	return vfs.DiskUsage{AvailBytes: uint64(max(free, 0))}, err
}

func TestDeleteFreesSpaceOnFullDisk(t *testing.T) {
	t.Parallel()
	const writerCount = 8
	const size = 10 << 10
	dir := "/shard"
	options := Options{FS: quotaFS{vfs.NewMem(), t}}
	if *smallDisk != "" {
		dir = *smallDisk + dir
		options = Options{}
	}
	s := openStore(t, dir, options)
	newRow := func(n int) shard.Row {
		return shard.Row{Key: string(newRandomBytes(n, 8)), Value: newRandomBytes(n, size)}
	}
	rowCounts := make([]int, writerCount)
	var writerGroup sync.WaitGroup
	for w := range writerCount {
		// The first row is written here, so that a writer that is scheduled late still has one.
		testutil.RequireNoError(t, s.Insert(t.Context(), newRow(w)))
		rowCounts[w] = 1
	}
	for w := range writerCount {
		writerGroup.Go(func() {
			var err error
			for {
				err = s.Insert(t.Context(), newRow(rowCounts[w]*writerCount+w))
				if err != nil {
					break
				}
				rowCounts[w]++
			}
			if !errors.Is(err, shard.ErrFull) {
				t.Errorf("after %d rows Insert returned %v, expected ErrFull", rowCounts[w], err)
			}
		})
	}
	writerGroup.Wait()
	testutil.RequireNoError(t, s.Close())

	s = openStore(t, dir, options)
	freeBytesWhenFull := s.disk.getFreeBytes()
	var storedBytes int64
	for w, count := range rowCounts {
		for i := range count {
			row := newRow(i*writerCount + w)
			if !bytes.Equal(getRow(t, s, row.Key, "").Value, row.Value) {
				t.Fatalf("row %d of writer %d is lost", i, w)
			}
			testutil.RequireNoError(t, s.Delete(t.Context(), row.Key, ""))
			storedBytes += size
		}
	}
	t.Logf("%d MiB stored, %d MiB left free", storedBytes>>20, freeBytesWhenFull>>20)
	testutil.WaitUntil(t, "half of the deleted bytes are free", func() bool {
		return s.disk.getFreeBytes() >= freeBytesWhenFull+storedBytes/2
	})
	testutil.RequireNoError(t, s.Insert(t.Context(), newRow(-1)))
}
