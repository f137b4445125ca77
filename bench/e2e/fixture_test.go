package e2e

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard"
)

// logTailSize is how much of each node's log a failed test prints.
const logTailSize = 3000

var isFullSize = flag.Bool("full", false, "run the tests at full size")

// selectSize returns full under -full, and otherwise small.
func selectSize[T any](small, full T) T {
	if *isFullSize {
		return full
	}
	return small
}

// packageCassandra is shared only within this package, because some tests pause it.
var packageCassandra struct {
	once   sync.Once
	dir    string
	server *local.Cassandra
	err    error
}

func TestMain(m *testing.M) {
	m.Run()
	if packageCassandra.server != nil {
		if err := packageCassandra.server.Kill(); err != nil {
			log.Print(err)
		}
	}
	if err := os.RemoveAll(packageCassandra.dir); err != nil {
		log.Print(err)
	}
}

// getCassandra starts packageCassandra on first use. A test may pause it, but must not kill it.
func getCassandra(t testing.TB) *local.Cassandra {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real servers, which -short excludes")
	}
	shared := &packageCassandra
	shared.once.Do(func() {
		shared.dir, shared.err = os.MkdirTemp("", "terse-e2e-") //nolint:usetesting // it outlives this test
		if shared.err == nil {
			options := local.CassandraOptions{Dir: shared.dir, Disposable: true}
			shared.server, shared.err = local.StartCassandra(context.Background(), options)
		}
	})
	testutil.RequireNoError(t, shared.err)
	return shared.server
}

// runConcurrently runs task(0) to task(count-1).
func runConcurrently(count int, task func(i int)) {
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { task(i) })
	}
	group.Wait()
}

// startWorkers calls iterate in a loop on each of count goroutines, until the test fails or ends
// or stop is called. stop waits for the calls in progress.
func startWorkers(t testing.TB, count int, iterate func(ctx context.Context, worker, iteration int)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	for worker := range count {
		workers.Go(func() {
			for iteration := 0; ctx.Err() == nil && !t.Failed(); iteration++ {
				iterate(ctx, worker, iteration)
			}
		})
	}
	stop = func() {
		cancel()
		workers.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// generateName returns a unique string that is valid as an alias, an owner and a keyspace.
func generateName() string { return "x" + strings.ToLower(rand.Text()[:15]) }

func generateURL() string { return "https://example.com/" + generateName() }

// fields is a JSON object.
type fields = map[string]any

// A node is a `terse serve` process and an admin client for it.
type node struct {
	routertest.Client
	process *local.Node
}

func newNodeOptions(t testing.TB, config string) local.NodeOptions {
	t.Helper()
	return local.NodeOptions{
		Binary: localtest.BuildTerse(t),
		Dir:    t.TempDir(),
		Config: config,
		Env:    []string{"TERSE_ADMIN_TOKEN=" + routertest.AdminToken},
	}
}

// startNodes starts count nodes concurrently. They leave the cluster when the test ends.
func startNodes(t testing.TB, count int, config string) []node {
	t.Helper()
	nodes := make([]node, count)
	var group errgroup.Group
	for i := range nodes {
		options := newNodeOptions(t, config)
		group.Go(func() error {
			process, err := local.StartNode(t.Context(), options)
			if err != nil {
				return err
			}
			nodes[i] = node{Client: routertest.NewClient(t, process.URL, routertest.AdminToken), process: process}
			t.Cleanup(func() { nodes[i].stop(t) })
			return nil
		})
	}
	testutil.RequireNoError(t, group.Wait())
	return nodes
}

func (n node) stop(t testing.TB) {
	if err := n.process.Stop(); err != nil {
		t.Error(err)
	}
	if t.Failed() {
		text := readLog(t, n.process.Process)
		t.Logf("the log of %s ends with:\n%s", n.URL, text[max(0, len(text)-logTailSize):])
	}
}

// restartGracefully stops the node with SIGTERM first. Restart alone kills it.
func (n node) restartGracefully(t testing.TB) {
	t.Helper()
	testutil.RequireNoError(t, n.process.Stop())
	testutil.RequireNoError(t, n.process.Restart(t.Context()))
}

func readLog(t testing.TB, process *local.Process) string {
	t.Helper()
	text, err := os.ReadFile(process.LogFile())
	testutil.RequireNoError(t, err)
	return string(text)
}

// getMetric returns the value of a series, given in the text format of /-/metrics.
func (n node) getMetric(t testing.TB, series string) float64 {
	t.Helper()
	metrics := string(n.Do("GET /-/metrics", nil).ExpectStatus(http.StatusOK).Body)
	_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		t.Fatalf("no metric %s: %v", series, err)
	}
	return value
}

func (n node) getCacheHitCount(t testing.TB, tier string) float64 {
	t.Helper()
	return n.getMetric(t, fmt.Sprintf(`terse_cache_lookups_total{result="hit",tier=%q}`, tier))
}

// checkClickTotal returns an error unless the link's click total is expected.
func (n node) checkClickTotal(key string, expected int) error {
	if actual := n.Do("GET /v1/links/"+key+"/stats", nil).GetField("clicks"); actual != strconv.Itoa(expected) {
		return fmt.Errorf("%s has %s clicks on %s, expected %d", key, actual, n.URL, expected)
	}
	return nil
}

// waitForMetric waits until a series has the expected value on every node.
func waitForMetric(t testing.TB, nodes []node, series string, expected float64) {
	t.Helper()
	for _, n := range nodes {
		description := fmt.Sprintf("%s is %v on %s", series, expected, n.URL)
		testutil.WaitUntil(t, description, func() bool { return n.getMetric(t, series) == expected })
	}
}

func waitForRedis(t testing.TB, nodes []node) {
	t.Helper()
	waitForMetric(t, nodes, "terse_redis_up", 1)
}

// waitForShards waits until every node reports the named shards as up (1) or down (0).
func waitForShards(t testing.TB, nodes []node, names []string, expected float64) {
	t.Helper()
	for _, name := range names {
		waitForMetric(t, nodes, fmt.Sprintf("terse_shard_up{shard=%q}", name), expected)
	}
}

// newShardSpec returns a shard in a new keyspace.
func newShardSpec(name string, cassandra *local.Cassandra) shard.Spec {
	return shard.Spec{Name: name, Cassandra: new(cassandra.NewSpec(generateName()))}
}

func formatTOMLList(items []string) string { return `["` + strings.Join(items, `", "`) + `"]` }

func formatShardConfig(specs ...shard.Spec) string {
	var config strings.Builder
	for _, spec := range specs {
		fmt.Fprintf(&config, "[[shards]]\nname = %q\ncassandra = { hosts = %s, keyspace = %q }\n",
			spec.Name, formatTOMLList(spec.Cassandra.Hosts), spec.Cassandra.Keyspace)
	}
	return config.String()
}

func getRedisConfig(t testing.TB) string {
	t.Helper()
	return "[redis]\naddrs = " + formatTOMLList(localtest.SharedRedis(t).Addrs) + "\n"
}

// getSharedConfig returns the config of the cluster that tests share, which saves each the
// creation of two keyspaces. It has the shards "a" and "b", and Redis.
func getSharedConfig(t testing.TB) string {
	t.Helper()
	return formatShardConfig(getCassandra(t).NewShardSpecs("a", "b")...) + getRedisConfig(t)
}

// startNodePair starts two nodes of the shared cluster.
func startNodePair(t testing.TB) []node {
	t.Helper()
	nodes := startNodes(t, 2, getSharedConfig(t))
	waitForRedis(t, nodes)
	return nodes
}
