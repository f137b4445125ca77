package e2e

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"terse/bench/chaos/history"
	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/shard"
	"terse/shard/reshard"
	"terse/shard/ring"
)

var (
	moveLinkCount = flag.Int("move-links", 0, "links in the moved cluster (default: 5,000, or 1,000,000 with -full)")
	moveDir       = flag.String("move-dir", "", "keep the moved cluster in this directory, to seed it only once")
)

// Rate limits of a move, in rows per second.
const (
	stalledRate   = 1
	unlimitedRate = 0
)

// getObservableRate returns a rate at which every phase lasts long enough to be observed.
func getObservableRate() int { return selectSize(2500, unlimitedRate) }

func getProgressInterval() time.Duration {
	return selectSize(20*time.Millisecond, 100*time.Millisecond)
}

// A testCluster is a cluster whose shards a test changes.
type testCluster struct {
	t         testing.TB
	nodes     []node
	cassandra *local.Cassandra
	// seededLinks maps key to destination. No test changes these links.
	seededLinks map[string]string
	// targetShards are those of the last call of startMove.
	targetShards []shard.Spec
}

// startTestCluster starts two nodes configured with the shards "a" and "b", which all move tests
// share. An earlier test may have left a third shard, which the nodes find in the ring.
func startTestCluster(t testing.TB) *testCluster {
	c := &testCluster{t: t}
	if *moveDir == "" {
		c.cassandra = getCassandra(t)
	} else {
		c.cassandra = startPersistentCassandra(t, *moveDir)
	}
	c.nodes = startNodes(t, 2, formatShardConfig(c.getSpecs("a", "b")...)+getRedisConfig(t))
	waitForRedis(t, c.nodes)
	c.seedLinks()
	return c
}

// startPersistentCassandra uses the same port in every run, because the stored ring contains it.
func startPersistentCassandra(t testing.TB, dir string) *local.Cassandra {
	portFile := filepath.Join(dir, "cassandra.port")
	var port int
	text, err := os.ReadFile(portFile)
	if errors.Is(err, fs.ErrNotExist) {
		port, err = local.FindFreePorts(1)
	} else if err == nil {
		port, err = strconv.Atoi(string(text))
	}
	testutil.RequireNoError(t, err)
	cassandra, err := local.StartCassandra(t.Context(), local.CassandraOptions{Dir: dir, Port: port, Tuned: true})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, cassandra.Stop()) })
	testutil.RequireNoError(t, os.WriteFile(portFile, []byte(strconv.Itoa(port)), 0o600))
	return cassandra
}

func (c *testCluster) seedLinks() {
	expectedCount := *moveLinkCount
	if expectedCount == 0 {
		expectedCount = selectSize(5000, 1_000_000)
	}
	c.seededLinks = c.nodes[0].listAll(c.t, "/v1/links")
	if len(c.seededLinks) >= expectedCount {
		return
	}
	recorder := newRecorder(c.t)
	load := startWriteLoad(c.t, recorder, c.nodes, 4, newBatchStep(selectSize(250, 1000)))
	load.waitForLinks(expectedCount - len(c.seededLinks))
	load.stop()
	c.t.Logf("seeded in %v: %s", recorder.Now().Round(time.Millisecond), summarizeHistory(recorder))
	c.seededLinks = c.nodes[0].listAll(c.t, "/v1/links")
	expectNone(c.t, "seeded links missing from the list", findOps(recorder, func(op history.Op) bool {
		return op.IsCreate() && op.IsSuccess() && c.seededLinks[op.Subject] != op.Value
	}))
}

// listAll reads every page of the token owner's links or pastes, and maps each key or ID to its URL.
func (n node) listAll(t testing.TB, path string) map[string]string {
	type item struct {
		Key string `json:"key"`
		ID  string `json:"id"`
		URL string `json:"url"`
	}
	urls := map[string]string{}
	query := url.Values{"limit": {"1000"}, "owner": {n.Do("GET /v1/me", nil).GetField("owner")}}
	for {
		var page struct {
			Links  []item `json:"links"`
			Pastes []item `json:"pastes"`
			Next   string `json:"next"`
		}
		n.Do("GET "+path+"?"+query.Encode(), nil).ExpectStatus(http.StatusOK).Decode(&page)
		for _, item := range append(page.Links, page.Pastes...) {
			name := item.Key + item.ID // one of them is empty
			if _, exists := urls[name]; exists {
				t.Errorf("%s lists %s twice", path, name)
			}
			urls[name] = item.URL
		}
		if page.Next == "" {
			return urls
		}
		query.Set("cursor", page.Next)
	}
}

func (c *testCluster) getSpecs(names ...string) (specs []shard.Spec) {
	for _, name := range names {
		specs = append(specs, shard.Spec{Name: name, Cassandra: new(c.cassandra.NewSpec("moved_" + name))})
	}
	return specs
}

// getOtherLayout returns three shards if the cluster has two, and otherwise two.
func (c *testCluster) getOtherLayout() []shard.Spec {
	if len(c.nodes[0].getShardStatus().Shards) == 2 {
		return c.getSpecs("a", "b", "c")
	}
	return c.getSpecs("a", "b")
}

// newApplyCommand returns `terse shards apply` for specs, directed at the first node.
func (c *testCluster) newApplyCommand(specs []shard.Spec, flags ...string) *exec.Cmd {
	configFile := filepath.Join(c.t.TempDir(), "terse.toml")
	testutil.RequireNoError(c.t, os.WriteFile(configFile, []byte(formatShardConfig(specs...)), 0o600))
	args := append([]string{"shards", "apply", "--config", configFile}, flags...)
	cmd := exec.CommandContext(c.t.Context(), localtest.BuildTerse(c.t), args...)
	cmd.Env = []string{"HOME=" + c.t.TempDir(), "TERSE_SERVER=" + c.nodes[0].URL, "TERSE_TOKEN=" + c.nodes[0].Token}
	return cmd
}

// startMove starts a move through the command line. waitForMove waits for the command to succeed.
func (c *testCluster) startMove(specs []shard.Spec, rate int) (plan reshard.Plan, waitForMove func()) {
	c.t.Helper()
	c.targetShards = specs
	var output testutil.LogBuffer
	cmd := c.newApplyCommand(specs, "--json", fmt.Sprint("--rate=", rate))
	cmd.Stdout = &output
	cmd.Stderr = &output
	testutil.RequireNoError(c.t, cmd.Start())
	testutil.WaitUntil(c.t, "the plan is printed", func() bool { return strings.Contains(output.String(), "\n") })
	firstLine, _, _ := strings.Cut(output.String(), "\n")
	if err := json.Unmarshal([]byte(firstLine), &plan); err != nil {
		c.t.Fatalf("shards apply printed %s, expected a plan", firstLine)
	}
	return plan, func() {
		c.t.Helper()
		if err := cmd.Wait(); err != nil {
			c.t.Fatalf("shards apply: %v: %s", err, output.String())
		}
	}
}

// setRate changes the rate limit of the current move through n.
func (c *testCluster) setRate(n node, rate int) {
	n.Do("POST /v1/shards/apply", fields{"shards": c.targetShards, "rate": rate}).ExpectStatus(http.StatusOK)
}

func (n node) getShardStatus() (status reshard.Status) {
	n.Do("GET /v1/shards", nil).ExpectStatus(http.StatusOK).Decode(&status)
	return status
}

func (n node) hasName(name string) bool { return strings.HasSuffix(name, "/"+n.process.Addr) }

// waitForProgress polls n until the move satisfies condition. It fails if the move ends first.
func (c *testCluster) waitForProgress(
	n node, description string, condition func(reshard.Progress) bool,
) reshard.Progress {
	c.t.Helper()
	for {
		progress := n.getShardStatus().Move
		if progress == nil || c.t.Failed() {
			c.t.Fatalf("the move was never observed %s", description)
		}
		if condition(*progress) {
			return *progress
		}
		time.Sleep(getProgressInterval())
	}
}

// stallInPhase lets the move process a twentieth of the rows of phase, and then stalls it.
// It returns the node that runs the move, and the other.
func (c *testCluster) stallInPhase(phase ring.Phase) (worker, other node) {
	c.t.Helper()
	if phase != ring.Announce { // which would end before it is observed
		c.setRate(c.nodes[0], getObservableRate())
	}
	progress := c.waitForProgress(c.nodes[0], "in phase "+string(phase), func(p reshard.Progress) bool {
		return p.Phase == phase && p.Rows > p.Total/20
	})
	c.setRate(c.nodes[0], stalledRate)
	i := slices.IndexFunc(c.nodes, func(n node) bool { return n.hasName(progress.WorkerNode) })
	return c.nodes[i], c.nodes[1-i]
}

// countPhaseEntries returns how often each node has advanced a move to phase.
func (c *testCluster) countPhaseEntries(phase ring.Phase) (counts []int) {
	for _, n := range c.nodes {
		counts = append(counts, strings.Count(readLog(c.t, n.process.Process), `enters a phase" phase=`+string(phase)))
	}
	return counts
}

// advanceToPrepare resumes a stalled move, and returns as soon as it blocks writes. That phase
// lasts milliseconds, so only polling the logs detects it in time.
func (c *testCluster) advanceToPrepare() (worker, other node) {
	const logPollInterval = 500 * time.Microsecond
	countsBefore := c.countPhaseEntries(ring.Prepare)
	c.setRate(c.nodes[0], getObservableRate())
	for !c.t.Failed() {
		for i, count := range c.countPhaseEntries(ring.Prepare) {
			if count > countsBefore[i] {
				return c.nodes[i], c.nodes[1-i]
			}
		}
		time.Sleep(logPollInterval)
	}
	c.t.FailNow()
	return worker, other
}
