package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"terse/bench/chaos/history"
	"terse/bench/chaos/workload"
	"terse/deploy/local"
	"terse/internal/retry"
)

const (
	// clockSkew is the error of a fast or slow clock.
	clockSkew = time.Minute
	// restartLatency widens the window in which restarting nodes race to lease ID ranges.
	restartLatency = 20 * time.Millisecond
)

// A fault is one way of disturbing the cluster.
type fault struct {
	name  string
	group faultGroup
	// isDisruptive marks a fault that stops a node or separates it from Cassandra.
	isDisruptive bool
	// inject starts the fault, maintains it for the event's duration, and reverts it.
	inject func(*run, context.Context, faultEvent) error
}

var faults = []fault{
	{name: "kill-node", group: storeGroup, isDisruptive: true, inject: (*run).killNode},
	{name: "pause-node", group: storeGroup, isDisruptive: true, inject: (*run).pauseNode},
	{name: "kill-nodes", group: storeGroup, isDisruptive: true, inject: (*run).killAllNodes},
	{name: "rolling-restart", group: storeGroup, isDisruptive: true, inject: (*run).restartNodesSequentially},
	{name: "kill-cassandra", group: storeGroup, inject: (*run).killCassandra},
	{name: "pause-cassandra", group: storeGroup, inject: (*run).pauseCassandra},
	{name: "cut-cassandra", group: storeGroup, isDisruptive: true, inject: (*run).partitionCassandra},
	{name: "slow-cassandra", group: storeGroup, isDisruptive: true, inject: (*run).delayCassandra},
	{name: "cut-redis", group: storeGroup, inject: (*run).partitionRedis},
	{name: "kill-everything", group: storeGroup, isDisruptive: true, inject: (*run).killEverything},
	{name: "kill-redis", group: redisGroup, inject: (*run).killRedis},
	{name: "pause-redis", group: redisGroup, inject: (*run).pauseRedis},
	{name: "failover-redis", group: redisGroup, inject: (*run).failOverRedis},
	{name: "flush-redis", group: redisGroup, inject: (*run).flushRedis},
	{name: "slow-redis", group: redisGroup, inject: (*run).delayRedis},
	{name: "fast-clock", group: clockGroup, inject: newClockFault(clockSkew)},
	{name: "slow-clock", group: clockGroup, inject: newClockFault(-clockSkew)},
	{name: "reshard", group: reshardGroup, inject: (*run).reshard},
}

func listFaultNames() (names []string) {
	for _, f := range faults {
		names = append(names, f.name)
	}
	return names
}

// killAndRecord sends SIGKILL to a node, and records that for the check of click totals.
func (r *run) killAndRecord(nodeIndex int) error {
	endKill := r.recorder.BeginKill(nodeIndex)
	defer endKill()
	return r.nodes[nodeIndex].Kill()
}

func (r *run) killNode(ctx context.Context, event faultEvent) error {
	if err := r.killAndRecord(event.getNodeIndex()); err != nil {
		return err
	}
	if err := retry.Sleep(ctx, event.duration); err != nil {
		return err
	}
	return r.nodes[event.getNodeIndex()].restartUntilReady(ctx)
}

func (r *run) pauseNode(ctx context.Context, event faultEvent) error {
	endOutage := r.recorder.BeginOutage(event.getNodeIndex())
	defer endOutage()
	return pauseProcess(ctx, r.nodes[event.getNodeIndex()].Process, event.duration)
}

func pauseProcess(ctx context.Context, process *local.Process, duration time.Duration) error {
	if err := process.Pause(); err != nil {
		return err
	}
	return errors.Join(retry.Sleep(ctx, duration), process.Resume())
}

// killAndRestart keeps process down for duration.
func killAndRestart(ctx context.Context, process *local.Process, duration time.Duration) error {
	if err := process.Kill(); err != nil {
		return err
	}
	if err := retry.Sleep(ctx, duration); err != nil {
		return err
	}
	return process.Restart(ctx)
}

func (r *run) killAllNodes(ctx context.Context, _ faultEvent) error {
	if err := runConcurrently(nodeCount, r.killAndRecord); err != nil {
		return err
	}
	return r.restartNodesConcurrently(ctx)
}

func (r *run) restartNodesConcurrently(ctx context.Context) error {
	for i := range r.nodes {
		restore := r.cassandraProxy.paths[i].setLatency(restartLatency)
		defer restore()
	}
	return runConcurrently(nodeCount, func(i int) error { return r.nodes[i].restartUntilReady(ctx) })
}

func (r *run) restartNodesSequentially(ctx context.Context, _ faultEvent) error {
	for _, n := range r.nodes {
		if err := errors.Join(n.Stop(), n.restartUntilReady(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) killCassandra(ctx context.Context, event faultEvent) error {
	if err := killAndRestart(ctx, r.cassandra.Nodes[event.getNodeIndex()], event.duration); err != nil {
		return err
	}
	return r.cassandra.WaitUntilReady(ctx)
}

func (r *run) pauseCassandra(ctx context.Context, event faultEvent) error {
	return pauseProcess(ctx, r.cassandra.Nodes[event.getNodeIndex()], event.duration)
}

// partitionCassandra fails unless the node reports every shard as down.
func (r *run) partitionCassandra(ctx context.Context, event faultEvent) error {
	nodeIndex := event.getNodeIndex()
	endOutage := r.recorder.BeginOutage(nodeIndex)
	defer endOutage()
	restore := r.cassandraProxy.paths[nodeIndex].partition()
	defer restore()
	if err := retry.Sleep(ctx, event.duration); err != nil {
		return err
	}
	if err := r.nodes[nodeIndex].waitForGauge(ctx, "terse_shard_up", 0); err != nil {
		return fmt.Errorf("the partition had no effect: %w", err)
	}
	return nil
}

// delayCassandra fails if the node reads the store faster than the injected latency allows.
func (r *run) delayCassandra(ctx context.Context, event faultEvent) error {
	nodeIndex := event.getNodeIndex()
	endOutage := r.recorder.BeginOutage(nodeIndex)
	defer endOutage()
	restore := r.cassandraProxy.paths[nodeIndex].setLatency(event.latency)
	defer restore()

	startTime := time.Now()
	status, _, _ := workload.SendVisit(ctx, r.nodes[nodeIndex].URL+"/no-such-link", true) // an error proves nothing
	if elapsed := time.Since(startTime); status == http.StatusNotFound && elapsed < 2*event.latency {
		return fmt.Errorf("a store read took %v although the one-way latency is %v", elapsed, event.latency)
	}
	return retry.Sleep(ctx, event.duration)
}

// partitionRedis fails unless the node reports Redis as down and no server has a connection
// from the node's source address, which would have bypassed the proxy.
func (r *run) partitionRedis(ctx context.Context, event faultEvent) error {
	r.redisFaultMu.Lock()
	defer r.redisFaultMu.Unlock()
	nodeIndex := event.getNodeIndex()
	if err := r.nodes[nodeIndex].waitForGauge(ctx, "terse_redis_up", 1); err != nil {
		return err
	}
	restore := r.redisProxy.paths[nodeIndex].partition()
	defer restore()
	if err := retry.Sleep(ctx, event.duration); err != nil {
		return err
	}
	for _, server := range r.redis.Nodes {
		err := pollUntilSuccess(ctx, func() error {
			clients, err := r.redis.Do(ctx, server, "CLIENT", "LIST")
			if strings.Contains(clients, "addr="+getSourceIP(nodeIndex)+":") {
				return fmt.Errorf("node %d is connected directly to %s", nodeIndex, server.Addr)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return r.nodes[nodeIndex].waitForGauge(ctx, "terse_redis_up", 0)
}

func (r *run) killEverything(ctx context.Context, _ faultEvent) error {
	r.redisFaultMu.Lock()
	defer r.redisFaultMu.Unlock()
	stores := slices.Concat(r.cassandra.Nodes, r.redis.Nodes)
	err := runConcurrently(nodeCount+len(stores), func(i int) error {
		if i < nodeCount {
			return r.killAndRecord(i)
		}
		return stores[i-nodeCount].Kill()
	})
	if err != nil {
		return err
	}
	if err := runConcurrently(len(stores), func(i int) error { return stores[i].Restart(ctx) }); err != nil {
		return err
	}
	return errors.Join(r.cassandra.WaitUntilReady(ctx), r.redis.WaitUntilReady(ctx), r.restartNodesConcurrently(ctx))
}

func (r *run) killRedis(ctx context.Context, event faultEvent) error {
	return killAndRestart(ctx, r.redis.Nodes[event.target], event.duration)
}

func (r *run) pauseRedis(ctx context.Context, event faultEvent) error {
	return pauseProcess(ctx, r.redis.Nodes[event.target], event.duration)
}

func (r *run) failOverRedis(ctx context.Context, _ faultEvent) error { return r.redis.Failover(ctx) }

func (r *run) flushRedis(ctx context.Context, _ faultEvent) error {
	return pollUntilSuccess(ctx, func() error { return r.redis.Flush(ctx) })
}

func (r *run) delayRedis(ctx context.Context, event faultEvent) error {
	// Divided by 4, the range of latencies straddles a node's Redis timeout.
	restore := r.redisProxy.paths[event.getNodeIndex()].setLatency(event.latency / 4)
	defer restore()
	return retry.Sleep(ctx, event.duration)
}

func newClockFault(skew time.Duration) func(*run, context.Context, faultEvent) error {
	return func(r *run, ctx context.Context, event faultEvent) error {
		clock := r.nodes[event.getNodeIndex()].clock
		span := history.Span{Node: event.getNodeIndex(), From: r.recorder.Now()}
		clock.SetSkew(skew)
		err := retry.Sleep(ctx, 2*event.duration)
		clock.SetSkew(0)
		span.To = r.recorder.Now()
		r.recorder.Update(func(h *history.History) {
			h.Skews = append(h.Skews, history.Skew{Span: span, Offset: skew})
		})
		return err
	}
}
