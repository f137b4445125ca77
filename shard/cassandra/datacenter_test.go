package cassandra_test

import (
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/cassandra"
)

// newDatacenterSpec returns the spec of a Terse node that runs in datacenter.
func newDatacenterSpec(server *local.Cassandra, keyspace, datacenter string, replicas map[string]int) shard.Cassandra {
	spec := server.NewSpec(keyspace)
	spec.Replication = 0
	spec.Datacenters = replicas
	spec.LocalDatacenter = datacenter
	return spec
}

func formatAlterKeyspace(keyspace, replicas string) string {
	const statement = "ALTER KEYSPACE %s WITH replication = {'class': 'NetworkTopologyStrategy', %s}"
	return fmt.Sprintf(statement, keyspace, replicas)
}

// alterWithoutSchemaAgreement changes keyspace's replication through node. Cassandra.Exec
// would wait a minute for the hosts that are down to report the new schema version.
func alterWithoutSchemaAgreement(t *testing.T, node *local.Process, keyspace, replicas string) {
	t.Helper()
	config := gocql.NewCluster(node.Addr)
	config.DisableInitialHostLookup = true
	config.HostFilter = gocql.WhiteListHostFilter(node.Addr)
	config.MaxWaitSchemaAgreement = 0
	session, err := config.CreateSession()
	testutil.RequireNoError(t, err)
	defer session.Close()
	testutil.RequireNoError(t, session.Query(formatAlterKeyspace(keyspace, replicas)).WithContext(t.Context()).Exec())
}

func checkValue(t *testing.T, store shard.Store, key, expected string) {
	t.Helper()
	row, err := store.Get(t.Context(), key, "")
	if err != nil || string(row.Value) != expected {
		t.Errorf("Get(%q) = %q, %v; expected %q", key, row.Value, err, expected)
	}
}

// checkReadsAndWrites waits until writer has a quorum, and checks that reader sees each kind of write to key.
func checkReadsAndWrites(t *testing.T, writer, reader shard.Store, key string) {
	t.Helper()
	ctx := t.Context()
	testutil.WaitForSuccess(t, "the writer has a quorum", func() error {
		return writer.Insert(ctx, shard.Row{Key: key, Value: []byte("inserted")})
	})
	checkValue(t, reader, key, "inserted")
	testutil.RequireNoError(t, writer.CompareAndSwap(ctx, shard.Row{Key: key, Value: []byte("swapped"), Version: 1}))
	checkValue(t, reader, key, "swapped")
	testutil.RequireNoError(t, writer.Delete(ctx, key, ""))
	checkValue(t, reader, key, "")
}

// TestTwoDatacenters runs its phases in order on one cluster, because a JVM takes seconds to start.
func TestTwoDatacenters(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	const keyspace = "terse"
	ctx := t.Context()
	options := local.CassandraOptions{Datacenters: []string{"east", "west"}, Disposable: true}
	server := localtest.StartCassandra(t, options)
	eastHost, westHost := server.Nodes[0], server.Nodes[1]
	eastSpec := newDatacenterSpec(server, keyspace, "east", nil)
	westSpec := newDatacenterSpec(server, keyspace, "west", nil)
	east := openStore(t, eastSpec) // creates the keyspace with one replica, in east
	west := openStore(t, westSpec)

	t.Run("node in a datacenter without replicas", func(t *testing.T) {
		checkReadsAndWrites(t, east, west, "from east")
		checkReadsAndWrites(t, west, east, "from west")
	})

	// The replica that is added is empty, like one that has missed these writes.
	oldRows := []shard.Row{{Key: "get", Value: []byte("old")}, {Key: "range"}, {Key: "scan"}}
	testutil.RequireNoError(t, east.Insert(ctx, oldRows...))
	testutil.RequireNoError(t, server.Exec(ctx, formatAlterKeyspace(keyspace, "'east': 1, 'west': 1")))

	t.Run("keyspace altered while nodes run", func(t *testing.T) {
		checkValue(t, west, "get", "old")
		if rows, err := west.Range(ctx, "range", shard.Span{}); err != nil || len(rows) != 1 {
			t.Errorf("Range returned %d rows, %v; expected 1", len(rows), err)
		}
		if _, rowCount := scanAll(ctx, t, west, 100); rowCount != 3 {
			t.Errorf("Scan returned %d rows, expected 3", rowCount)
		}
		checkReadsAndWrites(t, east, west, "replicated")
	})

	t.Run("keyspace created in both datacenters", func(t *testing.T) {
		createConcurrently(t, newDatacenterSpec(server, "both", "west", map[string]int{"east": 1, "west": 1}))
	})

	// Read repair copies the table "about" to the added replica.
	testutil.RequireNoError(t, openAndClose(ctx, westSpec, false))
	testutil.RequireNoError(t, east.Insert(ctx, shard.Row{Key: "last", Value: []byte("acknowledged")}))
	testutil.RequireNoError(t, eastHost.Kill())

	t.Run("no quorum", func(t *testing.T) {
		// The node in east now has only a remote coordinator.
		for _, store := range []*cassandra.Store{east, west} {
			_, err := store.Get(ctx, "absent", "")
			requireError(t, err, shard.ErrUnavailable)
		}
		requireError(t, west.Insert(ctx, shard.Row{Key: "minority"}), shard.ErrUnavailable)
	})

	t.Run("failover", func(t *testing.T) {
		alterWithoutSchemaAgreement(t, westHost, keyspace, "'west': 1")
		checkReadsAndWrites(t, west, east, "after failover")
		checkValue(t, west, "last", "acknowledged")
		checkValue(t, openStore(t, eastSpec), "last", "acknowledged")
	})
}

// TestDocumentedDatacenterLayouts runs the layouts and the failover commands of docs/cluster.md.
func TestDocumentedDatacenterLayouts(t *testing.T) {
	requireFullFlag(t)
	ctx := t.Context()
	options := local.CassandraOptions{Datacenters: []string{"west", "west", "east", "north"}, EnableJMX: true}
	server := localtest.StartCassandra(t, options)
	westHost := server.Nodes[0]
	eastHost := server.Nodes[2]
	northHost := server.Nodes[3]
	threeSites := map[string]int{"west": 1, "east": 1, "north": 1}
	east := openStore(t, newDatacenterSpec(server, "three_sites", "east", threeSites))
	west := openStore(t, newDatacenterSpec(server, "three_sites", "west", threeSites))
	// West holds exactly half of these replicas, as it does in {east = 3, west = 3}.
	half := openStore(t, newDatacenterSpec(server, "half", "west", map[string]int{"west": 2, "east": 1, "north": 1}))
	testutil.RequireNoError(t, half.CompareAndSwap(ctx, shard.Row{Key: "last", Value: []byte("acknowledged")}))

	var log testutil.LogBuffer
	twoSitesSpec := newDatacenterSpec(server, "two_sites", "west", map[string]int{"west": 1, "east": 1})
	twoSites, err := cassandra.Open(ctx, twoSitesSpec, cassandra.Options{
		Create: true,
		Log:    slog.New(slog.NewTextHandler(&log, nil)),
	})
	testutil.RequireNoError(t, err)
	defer twoSites.Close()

	testutil.RequireNoError(t, eastHost.Kill())
	checkReadsAndWrites(t, east, west, "from east")
	checkReadsAndWrites(t, west, east, "from west")

	testutil.RequireNoError(t, northHost.Kill())
	_, err = half.Get(ctx, "last", "")
	requireError(t, err, shard.ErrUnavailable)
	testutil.RequireNoError(t, server.RunNodetool(ctx, "repair", "--full", "--in-local-dc", "--skip-paxos", "half"))
	alterWithoutSchemaAgreement(t, westHost, "half", "'west': 2")
	checkReadsAndWrites(t, half, half, "after failover")
	checkValue(t, half, "last", "acknowledged")

	// Two datacenters remain, and two_sites had two: the driver panics unless it has reloaded the replication.
	alterWithoutSchemaAgreement(t, westHost, "two_sites", "'west': 1")
	eastIP, _, err := net.SplitHostPort(eastHost.Addr)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, server.RunNodetool(ctx, "assassinate", eastIP))
	testutil.WaitUntil(t, "the driver has removed the host in east", func() bool {
		return strings.Contains(log.String(), "left the cluster")
	})
	checkReadsAndWrites(t, twoSites, twoSites, "after removal")
}
