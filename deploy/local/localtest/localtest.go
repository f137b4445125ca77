// Package localtest provides real servers to tests. A test that uses one is
// skipped under -short; otherwise a server that cannot start fails the test.
package localtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"terse/deploy/local"
)

var (
	sharedCassandra = sync.OnceValues(attachSharedCassandra)
	sharedRedis     = newSharedResource(func(dir string) (*local.Redis, error) {
		return local.StartRedis(context.Background(), local.RedisOptions{Dir: dir, Cluster: true})
	})
	sharedBinary = newSharedResource(func(dir string) (string, error) {
		return local.BuildTerse(context.Background(), dir)
	})
)

// SharedCassandra returns the single synced node that tests share: the one that
// local.SharedCassandraVariable names, or else one started for this process.
// Other tests and processes use it concurrently, so a test must use keyspace
// names from NewKeyspaceName. Pausing or killing it fails with local.ErrShared.
func SharedCassandra(t testing.TB) *local.Cassandra {
	t.Helper()
	return requireResource(t, sharedCassandra)
}

// NewKeyspaceName returns a random keyspace name, which is unique across tests and processes.
func NewKeyspaceName() string { return "test_" + strings.ToLower(rand.Text()) }

func attachSharedCassandra() (*local.Cassandra, error) {
	ctx := context.Background()
	if addr := os.Getenv(local.SharedCassandraVariable); addr != "" {
		server, err := local.AttachCassandra(ctx, addr)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", local.SharedCassandraVariable, err)
		}
		return server, nil
	}
	dir, err := makeProcessTempDir()
	if err != nil {
		return nil, err
	}
	server, err := local.StartCassandra(ctx, local.CassandraOptions{Dir: dir, Disposable: true})
	if err != nil {
		return nil, err
	}
	// Attach here too, so that a test behaves the same with and without the variable.
	return local.AttachCassandra(ctx, server.Addrs[0])
}

// SharedRedis returns the cluster that this process's tests share. A test that injects
// a fault must restore the cluster, and must not run in parallel.
func SharedRedis(t testing.TB) *local.Redis {
	t.Helper()
	return requireResource(t, sharedRedis)
}

// BuildTerse returns the path of the terse command, built once for this process.
func BuildTerse(t testing.TB) string {
	t.Helper()
	return requireResource(t, sharedBinary)
}

// StartCassandra starts a dedicated cluster that is killed when the test ends. It sets options.Dir.
func StartCassandra(t testing.TB, options local.CassandraOptions) *local.Cassandra {
	t.Helper()
	options.Dir = t.TempDir()
	return startDedicated(t, local.StartCassandra, options)
}

// StartRedis starts a dedicated server or cluster that is killed when the test ends. It sets options.Dir.
func StartRedis(t testing.TB, options local.RedisOptions) *local.Redis {
	t.Helper()
	options.Dir = t.TempDir()
	return startDedicated(t, local.StartRedis, options)
}

func startDedicated[O any, S interface{ Kill() error }](
	t testing.TB, start func(context.Context, O) (S, error), options O,
) S {
	t.Helper()
	server := requireResource(t, func() (S, error) { return start(t.Context(), options) })
	t.Cleanup(func() {
		if err := server.Kill(); err != nil {
			t.Error(err)
		}
	})
	return server
}

func requireResource[S any](t testing.TB, get func() (S, error)) S {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real servers, which -short excludes")
	}
	server, err := get()
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func newSharedResource[S any](start func(dir string) (S, error)) func() (S, error) {
	return sync.OnceValues(func() (server S, err error) {
		dir, err := makeProcessTempDir()
		if err != nil {
			return server, err
		}
		return start(dir)
	})
}

// makeProcessTempDir creates a directory that is removed however this process exits:
// a shell waits for EOF on a pipe whose write end only this process holds.
func makeProcessTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "terse-test-")
	if err != nil {
		return "", err
	}
	cleaner := exec.Command("sh", "-c", `read -r _; sleep 1; rm -rf "$0"`, dir)
	cleaner.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err := cleaner.StdinPipe(); err != nil {
		return "", err
	}
	if err := cleaner.Start(); err != nil {
		return "", err
	}
	go func() { _ = cleaner.Wait() }() // keeps the pipe reachable, so no finalizer closes it
	return dir, nil
}
