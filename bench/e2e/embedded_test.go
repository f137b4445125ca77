package e2e

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"terse/bench/chaos/history"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
	"terse/router/routertest"
)

func TestEmbeddedSurvivesKills(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	nodes := startNodes(t, 1, "")
	recorder := newRecorder(t)
	load := startWriteLoad(t, recorder, nodes, 64, allWriteSteps...)
	for range selectSize(5, 20) {
		load.waitForLinks(300 + rand.IntN(selectSize(500, 10_000)))
		testutil.RequireNoError(t, nodes[0].process.Restart(t.Context()))
	}
	load.waitForLinks(300)
	load.stop()
	t.Log(summarizeHistory(recorder))
	readBackLinks(t, recorder, allLinks, nodes...)
}

// discardOpsAfter rewrites h as if the node had stopped responding at crashTime. Later creates
// are removed, because their keys may be issued again, and later edits have an unknown outcome.
func discardOpsAfter(h *history.History, crashTime time.Duration) {
	h.Ops = slices.DeleteFunc(h.Ops, func(op history.Op) bool {
		return op.Return > crashTime && op.Kind != history.Edit
	})
	for i, op := range h.Ops {
		if op.Return > crashTime {
			h.Ops[i].Status = 0
		}
	}
}

// After a kill the page cache still reaches the disk. After a power loss it does not.
func TestEmbeddedSurvivesPowerLoss(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	disk := vfs.NewCrashableMem()
	dataDir := t.TempDir()
	recorder := newRecorder(t)
	startServer := func() *routertest.Node {
		options := routertest.Options{Data: dataDir}
		options.Node.Cluster.FS = disk
		return routertest.Start(t, options)
	}
	for round := range selectSize(3, 20) {
		server := startServer()
		load := startWriteLoad(t, recorder, []node{{Client: server.Client}}, 64, allWriteSteps...)
		load.waitForLinks(300 + rand.IntN(selectSize(500, 3000)))
		crashTime := recorder.Now()
		disk = disk.CrashClone(vfs.CrashCloneCfg{
			UnsyncedDataPercent: round % 2 * 50, // in every other round, half of the unsynced blocks survive
			RNG:                 rand.New(rand.NewPCG(1, uint64(round))),
		})
		load.stop()
		server.Stop()
		recorder.Update(func(h *history.History) { discardOpsAfter(h, crashTime) })
	}
	t.Log(summarizeHistory(recorder))
	readBackLinks(t, recorder, allLinks, node{Client: startServer().Client})
}

func TestServeRejectsAddressOrDataDirectoryInUse(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	first := startNodes(t, 1, "")[0]
	url := generateURL()
	key := first.Shorten(fields{"url": url})
	for _, c := range []struct {
		listenAddr, dataDir string
		expectedFragments   []string
	}{
		{first.process.Addr, t.TempDir(), []string{first.process.Addr, "in use"}},
		{"127.0.0.1:0", first.process.DataDir, []string{first.process.DataDir, "another process"}},
	} {
		second := exec.CommandContext(t.Context(), localtest.BuildTerse(t),
			"serve", "--listen", c.listenAddr, "--data", c.dataDir)
		output, err := second.CombinedOutput()
		if _, isExitError := errors.AsType[*exec.ExitError](err); !isExitError {
			t.Errorf("the second process returned %v, expected a non-zero exit status", err)
		}
		for _, fragment := range c.expectedFragments {
			if !strings.Contains(string(output), fragment) {
				t.Errorf("output = %q, expected it to contain %q", output, fragment)
			}
		}
	}
	first.Visit(key).ExpectRedirect(url)
}

func TestSIGTERMFlushesBufferedClicks(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	n := startNodes(t, 1, "")[0]
	url := generateURL()
	key := n.Shorten(fields{"url": url})
	const clickCount = 100
	for range clickCount {
		n.Visit(key).ExpectRedirect(url)
	}
	n.restartGracefully(t)
	testutil.RequireNoError(t, n.checkClickTotal(key, clickCount))
}

func TestEmbeddedServesReadsWhenDiskIsFull(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Parallel()
	disk := vfs.NewMem()
	setFreeSpace := func(size uint64) { disk.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: size, TotalBytes: 1 << 40}) }
	options := routertest.Options{Data: t.TempDir()}
	options.Node.Cluster.FS = disk
	setFreeSpace(8 << 20)
	n := routertest.Start(t, options)
	url := generateURL()
	key := n.Shorten(fields{"url": url})

	setFreeSpace(2 << 20)
	expectReadOnly := func() {
		n.Do("POST /v1/links", fields{"url": url}).ExpectStatus(http.StatusInsufficientStorage, "disk is full")
		n.Do("GET /v1/links/"+key, nil).ExpectStatus(http.StatusOK, url)
		n.WithToken("").Do("HEAD /"+key, nil).ExpectRedirect(url)
	}
	expectReadOnly()
	n.Stop()
	n = routertest.Start(t, options)
	expectReadOnly()

	setFreeSpace(8 << 20)
	n.Shorten(fields{"url": url})
}
