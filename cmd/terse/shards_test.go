package main

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"terse/internal/testutil"
	"terse/router/routertest"
	"terse/shard/reshard"
)

// A shardsFixture has a node with the default shard, and config files beside its data directory.
type shardsFixture struct {
	*shell
	node      *routertest.Node
	directory string
}

func newShardsFixture(t *testing.T) *shardsFixture {
	f := &shardsFixture{shell: newShell(t), directory: t.TempDir()}
	f.startNode()
	return f
}

func (f *shardsFixture) startNode() {
	f.node = routertest.Start(f.t, routertest.Options{Data: filepath.Join(f.directory, "data")})
	f.setServer(f.node.URL, routertest.AdminToken)
}

func (f *shardsFixture) buildArgs(verb, config string, flags ...string) []string {
	file := filepath.Join(f.directory, "terse.toml")
	testutil.RequireNoError(f.t, os.WriteFile(file, []byte(config), 0o600))
	return append([]string{"shards", verb, "--config", file}, flags...)
}

func (f *shardsFixture) getStatus() (status reshard.Status) {
	f.node.Do("GET /v1/shards", nil).ExpectStatus(http.StatusOK).Decode(&status)
	return status
}

func formatEmbeddedShard(name, path string) string {
	return fmt.Sprintf("[[shards]]\nname = %q\npath = %q\n", name, path)
}

var (
	localShard = formatEmbeddedShard("local", "data/local")
	twoShards  = localShard + formatEmbeddedShard("b", "b")
)

func TestShardsRejectsInvalidConfigWithoutChanges(t *testing.T) {
	f := newShardsFixture(t)
	foreign := t.TempDir()
	routertest.Start(t, routertest.Options{Data: foreign}).Stop()
	closedListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || closedListener.Close() != nil {
		t.Fatal(err)
	}
	formatCassandraShard := func(name, extraFields string) string {
		return fmt.Sprintf("[[shards]]\nname = %q\ncassandra = { hosts = [%q], keyspace = \"k\"%s }\n", name,
			closedListener.Addr(), extraFields)
	}
	initialEpoch := f.getStatus().Epoch
	localPath := filepath.Join(f.directory, "data", "local")
	for _, test := range []struct{ config, expectedError string }{
		{localShard + "[[shard]]\nname = 'b'", `did you mean "shards"`},
		{"", "has no [[shards]]"},
		{"shards = []", "shards is empty"},
		{twoShards + formatEmbeddedShard("b", "c"), "listed twice"},
		{twoShards + formatEmbeddedShard("c", "b"), "two names for directory"},
		{localShard + formatCassandraShard("b", "") + formatCassandraShard("c", ""), "two names for keyspace"},
		{formatEmbeddedShard("renamed", "data/local"), "cannot be renamed"},
		{formatEmbeddedShard("local", "data/locla"), "has that shard in directory " + localPath},
		{localShard + formatEmbeddedShard("b", "terse.toml/b"), "not a directory"},
		{localShard + formatEmbeddedShard("b", filepath.Join(foreign, "local")), "another cluster"},
		{localShard + formatCassandraShard("b", ""), closedListener.Addr().String()},
		{localShard + formatCassandraShard("b", `, username = "u", password = "hunter2"`), "use password_file"},
		{localShard + formatCassandraShard("b", `, username = "u", password_file = "nil"`), "no such file"},
	} {
		f.expectCommand(f.buildArgs("plan", test.config), 1, test.expectedError)
		f.expectCommand(f.buildArgs("apply", test.config), 1, test.expectedError)
	}
	f.expectCommand(f.buildArgs("apply", twoShards, "--rate=-1"), 1, "rate must be")
	f.expectCommand([]string{"shards", "plan"}, 1, "--config")
	f.expectCommand([]string{"shards", "cancel"}, 1, "no move is under way")
	f.expectCommand([]string{"shards", "forget", "nobody"}, 1, `no node "nobody"`)
	f.expectCommand([]string{"shards", "forget", f.getStatus().Nodes[0].Name}, 1, "is not dead")
	f.expectCommand(f.buildArgs("plan", "admin_token_file = 'elsewhere'\n"+twoShards), 0, "4096 -> ", "partitions move")
	if _, err := os.Stat(filepath.Join(f.directory, "b")); err == nil || f.getStatus().Epoch != initialEpoch {
		t.Error("a rejected command or a plan created a directory or changed the epoch")
	}

	f.node.Do("POST /v1/shards/apply", `{"shards": [{"name": "b", "cassandra": {"password": "hunter2"}}]}`).
		ExpectStatus(http.StatusBadRequest, "password_file")
	trail := f.node.Do("GET /v1/audit", nil).ExpectStatus(http.StatusOK, "shards.apply", "node.forget", "refused")
	if strings.Contains(string(trail.Body), "hunter2") {
		t.Error("the password is in the audit trail")
	}
}

func TestShardsAPIRequiresAdminOrMonitor(t *testing.T) {
	n := routertest.Start(t, routertest.Options{})
	user := n.AsOwner("user")
	monitor := n.WithToken(n.Do("POST /v1/tokens", map[string]string{"owner": "m", "role": "monitor"}).
		GetField("token"))
	user.Do("GET /v1/shards", nil).ExpectStatus(http.StatusForbidden)
	monitor.Do("GET /v1/shards", nil).ExpectStatus(http.StatusOK, `"local"`)
	for _, verb := range []string{"plan", "apply", "cancel", "forget"} {
		user.Do("POST /v1/shards/"+verb, "{}").ExpectStatus(http.StatusForbidden)
		monitor.Do("POST /v1/shards/"+verb, "{}").ExpectStatus(http.StatusForbidden)
	}
}

// A lineHook is called with each line that is written to it.
type lineHook func(line string)

func (w lineHook) Write(line []byte) (int, error) {
	w(string(line))
	return len(line), nil
}

func (f *shardsFixture) runWithLineHook(ctx context.Context, args []string, onLine lineHook) int {
	return run(ctx, args, nil, onLine, onLine, f.lookupEnv)
}

func TestShardsApplySurvivesInterruptAndNodeRestart(t *testing.T) {
	f := newShardsFixture(t)
	keys := make([]string, 20)
	for i := range keys {
		keys[i] = f.node.Shorten(map[string]string{"url": "https://example.com/", "alias": fmt.Sprint("alias", i)})
	}

	batch := map[string]any{"links": slices.Repeat([]map[string]string{{"url": "https://example.com/"}}, 1000)}
	for range 2 { // enough rows to keep a throttled move in its first phase
		f.node.Do("POST /v1/links/batch", batch).ExpectStatus(http.StatusOK)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var lines []string
	status := f.runWithLineHook(ctx, f.buildArgs("apply", twoShards, "--rate", "1"), func(line string) {
		lines = append(lines, line)
		if strings.HasPrefix(line, "announce:") {
			interrupt()
		}
	})
	if status != exitInterrupted || !strings.Contains(strings.Join(lines, ""), "The move continues") {
		t.Fatalf("exit code %d and output %q, expected an interrupt", status, lines)
	}
	f.expectCommand([]string{"shards", "status"}, 0, "local (control)", "Moving since", "announce:")
	f.expectCommand(f.buildArgs("apply", localShard+formatEmbeddedShard("c", "c")), 1, "only one runs at a time")

	// Without --rate the rate is kept, and the watching command reports a cancellation.
	lines = nil
	status = f.runWithLineHook(t.Context(), f.buildArgs("apply", twoShards, "--json"), func(line string) {
		lines = append(lines, line)
		if strings.Contains(line, `"limit":1,`) {
			f.expectCommand([]string{"shards", "cancel"}, 0, "Cancelled")
		}
	})
	if status != exitFailure || !strings.Contains(lines[0], `"running":true`) ||
		!strings.Contains(lines[len(lines)-1], "was cancelled") {
		t.Fatalf("exit code %d and output %q, expected a cancellation", status, lines)
	}

	var backendURL atomic.Pointer[string]
	backendURL.Store(new(f.node.URL))
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			target, _ := url.Parse(*backendURL.Load())
			r.SetURL(target)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
	})
	defer proxy.Close()
	firstNode := f.node
	restarted := false
	args := f.buildArgs("apply", twoShards, "--rate", "1", "--server", proxy.URL)
	status = f.runWithLineHook(t.Context(), args, func(line string) {
		switch {
		case strings.HasPrefix(line, "announce:"):
			firstNode.Stop()
		case strings.HasPrefix(line, "No response"):
			f.startNode()
			backendURL.Store(new(f.node.URL))
			f.expectCommand(f.buildArgs("apply", twoShards, "--rate", "0"), 0, "under way already", "complete")
			restarted = true
		}
	})
	if status != 0 || !restarted {
		t.Errorf("exit code %d and restarted=%t, expected success after a restart", status, restarted)
	}
	f.expectCommand(f.buildArgs("apply", twoShards), 0, "has these shards already")
	for _, key := range keys {
		f.node.Visit(key).ExpectRedirect("https://example.com/")
	}
}
