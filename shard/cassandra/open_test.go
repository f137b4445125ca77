package cassandra_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
	"terse/shard/storetest"
)

// openAndClose returns the error of Open, or else of Close.
func openAndClose(ctx context.Context, spec shard.Cassandra, create bool) error {
	store, err := cassandra.Open(ctx, spec, cassandra.Options{Create: create})
	if err != nil {
		return err
	}
	return store.Close()
}

// createConcurrently creates one keyspace from several nodes at once, and checks that they share it.
func createConcurrently(t *testing.T, spec shard.Cassandra) *cassandra.Store {
	t.Helper()
	stores := make([]*cassandra.Store, 5)
	var nodes errgroup.Group
	for i := range stores {
		nodes.Go(func() (err error) {
			stores[i], err = cassandra.Open(t.Context(), spec, cassandra.Options{Create: true})
			if err != nil {
				return err
			}
			t.Cleanup(func() { testutil.RequireNoError(t, stores[i].Close()) })
			return stores[i].Insert(t.Context(), shard.Row{Key: "nodes", ClusteringKey: fmt.Sprint(i)})
		})
	}
	testutil.RequireNoError(t, nodes.Wait())
	for _, store := range stores {
		rows, err := store.Range(t.Context(), "nodes", shard.Span{})
		if err != nil || len(rows) != len(stores) || store.Identity() != stores[0].Identity() {
			t.Fatalf("Range returned %d rows, %v in the keyspace %s; expected %d rows in %s",
				len(rows), err, store.Identity(), len(stores), stores[0].Identity())
		}
	}
	return stores[0]
}

func TestOpenWithoutCreateChangesNothing(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	requireError(t, openAndClose(t.Context(), spec, false), cassandra.ErrNoSchema)
	if localtest.SharedCassandra(t).Exec(t.Context(), "DESCRIBE KEYSPACE "+spec.Keyspace) == nil {
		t.Fatal("Open created a keyspace without Options.Create")
	}
}

func TestOpenRequiresOneHostPerReplica(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	spec.Replication = 3
	requireError(t, openAndClose(t.Context(), spec, false), shard.ErrUnavailable, "replication 3", "has 1")
}

func TestOpenCreatesOneKeyspaceConcurrently(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	createConcurrently(t, spec)
	testutil.RequireNoError(t, openAndClose(t.Context(), spec, false))
}

func TestIdentityDependsOnlyOnKeyspace(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	identity := openStore(t, spec).Identity()
	spec.Hosts = []string{strings.Replace(spec.Hosts[0], "127.0.0.1", "localhost", 1)}
	if actual := openStore(t, spec).Identity(); actual != identity {
		t.Errorf("Identity through another host name is %s, expected %s", actual, identity)
	}
	if openStore(t, storetest.NewCassandraSpec(t)).Identity() == identity {
		t.Errorf("two keyspaces have the identity %s", identity)
	}
}

func TestOpenRejectsIncompatibleKeyspace(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	server := localtest.SharedCassandra(t)
	spec := storetest.NewCassandraSpec(t)
	testutil.RequireNoError(t, openAndClose(ctx, spec, true))

	execute(t, server, "UPDATE "+spec.Keyspace+".about SET format = 2 WHERE name = 'shard' IF EXISTS")
	requireError(t, openAndClose(ctx, spec, true), cassandra.ErrRejected, "format 2")
	execute(t, server, "ALTER KEYSPACE "+spec.Keyspace+" WITH durable_writes = false")
	requireError(t, openAndClose(ctx, spec, true), cassandra.ErrUnsynced, "durable_writes", "allow_unsynced")
}

func TestOpenRejectsUnknownDatacenter(t *testing.T) {
	t.Parallel()
	spec := storetest.NewCassandraSpec(t)
	spec.LocalDatacenter = "elsewhere"
	requireError(t, openAndClose(t.Context(), spec, true), cassandra.ErrRejected, "local_datacenter", "datacenter1")
}

func TestOpenReportsAccessErrors(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	server := localtest.StartCassandra(t, local.CassandraOptions{Password: "open sesame", TLS: true, Disposable: true})
	spec := server.NewSpec("other")
	openAs := func(access shard.Access) error {
		spec.Access = access
		return openAndClose(t.Context(), spec, false)
	}
	clientTLS := server.Access.TLS
	err := openAs(shard.Access{Username: "cassandra", Password: "wrong secret", TLS: clientTLS})
	requireError(t, err, cassandra.ErrRejected, "password")
	if strings.Contains(err.Error(), "wrong secret") {
		t.Errorf("the error %q contains the password", err)
	}
	requireError(t, openAs(shard.Access{TLS: clientTLS}), cassandra.ErrRejected, "password")
	requireError(t, openAs(shard.Access{TLS: &shard.TLS{}}), cassandra.ErrRejected, "certificate")

	guest := shard.Access{Username: "guest", Password: "guest", TLS: clientTLS}
	execute(t, server, "CREATE ROLE guest WITH PASSWORD = 'guest' AND LOGIN = true")
	requireError(t, openAs(guest), cassandra.ErrRejected, "GRANT SELECT ON system_views.settings")
	execute(t, server, "GRANT SELECT ON system_views.settings TO guest")
	requireError(t, openAs(guest), cassandra.ErrRejected, "CREATE permission")

	execute(t, server,
		"CREATE KEYSPACE other WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 1}")
	requireError(t, openAs(guest), cassandra.ErrRejected, "CREATE permission")
	execute(t, server, "GRANT ALL ON KEYSPACE other TO guest")
	requireError(t, openAs(guest), cassandra.ErrNoSchema)
	testutil.RequireNoError(t, openAndClose(t.Context(), spec, true))
}

func execute(t *testing.T, server *local.Cassandra, statement string) {
	t.Helper()
	testutil.RequireNoError(t, server.Exec(t.Context(), statement))
}

// findUnusedAddress returns a loopback address on which nothing listens.
func findUnusedAddress(t *testing.T) string {
	t.Helper()
	port, err := local.FindFreePorts(1)
	testutil.RequireNoError(t, err)
	return fmt.Sprint("127.0.0.1:", port)
}

func TestOpenReportsUnreachableHost(t *testing.T) {
	spec := shard.Cassandra{Hosts: []string{findUnusedAddress(t)}, Keyspace: "terse"}
	requireError(t, openAndClose(t.Context(), spec, true), shard.ErrUnavailable, spec.Hosts[0])
}

func TestOpenRejectsInvalidSpec(t *testing.T) {
	hosts := []string{findUnusedAddress(t)}
	unreadablePassword := shard.Access{Username: "u", PasswordFile: t.TempDir()}
	for fragment, spec := range map[string]shard.Cassandra{
		"hosts":         {Keyspace: "terse"},
		"lower-case":    {Hosts: hosts, Keyspace: `my "links"`},
		"own":           {Hosts: hosts, Keyspace: "system_auth"},
		"not both":      {Hosts: hosts, Keyspace: "terse", Replication: 3, Datacenters: map[string]int{"a": 3}},
		"1 replica":     {Hosts: hosts, Keyspace: "terse", Datacenters: map[string]int{"a": 0}},
		"password_file": {Hosts: hosts, Keyspace: "terse", Access: unreadablePassword},
	} {
		requireError(t, openAndClose(t.Context(), spec, true), cassandra.ErrRejected, fragment)
	}
}
