package cache

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// allocateLocalCache maps size bytes outside the Go heap, where they would inflate the
// garbage collector's heap target. Huge pages save most random reads a page table walk.
func allocateLocalCache(size int) (*localCache, error) {
	region, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("cannot reserve %d MiB for the cache (lower cache.size): %w", size>>20, err)
	}
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // small pages are only slower
	local := newLocalCache(region)
	runtime.AddCleanup(local, func(region []byte) { _ = unix.Munmap(region) }, region)
	return local, nil
}
