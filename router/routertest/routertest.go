// Package routertest runs complete nodes inside a test and sends HTTP requests to them.
package routertest

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"terse/internal/config"
	"terse/internal/node"
	"terse/internal/testutil"
	"terse/router"
	"terse/shard"
	"terse/shard/storetest"
)

// AdminToken is the admin token of every node.
const AdminToken = "admin-token-for-the-tests-0123456789"

// Options describe a node. All are optional.
type Options struct {
	// Config is the text of a config file.
	Config string
	// Data is the data directory. Set it to restart a node on existing data.
	Data   string
	Shards []shard.Spec
	// Clock, if set, replaces Node.Now.
	Clock *testutil.Clock
	Node  node.Options
}

// A Node is a running node. Its Client sends the admin token.
type Node struct {
	Client
	Server *router.Server
	// Stop shuts the node down gracefully. It also runs when the test ends.
	Stop func()

	options Options
}

// Start runs a node on a free port.
func Start(t testing.TB, options Options) *Node {
	t.Helper()
	started, err := TryStart(t, options)
	testutil.RequireNoError(t, err)
	return started
}

// TryStart is like Start, but returns a start-up error instead of failing the test.
func TryStart(t testing.TB, options Options) (*Node, error) {
	t.Helper()
	nodeConfig, err := loadConfig(t, options)
	if err != nil {
		return nil, err
	}
	nodeOptions := options.Node
	if options.Clock != nil {
		nodeOptions.Now = options.Clock.Now
	}
	if nodeOptions.Log == nil {
		nodeOptions.Log = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	server, err := router.Open(t.Context(), nodeConfig, nodeOptions)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	runResult := make(chan error)
	go func() { runResult <- server.Run(ctx) }()
	client := NewClient(t, "http://"+server.Config.Listen, AdminToken)
	stop := sync.OnceFunc(func() {
		client.transport.CloseIdleConnections()
		cancel()
		if err := <-runResult; err != nil {
			t.Errorf("stop node: %v", err)
		}
	})
	t.Cleanup(stop)
	return &Node{Client: client, Server: server, Stop: stop, options: options}, nil
}

func loadConfig(t testing.TB, options Options) (config.Config, error) {
	file := filepath.Join(t.TempDir(), "terse.toml")
	if err := os.WriteFile(file, []byte(options.Config), 0o600); err != nil {
		return config.Config{}, err
	}
	if options.Data == "" {
		options.Data = t.TempDir()
	}
	emptyEnvironment := func(string) (string, bool) { return "", false }
	loaded, err := config.Load(file, emptyEnvironment, config.Overrides{Listen: "127.0.0.1:0", Data: options.Data})
	if err != nil {
		return config.Config{}, err
	}
	loaded.AdminToken = AdminToken
	if options.Shards != nil {
		loaded.Shards = options.Shards
		loaded.ShardsListed = true
	}
	return loaded, nil
}

// StartPeer starts another node of n's cluster. It returns n itself if the store is embedded, and so cannot be shared.
func (n *Node) StartPeer() *Node {
	n.t.Helper()
	if n.Server.Store.IsEmbedded() {
		return n
	}
	return Start(n.t, n.options)
}

// EachBackend runs test on an embedded node and, unless -short is set, on a node backed by Cassandra.
func EachBackend(t *testing.T, options Options, test func(t *testing.T, node *Node)) {
	t.Run("embedded", func(t *testing.T) { test(t, Start(t, options)) })
	t.Run("cassandra", func(t *testing.T) {
		options.Shards = []shard.Spec{{Name: "a", Cassandra: new(storetest.NewCassandraSpec(t))}}
		test(t, Start(t, options))
	})
}

// Subtests are independent tests, by name, that can share a node.
type Subtests map[string]func(t *testing.T, node *Node)

// RunSubtests runs subtests on each back end. They share one node because a Cassandra keyspace is slow to create.
func RunSubtests(t *testing.T, options Options, subtests Subtests) {
	EachBackend(t, options, func(t *testing.T, shared *Node) {
		for name, subtest := range subtests {
			t.Run(name, func(t *testing.T) {
				scoped := *shared
				scoped.t = t // so that assertions fail the subtest, not its parent
				subtest(t, &scoped)
			})
		}
	})
}
