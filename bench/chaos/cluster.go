package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"terse/bench/chaos/faultinject"
	"terse/bench/chaos/history"
	"terse/deploy/local"
	"terse/internal/client"
	"terse/internal/retry"
)

const (
	// nodeCount is the number of Terse nodes, and also of Cassandra hosts.
	nodeCount        = history.MaxNodeCount
	redisServerCount = 6 // three primaries and their replicas

	// recoveryTimeout fails a run whose cluster does not recover. It allows for a JVM restart on a busy machine.
	recoveryTimeout = 3 * time.Minute
	pollInterval    = 200 * time.Millisecond
)

// nodeConfig makes click roll-ups and the clean-up of abandoned uploads frequent in a short run.
const nodeConfig = `
[stats]
fold_after = "15s"

[pastes]
upload_timeout = "30s"
download_timeout = "30s"
`

// initialShards are the shards on which a cluster is bootstrapped. The first is the control shard.
var initialShards = []string{"a", "b"}

// A cluster is the processes of one run.
type cluster struct {
	dir                        string
	cassandra                  *local.Cassandra
	redis                      *local.Redis
	cassandraProxy, redisProxy *proxy
	nodes                      [nodeCount]*node
}

func getNodeName(index int) string { return fmt.Sprint("node-", index) }

// getSourceIP returns the address from which a node connects to the stores.
func getSourceIP(index int) string { return fmt.Sprint("127.0.2.", index+1) }

// startStores starts Cassandra and Redis behind proxies, which stop listening when ctx ends.
func (c *cluster) startStores(ctx context.Context) error {
	const (
		cassandraPortCount = 2                    // client and storage
		redisPortCount     = 2 * redisServerCount // client and cluster bus
	)
	firstPort, err := local.FindFreePorts(cassandraPortCount + redisPortCount + redisServerCount)
	if err != nil {
		return err
	}
	c.cassandraProxy = new(proxy)
	c.redisProxy = new(proxy)

	proxyPort := firstPort + cassandraPortCount + redisPortCount - 1
	c.redis, err = local.StartRedis(ctx, local.RedisOptions{
		Dir:      c.dir,
		Cluster:  true,
		BasePort: firstPort + cassandraPortCount,
		StartProxy: func(addr string) (int, error) {
			proxyPort++
			return proxyPort, c.redisProxy.listen(ctx, net.JoinHostPort("127.0.0.1", fmt.Sprint(proxyPort)), addr)
		},
	})
	if err != nil {
		return err
	}
	c.cassandra, err = local.StartCassandra(ctx, local.CassandraOptions{
		Dir:         c.dir,
		Nodes:       nodeCount,
		Port:        firstPort,
		StoragePort: firstPort + 1,
		Proxied:     true,
	})
	if err != nil {
		return err
	}
	for i, host := range c.cassandra.Nodes {
		if err := c.cassandraProxy.listen(ctx, c.cassandra.Addrs[i], host.Addr); err != nil {
			return err
		}
	}
	return nil
}

// startNodes lets the first node bootstrap the cluster, and then starts the others concurrently.
func (c *cluster) startNodes(ctx context.Context, binary string) error {
	token := rand.Text() + rand.Text()
	if err := c.startNode(ctx, 0, binary, token); err != nil {
		return err
	}
	return runConcurrently(nodeCount-1, func(i int) error { return c.startNode(ctx, i+1, binary, token) })
}

func (c *cluster) startNode(ctx context.Context, index int, binary, token string) error {
	name := getNodeName(index)
	clockFile := filepath.Join(c.dir, name+".clock")
	clock, err := faultinject.OpenClock(clockFile)
	if err != nil {
		return err
	}
	process, err := local.StartNode(ctx, local.NodeOptions{
		Binary: binary,
		Dir:    filepath.Join(c.dir, name),
		Config: nodeConfig + local.FormatConfig(c.cassandra.NewShardSpecs(initialShards...), c.redis),
		Env: []string{
			"TERSE_ADMIN_TOKEN=" + token,
			"TERSE_NODE_NAME=" + name,
			faultinject.ClockVariable + "=" + clockFile,
			faultinject.SourceVariable + "=" + getSourceIP(index),
		},
	})
	if err != nil {
		return err
	}
	c.nodes[index] = &node{Node: process, clock: clock}
	c.nodes[index].api, err = client.New(process.URL, token)
	return err
}

// stop kills every process that was started, and removes Cassandra's commit logs, which are large.
func (c *cluster) stop() (err error) {
	for _, n := range c.nodes {
		if n != nil {
			err = errors.Join(err, n.Kill())
		}
	}
	if c.redis != nil {
		err = errors.Join(err, c.redis.Kill())
	}
	if c.cassandra != nil {
		err = errors.Join(err, c.cassandra.Kill())
		for _, host := range c.cassandra.Nodes {
			err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(host.LogFile()), "commitlog")))
		}
	}
	return err
}

// waitForGauge waits until every series of a gauge has the expected value on every node.
func (c *cluster) waitForGauge(ctx context.Context, gauge string, expected float64) error {
	return runConcurrently(nodeCount, func(i int) error { return c.nodes[i].waitForGauge(ctx, gauge, expected) })
}

// runConcurrently runs task(0) to task(count-1), and returns the first error.
func runConcurrently(count int, task func(i int) error) error {
	var group errgroup.Group
	for i := range count {
		group.Go(func() error { return task(i) })
	}
	return group.Wait()
}

// pollUntilSuccess repeats attempt until it returns nil or recoveryTimeout passes.
func pollUntilSuccess(ctx context.Context, attempt func() error) error {
	pollCtx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	err := retry.Poll(pollCtx, pollInterval, attempt)
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("timed out after %v: %w", recoveryTimeout, err)
	}
	return err
}
