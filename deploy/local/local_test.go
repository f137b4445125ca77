package local_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"terse/deploy/local"
	"terse/deploy/local/localtest"
	"terse/internal/testutil"
)

func TestPauseBlocksResponsesUntilResume(t *testing.T) {
	t.Parallel()
	redis := localtest.StartRedis(t, local.RedisOptions{})
	server := redis.Nodes[0]
	testutil.RequireNoError(t, server.Pause())
	if _, err := redis.Do(t.Context(), server, "PING"); err == nil {
		t.Error("PING to a paused server succeeded, expected a timeout")
	}
	testutil.RequireNoError(t, server.Resume())
	_, err := redis.Do(t.Context(), server, "PING")
	testutil.RequireNoError(t, err)
}

func TestStartNodeReportsPortInUse(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	defer listener.Close()
	addr := listener.Addr().String()
	_, err = local.StartNode(t.Context(), local.NodeOptions{Binary: "terse", Dir: t.TempDir(), Listen: addr})
	if err == nil || !strings.Contains(err.Error(), addr+" is in use") {
		t.Errorf("StartNode returned %v, expected an error that %s is in use", err, addr)
	}
}

func TestSharedCassandraRejectsProcessControl(t *testing.T) {
	t.Parallel()
	server := localtest.SharedCassandra(t)
	node := server.Nodes[0]
	for method, err := range map[string]error{
		"Process.Pause":       node.Pause(),
		"Process.Resume":      node.Resume(),
		"Process.Stop":        node.Stop(),
		"Process.Kill":        node.Kill(),
		"Process.Restart":     node.Restart(t.Context()),
		"Cassandra.Stop":      server.Stop(),
		"Cassandra.Kill":      server.Kill(),
		"Cassandra.Configure": server.Configure(0, true),
	} {
		if !errors.Is(err, local.ErrShared) {
			t.Errorf("%s returned %v, expected ErrShared", method, err)
		}
	}
	testutil.RequireNoError(t, server.Exec(t.Context(), "SELECT key FROM system.local"))
}

func TestAttachCassandraRejectsInvalidAddress(t *testing.T) {
	port, err := local.FindFreePorts(1)
	testutil.RequireNoError(t, err)
	for _, addr := range []string{"127.0.0.1", "127.0.0.1:port", fmt.Sprint("127.0.0.1:", port)} {
		if _, err := local.AttachCassandra(t.Context(), addr); err == nil || !strings.Contains(err.Error(), addr) {
			t.Errorf("AttachCassandra(%q) returned %v, expected an error that names the address", addr, err)
		}
	}
}
