package concurrency

import "sync"

// Keyed gives the concurrent users of a key one shared value, such as a lock or
// a batcher. It holds memory only for keys that are in use.
type Keyed[T any] struct {
	create func(key string) T

	mu      sync.Mutex
	entries map[string]*keyedEntry[T]
}

type keyedEntry[T any] struct {
	value          T
	referenceCount int
}

// NewKeyed returns a Keyed that calls create for a key's first user.
func NewKeyed[T any](create func(key string) T) *Keyed[T] {
	return &Keyed[T]{create: create, entries: map[string]*keyedEntry[T]{}}
}

// Retain returns key's value. Each call must be paired with Release.
func (k *Keyed[T]) Retain(key string) T {
	k.mu.Lock()
	defer k.mu.Unlock()
	entry := k.entries[key]
	if entry == nil {
		entry = &keyedEntry[T]{value: k.create(key)}
		k.entries[key] = entry
	}
	entry.referenceCount++
	return entry.value
}

// Release ends one use of key. The last one discards the value.
func (k *Keyed[T]) Release(key string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	entry := k.entries[key]
	entry.referenceCount--
	if entry.referenceCount == 0 {
		delete(k.entries, key)
	}
}

// Len returns the number of keys in use.
func (k *Keyed[T]) Len() int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return len(k.entries)
}
