package deploy_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard/cassandra"
)

func connectCassandra(t *testing.T, server *local.Cassandra) (queryValue func(query string, values ...any) string) {
	t.Helper()
	cluster := gocql.NewCluster(server.Addrs...)
	cluster.Timeout = 30 * time.Second
	cluster.ConnectTimeout = 30 * time.Second
	session, err := cluster.CreateSession()
	testutil.RequireNoError(t, err)
	t.Cleanup(session.Close)
	return func(query string, values ...any) (result string) {
		t.Helper()
		if err := session.Query(query, values...).Scan(&result); err != nil {
			t.Fatalf("%s %v: %v", query, values, err)
		}
		return result
	}
}

func TestCassandraStartsWithShippedSettings(t *testing.T) {
	testutil.RequireSlowSuite(t)
	server := localtest.StartCassandra(t, local.CassandraOptions{Unsynced: true})
	configDir := filepath.Dir(server.Nodes[0].LogFile())
	yaml := filepath.Join(configDir, "cassandra.yaml")
	options := filepath.Join(configDir, "jvm-server.options")
	testutil.RequireNoError(t, server.Kill())
	testutil.RequireNoError(t, os.WriteFile(options, nil, 0o600))
	configure := func() string {
		if output, err := exec.Command("cassandra/configure", configDir).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return readFile(t, yaml) + readFile(t, options)
	}
	first := configure()
	second := configure()
	if first != second {
		t.Errorf("a second run changes\n%s\ninto\n%s", first, second)
	}
	t.Setenv("JAVA_TOOL_OPTIONS", strings.Join(findSubmatches(t, `(?m)^(-.*)`, readFile(t, options)), " "))
	testutil.RequireNoError(t, server.Nodes[0].Restart(t.Context()))

	// Open rejects a host that does not sync.
	store, err := cassandra.Open(t.Context(), server.NewSpec("shipped"), cassandra.Options{Create: true})
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, store.Close())

	queryValue := connectCassandra(t, server)
	getSetting := func(name string) string {
		return queryValue(`SELECT value FROM system_views.settings WHERE name = ?`, name)
	}
	for name, expected := range map[string]string{
		"commitlog_sync":      "batch",
		"paxos_variant":       "v2",
		"auto_repair.enabled": "true",
	} {
		if actual := getSetting(name); actual != expected {
			t.Errorf("%s is %q, expected %q", name, actual, expected)
		}
	}
	queryValue(`SELECT table_name FROM system_schema.tables
		WHERE keyspace_name = 'system_distributed' AND table_name = 'auto_repair_history'`)

	// Three replicas repair in turn, so a host may wait for the two others after its interval.
	overrides := getSetting("auto_repair.repair_type_overrides")
	fullRepair := findSubmatches(t, `full=Options\{enabled=true,(.*?)\}`, overrides)[0]
	interval := parseDuration(t, findSubmatches(t, `min_repair_interval=(\w+)`, fullRepair)[0])
	maxRepairTime := parseDuration(t, findSubmatches(t, `table_max_repair_time=(\w+)`, fullRepair)[0])
	gcGrace := parseDuration(t, queryValue(`SELECT CAST(gc_grace_seconds AS text) FROM system_schema.tables
		WHERE keyspace_name = 'shipped' AND table_name = 'rows'`)+"s")
	if roundDuration := interval + 3*maxRepairTime; roundDuration >= gcGrace {
		t.Errorf("a round of repair may take %s, and tombstones are purged after %s", roundDuration, gcGrace)
	}
}

// Tests and benchmarks represent production only if they use its settings. They omit repair.
func TestLocalCassandraMatchesShippedSettings(t *testing.T) {
	template := readFile(t, "local/conf/cassandra.yaml.tmpl")
	for _, line := range findSubmatches(t, `(?m)^(\w+: .+\n)`, readFile(t, "cassandra/settings.yaml")) {
		if !strings.Contains(template, "\n"+line) {
			t.Errorf("the local Cassandra lacks %s", line)
		}
	}
	tested := findSubmatches(t, `cassandraVersion = "(.+)"`, readFile(t, "local/install.go"))[0]
	shipped := findSubmatches(t, `image: cassandra:(.+)`, readFile(t, "compose/compose.yaml"))[0]
	if shipped != tested {
		t.Errorf("Compose runs Cassandra %s, and the tests %s", shipped, tested)
	}
}
