package redis

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/redis/rueidis"
	"golang.org/x/time/rate"

	"terse/internal/retry"
)

const (
	// slotCount is the number of hash slots in Redis Cluster.
	slotCount = 16384
	// probeInterval bounds how long a recovered server stays unused.
	probeInterval = 500 * time.Millisecond
)

// connections has two clients for every server, so that background writes never
// queue ahead of a foreground read.
type connections struct{ foreground, background rueidis.Client }

// A topology maps each hash slot to its primary. It is immutable.
type topology struct {
	connections
	primaries map[string]*primary
	ranges    []slotRange
}

type slotRange struct {
	first, last int64
	addr        string
}

func (t *topology) findPrimary(command rueidis.Completed) *primary {
	slot := int64(command.Slot() % slotCount) // the high bits are flags
	for _, r := range t.ranges {
		if r.first <= slot && slot <= r.last {
			return t.primaries[r.addr]
		}
	}
	return nil
}

// listHealthyPrimaries returns the primaries that are up, in no fixed order.
func (t *topology) listHealthyPrimaries() (up []*primary) {
	for _, p := range t.primaries {
		if p.isUp() {
			up = append(up, p)
		}
	}
	return up
}

// maintainConnections connects, then tracks the servers' roles and health until ctx ends.
// After a READONLY error it reconnects, which resolves the addresses again.
func (c *Client) maintainConnections(ctx context.Context, option rueidis.ClientOption) {
	warnings := rate.Sometimes{Interval: warningInterval}
	for {
		conns, ok := c.connect(ctx, option)
		if !ok {
			return
		}
		if readOnly := c.monitorServers(ctx, conns); readOnly != nil {
			warnings.Do(func() {
				c.log.Warn("Redis server responds with READONLY; reconnecting until the address leads to a primary",
					"addr", readOnly.addr)
			})
		}
		if retry.Sleep(ctx, probeInterval) != nil {
			return
		}
	}
}

// monitorServers publishes the topology of conns until a server is read-only,
// which it returns, or until ctx ends. It closes conns.
func (c *Client) monitorServers(ctx context.Context, conns connections) (readOnly *primary) {
	defer conns.foreground.Close()
	defer conns.background.Close()
	defer c.topology.Store(nil)

	t := &topology{connections: conns}
	ticks := time.Tick(probeInterval)
	for {
		if ranges, ok := c.fetchSlotRanges(ctx, conns.foreground); ok {
			t = c.rebuildTopology(t, ranges)
			c.topology.Store(t)
		}
		c.probePrimaries(ctx, t)
		if readOnly := t.findReadOnly(); readOnly != nil {
			return readOnly
		}
		if !waitForSignal(ctx, ticks) {
			return nil
		}
	}
}

func (c *Client) connect(ctx context.Context, option rueidis.ClientOption) (connections, bool) {
	for attempt := 0; ; attempt++ {
		conns, err := dial(option)
		if err == nil {
			return conns, true
		}
		if attempt == 0 {
			c.log.Warn("cannot use Redis yet; continuing without it", "addrs", option.InitAddress, "error", err)
		}
		if retry.Sleep(ctx, probeInterval) != nil {
			return connections{}, false
		}
	}
}

func dial(option rueidis.ClientOption) (connections, error) {
	foreground, err := rueidis.NewClient(option)
	if err != nil {
		return connections{}, err
	}
	background, err := rueidis.NewClient(option)
	if err != nil {
		foreground.Close()
		return connections{}, err
	}
	return connections{foreground, background}, nil
}

// fetchSlotRanges sends CLUSTER SLOTS to each server until one responds, because
// rueidis does not expose its own slot map.
func (c *Client) fetchSlotRanges(ctx context.Context, client rueidis.Client) ([]slotRange, bool) {
	for addr, server := range client.Nodes() {
		if client.Mode() != rueidis.ClientModeCluster {
			return []slotRange{{0, slotCount - 1, addr}}, true
		}
		entries, err := runWithTimeout(ctx, c.timeout, func() rueidis.RedisResult {
			return server.Do(context.Background(), server.B().ClusterSlots().Build())
		}).ToArray()
		if err == nil && len(entries) > 0 {
			return parseSlots(entries, addr), true
		}
	}
	return nil, false
}

// parseSlots reads entries of the form [first, last, [host, port, ...], ...].
// An empty host means the host of queriedAddr.
func parseSlots(entries []rueidis.RedisMessage, queriedAddr string) (ranges []slotRange) {
	queriedHost, _, _ := net.SplitHostPort(queriedAddr)
	for _, entry := range entries {
		fields, _ := entry.ToArray()
		if len(fields) < 3 {
			continue
		}
		endpoint, _ := fields[2].ToArray()
		if len(endpoint) < 2 {
			continue
		}
		first, _ := fields[0].AsInt64()
		last, _ := fields[1].AsInt64()
		host, _ := endpoint[0].ToString()
		port, _ := endpoint[1].AsInt64()
		addr := net.JoinHostPort(cmp.Or(host, queriedHost), strconv.FormatInt(port, 10))
		ranges = append(ranges, slotRange{first, last, addr})
	}
	return ranges
}

// rebuildTopology returns the topology of ranges, keeping the health state of old's primaries.
func (c *Client) rebuildTopology(old *topology, ranges []slotRange) *topology {
	t := &topology{connections: old.connections, primaries: map[string]*primary{}, ranges: ranges}
	for _, r := range ranges {
		t.primaries[r.addr] = cmp.Or(old.primaries[r.addr], newPrimary(r.addr, c.log))
	}
	return t
}

func (c *Client) probePrimaries(ctx context.Context, t *topology) {
	var probes sync.WaitGroup
	for addr, server := range t.foreground.Nodes() {
		p := t.primaries[addr]
		if p == nil {
			continue
		}
		probes.Go(func() {
			err := runWithTimeout(ctx, c.timeout, func() rueidis.RedisResult {
				return server.Do(context.Background(), server.B().Ping().Build())
			}).Error()
			// In a cluster, fetchSlotRanges detects a demotion.
			if err == nil && t.foreground.Mode() != rueidis.ClientModeCluster && c.probeReadOnly(ctx, server) {
				p.isReadOnly.Store(true)
			} else if ctx.Err() == nil {
				p.recordHealth(err)
			}
		})
	}
	probes.Wait()
}
