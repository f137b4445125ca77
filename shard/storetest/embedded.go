// Package storetest holds the conformance suite that every shard.Store passes,
// and stores for other packages' tests.
package storetest

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/embedded"
)

// NewEmbedded returns an empty shard in memory, which is closed when the test ends.
func NewEmbedded(t testing.TB) shard.Backend {
	t.Helper()
	return NewEmbeddedWith(t, embedded.Options{})
}

// NewEmbeddedWith returns an empty shard with the test's own clock or file system. A nil FS is in memory.
func NewEmbeddedWith(t testing.TB, options embedded.Options) shard.Backend {
	t.Helper()
	if options.FS == nil {
		options.FS = vfs.NewMem()
	}
	store, err := embedded.Open("/shard", options)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, store.Close()) })
	return store
}
