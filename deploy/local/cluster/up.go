package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"terse/deploy/local"
)

const (
	cassandraDir = "cassandra"
	redisDir     = "redis"
	nodesDir     = "nodes"
	tokenFile    = "admin.token"
	configFile   = "terse.toml"
)

type upCommand struct {
	stateDirectory
	Binary         string   `default:"bin/terse"                     help:"The terse command."`
	Listen         []string `default:"127.0.0.1:8081,127.0.0.1:8082" help:"An address for each node."`
	CassandraNodes int      `default:"1"    env:"CASSANDRA_NODES"    help:"Cassandra nodes; 3 gives replication factor 3."`
	CassandraPort  int      `default:"9042"                          help:"Cassandra's client port."`
	StoragePort    int      `default:"7000"                          help:"Cassandra's inter-node port."`
	RedisPort      int      `default:"7001"                          help:"The first of Redis's twelve ports."`
	Quick          bool     `help:"Start Cassandra faster, at the cost of throughput."`

	// rollbacks stop the servers that this run started, and leave those that were already running.
	rollbacks []func() error
}

func (u *upCommand) Validate() error {
	if u.CassandraNodes < 1 || len(u.Listen) == 0 {
		return errors.New("a cluster needs at least one Cassandra node and one address to listen on")
	}
	return nil
}

func (u *upCommand) Run(ctx context.Context, out io.Writer) error {
	if _, err := os.Stat(u.Binary); err != nil {
		return fmt.Errorf("run `make build` first: %w", err)
	}
	if err := os.MkdirAll(u.Dir, 0o700); err != nil {
		return err
	}
	lock, err := u.lock()
	if err != nil {
		return err
	}
	defer lock.Close()

	err = u.start(ctx, out)
	if err != nil {
		for _, stop := range slices.Backward(u.rollbacks) {
			err = errors.Join(err, stop())
		}
	}
	return err
}

func (u *upCommand) start(ctx context.Context, out io.Writer) error {
	if err := errors.Join(u.checkPorts(), u.checkCassandraNodeCount()); err != nil {
		return err
	}
	token, err := u.resolveAdminToken()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Starting Redis")
	redis, err := local.StartRedis(ctx, local.RedisOptions{
		Dir:      u.joinPath(redisDir),
		Cluster:  true,
		BasePort: u.RedisPort,
		Detach:   true,
	})
	if err != nil {
		return err
	}
	u.rollbacks = append(u.rollbacks, redis.Kill)

	fmt.Fprintln(out, "Starting Cassandra")
	cassandra, err := u.startCassandra(ctx)
	if err != nil {
		return err
	}
	config := "# `make cluster` overwrites this file at each start.\n"
	config += local.FormatConfig(cassandra.NewShardSpecs("a", "b"), redis)
	if err := os.WriteFile(u.joinPath(configFile), []byte(config), 0o600); err != nil {
		return err
	}

	fmt.Fprintln(out, "Starting Terse")
	for i, listen := range u.Listen {
		node, err := local.StartNode(ctx, local.NodeOptions{
			Binary: u.Binary,
			Dir:    u.getNodeDir(i),
			Listen: listen,
			Config: config,
			Env:    []string{"TERSE_ADMIN_TOKEN=" + token},
			Detach: true,
		})
		if err != nil {
			return err
		}
		u.rollbacks = append(u.rollbacks, node.Stop)
	}
	u.printUsage(out, cassandra, redis)
	return nil
}

func (u *upCommand) joinPath(names ...string) string {
	return filepath.Join(u.Dir, filepath.Join(names...))
}

func (u *upCommand) getNodeDir(i int) string { return u.joinPath(nodesDir, fmt.Sprint("node-", i+1)) }

// checkPorts reports a port that is in use before the slow start of Cassandra.
func (u *upCommand) checkPorts() error {
	for i, listen := range u.Listen {
		if !local.IsRunning(u.getNodeDir(i)) {
			if err := local.CheckPortsFree(listen); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkCassandraNodeCount rejects a change of the node count, because the first start fixed the tokens.
func (u *upCommand) checkCassandraNodeCount() error {
	started, _ := filepath.Glob(u.joinPath(cassandraDir, "*", "data"))
	if len(started) > 0 && len(started) != u.CassandraNodes {
		return fmt.Errorf("%s holds data for CASSANDRA_NODES=%d: set that value, "+
			"or run `make cluster-down` and remove the directory", u.Dir, len(started))
	}
	return nil
}

// resolveAdminToken returns TERSE_ADMIN_TOKEN, the saved token or a new one, and saves it in tokenFile.
func (u *upCommand) resolveAdminToken() (string, error) {
	saved, err := os.ReadFile(u.joinPath(tokenFile))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	savedToken := strings.TrimSpace(string(saved))
	token := cmp.Or(os.Getenv("TERSE_ADMIN_TOKEN"), savedToken, rand.Text()+rand.Text())
	for i := range u.Listen {
		if token != savedToken && local.IsRunning(u.getNodeDir(i)) {
			return "", errors.New("the nodes are running with another admin token: run `make cluster-down` first")
		}
	}
	return token, os.WriteFile(u.joinPath(tokenFile), []byte(token+"\n"), 0o600)
}

func (u *upCommand) startCassandra(ctx context.Context) (*local.Cassandra, error) {
	cassandra, err := local.StartCassandra(ctx, local.CassandraOptions{
		Dir:         u.joinPath(cassandraDir),
		Nodes:       u.CassandraNodes,
		Port:        u.CassandraPort,
		StoragePort: u.StoragePort,
		Tuned:       u.CassandraNodes == 1 && !u.Quick,
		Detach:      true,
	})
	if err == nil {
		u.rollbacks = append(u.rollbacks, cassandra.Kill)
	}
	return cassandra, err
}

func (u *upCommand) printUsage(out io.Writer, cassandra *local.Cassandra, redis *local.Redis) {
	fmt.Fprintf(out, `
The cluster is ready.

  Terse      http://%s
  Cassandra  %s (keyspaces terse_a and terse_b)
  Redis      %s
  Config     %s
  Logs       %s

Use it:

  export TERSE_SERVER=http://%s TERSE_TOKEN=$(cat %s)
  %s shorten https://example.com/a/long/address

Stop it with "make cluster-down".
`, strings.Join(u.Listen, " http://"), strings.Join(cassandra.Addrs, " "), strings.Join(redis.Addrs, " "),
		u.joinPath(configFile), u.joinPath("*", "*", "server.log"), u.Listen[0], u.joinPath(tokenFile), u.Binary)
}
