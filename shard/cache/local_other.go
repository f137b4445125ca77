//go:build !linux

package cache

func allocateLocalCache(size int) (*localCache, error) { return newLocalCache(make([]byte, size)), nil }
