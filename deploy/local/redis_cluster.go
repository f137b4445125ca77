package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Failover promotes every reachable replica, whether or not its primary is
// reachable. Like a real failover, it can lose writes.
func (r *Redis) Failover(ctx context.Context) error {
	var replicas []*Process
	for _, node := range r.Nodes {
		if r.newResponseCheck("role:slave", node, "INFO", "replication")(ctx) == nil {
			replicas = append(replicas, node)
		}
	}
	if len(replicas) == 0 {
		return errors.New("no Redis replica is running")
	}
	for _, node := range replicas {
		if _, err := r.Do(ctx, node, "CLUSTER", "FAILOVER", "TAKEOVER"); err != nil {
			return err
		}
		if err := node.waitUntil(ctx, r.newResponseCheck("role:master", node, "INFO", "replication")); err != nil {
			return err
		}
	}
	return nil
}

// WaitUntilReady waits until every primary and replica is connected. All servers must be running.
func (r *Redis) WaitUntilReady(ctx context.Context) error {
	if !r.options.Cluster {
		return nil
	}
	return runConcurrently(r.Nodes, func(node *Process) error {
		return node.waitUntil(ctx, func(ctx context.Context) error {
			if err := r.newResponseCheck("cluster_state:ok", node, "CLUSTER", "INFO")(ctx); err != nil {
				return err
			}
			nodes, err := r.Do(ctx, node, "CLUSTER", "NODES")
			if err != nil || strings.Count(nodes, "slave") != redisPrimaryCount || strings.Contains(nodes, ",fail") {
				return errors.Join(err, fmt.Errorf("the cluster has missing or failed nodes:\n%s", nodes))
			}
			if r.newResponseCheck("role:master", node, "INFO", "replication")(ctx) == nil {
				return nil
			}
			return r.newResponseCheck("master_link_status:up", node, "INFO", "replication")(ctx)
		})
	})
}

// formCluster joins the servers into a cluster, unless an earlier run did.
func (r *Redis) formCluster(ctx context.Context) error {
	markerFile := filepath.Join(r.options.Dir, "formed")
	if _, err := os.Stat(markerFile); err == nil {
		return r.WaitUntilReady(ctx)
	}
	for _, step := range []func(context.Context, int) error{r.resetNode, r.meetEarlierNodes, r.attachReplica} {
		for i := range r.Nodes {
			if err := step(ctx, i); err != nil {
				return fmt.Errorf("forming the Redis Cluster: %w", err)
			}
		}
	}
	if err := r.WaitUntilReady(ctx); err != nil {
		return err
	}
	return writeFile(markerFile, "")
}

// resetNode discards the state of an interrupted attempt, and assigns a primary its slots.
func (r *Redis) resetNode(ctx context.Context, i int) error {
	commands := [][]string{{"CLUSTER", "RESET", "HARD"}, {"CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i + 1)}}
	if i < redisPrimaryCount {
		first := i * redisSlotCount / redisPrimaryCount
		last := (i+1)*redisSlotCount/redisPrimaryCount - 1
		commands = append(commands, []string{"CLUSTER", "ADDSLOTSRANGE", strconv.Itoa(first), strconv.Itoa(last)})
	}
	for _, command := range commands {
		if _, err := r.Do(ctx, r.Nodes[i], command...); err != nil {
			return err
		}
	}
	return nil
}

// meetEarlierNodes connects node i to each node before it, which is faster than waiting for gossip.
func (r *Redis) meetEarlierNodes(ctx context.Context, i int) error {
	for other := range i {
		port := strconv.Itoa(r.getPort(other))
		busPort := strconv.Itoa(r.getBusPort(other))
		if _, err := r.Do(ctx, r.Nodes[i], "CLUSTER", "MEET", loopback, port, busPort); err != nil {
			return err
		}
	}
	return nil
}

func (r *Redis) attachReplica(ctx context.Context, i int) error {
	if i < redisPrimaryCount {
		return nil
	}
	primary, err := r.Do(ctx, r.Nodes[i-redisPrimaryCount], "CLUSTER", "MYID")
	if err != nil {
		return err
	}
	return r.Nodes[i].waitUntil(ctx, r.newResponseCheck("OK", r.Nodes[i], "CLUSTER", "REPLICATE", primary))
}
