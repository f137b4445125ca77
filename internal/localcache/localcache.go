// Package localcache declares the part of otter.Cache that Terse uses.
//
// Struct fields have this interface type, never *otter.Cache. The compiler
// instantiates all of otter in every package that can reach such a field, which
// costs each importer many seconds and megabytes of object code.
package localcache

import "iter"

// Cache is a bounded in-process map that is safe for concurrent use.
type Cache[K comparable, V any] interface {
	GetIfPresent(key K) (value V, found bool)
	Set(key K, value V) (V, bool)
	ComputeIfAbsent(key K, compute func() (value V, cancel bool)) (V, bool)
	Invalidate(key K) (V, bool)
	All() iter.Seq2[K, V]
	CleanUp()
	EstimatedSize() int
}
