package storetest

import (
	"testing"

	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
)

// NewCassandraSpec returns the spec of a keyspace that does not exist yet, on the
// shared Cassandra. It skips the test under -short.
func NewCassandraSpec(t testing.TB) shard.Cassandra {
	t.Helper()
	return localtest.SharedCassandra(t).NewSpec(localtest.NewKeyspaceName())
}

// NewCassandra returns an empty shard in a new keyspace, which is closed
// when the test ends.
func NewCassandra(t testing.TB) shard.Backend {
	t.Helper()
	store, err := cassandra.Open(t.Context(), NewCassandraSpec(t), cassandra.Options{Create: true})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, store.Close()) })
	return store
}

// ForEachBackend runs test on an empty shard of each kind.
func ForEachBackend(t *testing.T, test func(t *testing.T, store shard.Backend)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, NewEmbedded(t)) })
	t.Run("cassandra", func(t *testing.T) { test(t, NewCassandra(t)) })
}
