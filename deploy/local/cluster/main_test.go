package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terse/deploy/local"
	"terse/internal/testutil"
)

// TestMain acts as a fake `terse serve`, so that only the launcher is tested.
func TestMain(m *testing.M) {
	if i := slices.Index(os.Args, "--listen"); i > 0 {
		panic(http.ListenAndServe(os.Args[i+1], http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}
	m.Run()
}

func TestClusterLifecycle(t *testing.T) {
	testutil.RequireSlowSuite(t)
	t.Setenv("TERSE_ADMIN_TOKEN", "")
	t.Setenv("CASSANDRA_NODES", "1")
	dir := t.TempDir()
	port, err := local.FindFreePorts(16) // 2 for the nodes, 2 for Cassandra and 12 for Redis
	testutil.RequireNoError(t, err)
	addr := func(offset int) string { return fmt.Sprint("127.0.0.1:", port+offset) }
	upArgs := []string{
		"up", "--quick", "--dir", dir, "--binary", os.Args[0], "--listen", addr(0) + "," + addr(1),
		fmt.Sprint("--cassandra-port=", port+2), fmt.Sprint("--storage-port=", port+3),
		fmt.Sprint("--redis-port=", port+4),
	}
	downArgs := []string{"down", "--dir", dir}
	expectOutput := func(expected string, args ...string) {
		t.Helper()
		var out strings.Builder
		fmt.Fprint(&out, run(t.Context(), args, &out))
		if !strings.Contains(out.String(), expected) {
			t.Fatalf("the output of %s does not contain %q:\n%s", args[0], expected, &out)
		}
	}
	defer expectOutput("Stopped", downArgs...)

	conflictingListener, err := net.Listen("tcp", addr(2))
	testutil.RequireNoError(t, err)
	expectOutput(addr(2)+" is in use", upArgs...)
	expectOutput("Stopped 0 servers", downArgs...) // Redis had started, and was cleaned up
	_ = conflictingListener.Close()

	expectOutput("ready", upArgs...)
	if token, err := os.Stat(filepath.Join(dir, tokenFile)); err != nil || token.Mode() != 0o600 {
		t.Errorf("Stat(tokenFile) = %v, %v; expected mode 0600", token, err)
	}
	expectOutput("ready", upArgs...)
	expectOutput("CASSANDRA_NODES=1", append(upArgs, "--cassandra-nodes=3")...)
	expectOutput("Stopped 9 servers", downArgs...)

	// A PID that has been reused, here by this process, must not be signalled.
	pidFile := filepath.Join(dir, nodesDir, "node-1", "server.pid")
	testutil.RequireNoError(t, os.WriteFile(pidFile, fmt.Append(nil, os.Getpid()), 0o600))
	expectOutput("Stopped 0 servers", downArgs...)
}
